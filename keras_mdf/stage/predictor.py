"""The only inference pipeline. Training, evaluation and every bundle run it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Floats, Integers, Pixels, Tensors
from .coherence import Coherence
from .fusion import Fusion
from .photos import PhotoSource, read_photo, resize
from .regions import Regions
from .segmentation import segment
from .settings import Settings, working_size
from .upsampling import upsample
from .views import distinct_rows, graph_inputs

Graph = Callable[[Tensors], Tensors]


class Predicts(Protocol):
    def predict(self, photo: PhotoSource) -> Floats: ...


@dataclass(frozen=True)
class Runner:
    """The network's two graphs, wherever they run."""

    score: Graph
    """From `graph_inputs` to the regions' `scores`, and `hints` for the refiner."""
    refine: Graph | None = None
    """From the `photo`, its `coarse` map and the `hints` to the final `map`."""


@dataclass(frozen=True)
class Predictor:
    """Turns photos into saliency maps. One predictor can serve many threads."""

    settings: Settings
    coherence: Coherence
    fusion: Fusion
    runner: Runner

    def predict(self, photo: PhotoSource) -> Floats:
        """Return float32 (H, W) in [0, 1], for a path, bytes, a PIL image or an RGB array."""
        photo = read_photo(photo)
        full = photo.visible()
        small = resize(full, working_size(*photo.size, self.settings.detail))
        pixels = photo.to_srgb(small)
        regions = segment(pixels, self.settings.segmentation)
        saliency = upsample(self.map_regions(pixels, regions), small, full)
        if photo.alpha is not None:
            saliency *= photo.alpha / np.float32(255)
        return saliency

    def map_regions(self, pixels: Pixels, regions: Regions) -> Floats:
        """Return the map at the working size."""
        rows, places = distinct_rows(regions, self.settings)
        scored = self.runner.score(graph_inputs(pixels, regions, rows, self.settings))
        levels = self.coherence.refine(spread_scores(scored["scores"], places, regions), regions)
        coarse = regions.paint(self.fusion.combine(levels))
        if self.runner.refine is None:
            return coarse
        return self.runner.refine({"photo": pixels, "coarse": coarse, "hints": scored["hints"]})[
            "map"
        ]


def spread_scores(scores: Floats, places: Integers, regions: Regions) -> Floats:
    """Return (levels, base labels) scores, from those of the distinct rows."""
    return scores[places][regions.rows]
