"""The only inference pipeline. Training, evaluation and every bundle run it.

photo -> regions -> features -> head -> coherence -> fusion -> refiner -> sketch
sketch -> second look -> outline pass -> map

Where the regions are the grid's cells, one graph makes the sketch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from .dense.outline import redraw_outlines
from .dense.second_look import CloseUp, look_closer
from .dense.upsampling import upsample
from .images.photos import Photo, PhotoSource, read_photo, resize
from .images.subject import Box
from .predicts import Predicts
from .regions.coherence import Coherence
from .regions.fusion import Fusion
from .regions.segmentation import segment
from .regions.table import Regions
from .regions.views import distinct_rows, graph_inputs, spread_scores
from .settings import Settings, working_size
from .support.arrays import Floats, Pixels, Tensors

type Graph = Callable[[Tensors], Tensors]
type Runner = Mapping[str, Graph]
"""The graphs that `Settings.graphs` names, wherever they run."""


@dataclass(frozen=True)
class Predictor(Predicts):
    """Turns photos into saliency maps. One predictor can serve many threads."""

    settings: Settings
    coherence: Coherence
    fusion: Fusion
    runner: Runner

    def predict(self, photo: PhotoSource) -> Floats:
        """Return the photo's map: float32 (H, W), from 0 for background to 1 for salient.

        Args:
            photo: A path, an open file, a file's bytes, a PIL image, or an array of shape
                (H, W), (H, W, 3) RGB or (H, W, 4) RGBA.

        Example:
            >>> mask = keras_mdf.load().predict("photo.jpg") >= 0.5
        """
        photo = read_photo(photo)
        sketch = self.sketch(photo)
        return self._finish(sketch, self.look_closer(sketch, photo), photo)

    def sketch(self, photo: Photo, detail: int | None = None) -> Floats:
        """Return the map at the working size. This is the step that runs the backbone."""
        pixels = self._working_pixels(photo, detail)
        if self.settings.on_grid:
            return self.runner["sketch"]({"photo": pixels})["map"]
        return self.map_regions(pixels, segment(pixels, self.settings.region_method))

    def look_closer(self, sketch: Floats, photo: Photo) -> CloseUp | None:
        """Return the second look at the subject of `sketch`, where the model takes one."""

        def sketch_part(box: Box, detail: int) -> Floats:
            return self.sketch(photo.part(*box.slices), detail)

        return look_closer(sketch, photo.size, self.settings, sketch_part)

    def draw(self, sketch: Floats, photo: Photo) -> Floats:
        """Return the map at the photo's size, with a sketch's outlines redrawn along the photo."""

        def redraw(pixels: Pixels, coarse: Floats) -> Floats:
            return self.runner["outline"]({"photo": photo.to_srgb(pixels), "coarse": coarse})["map"]

        full = photo.visible()
        if self.settings.outline:
            saliency = redraw_outlines(sketch, full, redraw, self.settings.settle)
        else:
            saliency = upsample(sketch, resize(full, (sketch.shape[0], sketch.shape[1])), full)
        if photo.alpha is not None:
            saliency *= photo.alpha / np.float32(255)
        return saliency

    def map_regions(self, pixels: Pixels, regions: Regions) -> Floats:
        """Return the map at the working size, from a photo of that size and its regions."""
        scores, extras = self._score(pixels, regions)
        levels = self.coherence.refine(scores, regions)
        fused = regions.paint(self.fusion.combine(levels))
        return self._refine(pixels, fused, extras) if self.settings.refiner else fused

    def steps(self, photo: PhotoSource) -> dict[str, Floats]:
        """Return the map after each step, by name and in order. The last is `predict`'s."""
        photo = read_photo(photo)
        pixels = self._working_pixels(photo)
        if self.settings.on_grid:
            drawn = self.runner["sketch"]({"photo": pixels})
            maps = {"cells": drawn["cells"], "refined": drawn["map"]}
        else:
            regions = segment(pixels, self.settings.region_method)
            scores, extras = self._score(pixels, regions)
            levels = self.coherence.refine(scores, regions)
            maps = {f"level {n}": regions.paint(level) for n, level in enumerate(scores, start=1)}
            maps["coherence (level 1)"] = regions.paint(levels[0])
            maps["fused"] = regions.paint(self.fusion.combine(levels))
            if self.settings.refiner:
                maps["refined"] = self._refine(pixels, maps["fused"], extras)
        sketch = [*maps.values()][-1]
        if close := self.look_closer(sketch, photo):
            maps["second look"] = close.at_size((sketch.shape[0], sketch.shape[1]))
        last = "outline pass" if self.settings.outline else "upsampled"
        return maps | {last: self._finish(sketch, close, photo)}

    def _finish(self, sketch: Floats, close: CloseUp | None, photo: Photo) -> Floats:
        if close is None:
            return self.draw(sketch, photo)
        return close.in_photo(self.draw(close.sketch, photo.part(*close.box.slices)))

    def _working_pixels(self, photo: Photo, detail: int | None = None) -> Pixels:
        return photo.at_size(working_size(*photo.size, detail or self.settings.detail))

    def _score(self, pixels: Pixels, regions: Regions) -> tuple[Floats, Tensors]:
        """Return (levels, base labels) scores, and the graph's other outputs."""
        rows, places = distinct_rows(regions, self.settings)
        scored = self.runner["score"](graph_inputs(pixels, regions, rows, self.settings))
        return spread_scores(scored.pop("scores"), places, regions), scored

    def _refine(self, pixels: Pixels, fused: Floats, extras: Tensors) -> Floats:
        return self.runner["refine"]({"photo": pixels, "coarse": fused, **extras})["map"]
