"""photo -> 15 levels -> views A, B, C -> backbone -> head -> coherence -> fusion -> map"""

from dataclasses import dataclass

from ..dense.refinement import full_size_map, last_step
from ..images.confidence import confidence_of
from ..images.photos import Photo, PhotoSource, read_photo
from ..predictor import ModelPredictor, Prediction, Runner
from ..settings import MAX_DETAIL, Settings, working_size
from ..support.arrays import Floats, Pixels, Tensors
from .coherence import Coherence
from .fusion import Fusion
from .segmentation import segment
from .table import Regions
from .views import distinct_rows, graph_inputs, spread_scores


@dataclass(frozen=True)
class RegionPredictor(ModelPredictor):
    settings: Settings
    coherence: Coherence
    fusion: Fusion
    runner: Runner

    def predict_photo(self, photo: Photo) -> Prediction:
        coarse = self.coarse_map(photo)
        return Prediction(self.refine(coarse, photo), confidence_of(coarse))

    def coarse_map(self, photo: Photo, max_detail: int = MAX_DETAIL) -> Floats:
        """Return the map at the working size (Li and Yu, section 3)."""
        pixels, regions = self._segment(photo, max_detail)
        scores, hints = self._score(pixels, regions)
        levels = self.coherence.refine(scores, regions)
        fused = regions.paint(self.fusion.combine(levels))
        if not self.settings.refiner:
            return fused
        return self.runner["refine"]({"photo": pixels, "coarse": fused, **hints})["map"]

    def refine(self, coarse: Floats, photo: Photo) -> Floats:
        return full_size_map(coarse, photo, self.settings, self.runner)

    def steps(self, photo: PhotoSource) -> dict[str, Floats]:
        """Return the map after each step, by name and in order. The last is `predict`'s."""
        photo = read_photo(photo)
        pixels, regions = self._segment(photo)
        scores, _ = self._score(pixels, regions)
        levels = self.coherence.refine(scores, regions)
        maps = {f"level {n}": regions.paint(level) for n, level in enumerate(scores, start=1)}
        maps["coherence (level 1)"] = regions.paint(levels[0])
        maps["fused"] = coarse = regions.paint(self.fusion.combine(levels))
        if self.settings.refiner:
            maps["refined"] = coarse = self.coarse_map(photo)
        return maps | {last_step(self.settings): self.refine(coarse, photo)}

    def _segment(self, photo: Photo, max_detail: int = MAX_DETAIL) -> tuple[Pixels, Regions]:
        pixels = photo.at_size(working_size(*photo.size, min(self.settings.detail, max_detail)))
        return pixels, segment(pixels, self.settings.region_method)

    def _score(self, pixels: Pixels, regions: Regions) -> tuple[Floats, Tensors]:
        """Return (levels, base labels) scores, and any hints for the refiner."""
        rows, places = distinct_rows(regions, self.settings)
        outputs = dict(self.runner["score"](graph_inputs(pixels, regions, rows, self.settings)))
        return spread_scores(outputs.pop("scores"), places, regions), outputs
