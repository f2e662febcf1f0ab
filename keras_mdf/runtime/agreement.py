"""Checking a converted graph against Keras, because some ops convert silently to wrong numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import skimage.data

from ..network.regions.model import MDF
from ..stage.dense.outline import TILE
from ..stage.errors import MDFError
from ..stage.images.photos import resize
from ..stage.predictor import Runner
from ..stage.regions.segmentation import segment
from ..stage.regions.views import distinct_rows, graph_inputs, spread_scores
from ..stage.settings import Settings, working_size
from ..stage.support.arrays import Floats, Pixels
from .full_precision import full_precision
from .graphs import keras_runner

SHAPES = {
    "chelsea": (300, 451),
    "astronaut": (333, 211),
    "coffee": (150, 560),
    "rocket": (240, 240),
    "hubble_deep_field": (400, 130),
}
CROPPED_REGIONS = 10  # of each photo: enough for two batches, at a pass a view


@dataclass(frozen=True)
class Difference:
    """Between values that lie in [0, 1]."""

    largest: float
    mean: float

    @classmethod
    def between(cls, pairs: Iterable[tuple[Floats, Floats]]) -> Difference:
        gaps = [np.abs(a - b) if a.shape == b.shape else np.array(np.inf) for a, b in pairs]
        return cls(
            float(np.max([gap.max() for gap in gaps])), float(np.max([gap.mean() for gap in gaps]))
        )

    def require_within(self, tolerance: Difference) -> Difference:
        if not (self.largest <= tolerance.largest and self.mean <= tolerance.mean):
            raise MDFError(
                f"the converted graph differs from Keras by up to {self.largest:.2g}, and "
                f"{self.mean:.2g} on average, where {tolerance.largest:g} and "
                f"{tolerance.mean:g} are allowed"
            )
        return self


FLOAT32_TOLERANCE = Difference(1e-3, 1e-4)


def check_photos() -> list[Pixels]:
    return [resize(getattr(skimage.data, name)(), size) for name, size in SHAPES.items()]


def working_photos(settings: Settings) -> list[Pixels]:
    return [
        resize(photo, working_size(photo.shape[0], photo.shape[1], settings.detail))
        for photo in check_photos()
    ]


def compare_runner(model: MDF, runner: Runner) -> Difference:
    with full_precision():
        return Difference.between(_outputs(model, keras_runner(model), runner))


def _outputs(model: MDF, reference: Runner, runner: Runner) -> Iterator[tuple[Floats, Floats]]:
    """Yield what each of the model's graphs should give, and what the runner's gives."""
    settings = model.settings
    for pixels in working_photos(settings):
        if settings.on_grid:
            photo = {"photo": pixels}
            pairs = [(reference["sketch"](photo)["map"], runner["sketch"](photo)["map"])]
        else:
            pairs = list(_region_outputs(settings, pixels, reference, runner))
        yield from pairs
        if settings.outline:
            middle = slice((len(pixels) - TILE) // 2, (len(pixels) + TILE) // 2)
            strip = {"photo": pixels[middle], "coarse": pairs[-1][0][middle]}
            yield reference["outline"](strip)["map"], runner["outline"](strip)["map"]


def _region_outputs(
    settings: Settings, pixels: Pixels, reference: Runner, runner: Runner
) -> Iterator[tuple[Floats, Floats]]:
    regions = segment(pixels, settings.region_method)
    rows, places = distinct_rows(regions, settings)
    if not settings.method.one_pass:
        rows = rows[np.linspace(0, len(rows) - 1, CROPPED_REGIONS).astype(int)]
    inputs = graph_inputs(pixels, regions, rows, settings)
    expected, found = reference["score"](inputs), runner["score"](inputs)
    yield expected["scores"], found["scores"]
    if settings.refiner:
        finest = spread_scores(expected["scores"], places, regions)[0]
        shown = {"photo": pixels, "coarse": regions.paint(finest)}
        yield (
            reference["refine"](shown | {"hints": expected["hints"]})["map"],
            runner["refine"](shown | {"hints": found["hints"]})["map"],
        )
