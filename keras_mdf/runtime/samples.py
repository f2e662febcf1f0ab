"""Inputs on which graphs are checked and calibrated. This module does not load Keras."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.data

from ..stage.dense.outline import colours_around, colours_in
from ..stage.dense.tiles import TILE, Tile
from ..stage.images.photos import Photo, resize
from ..stage.regions.segmentation import segment
from ..stage.regions.views import distinct_rows, graph_inputs, spread_scores
from ..stage.runners.onnx_runner import onnx_runner
from ..stage.settings import Settings, working_size
from ..stage.support.arrays import Pixels, Tensors

SHAPES = {
    "chelsea": (300, 451),
    "astronaut": (333, 211),
    "coffee": (150, 560),
    "rocket": (240, 240),
    "hubble_deep_field": (400, 130),
}
SAMPLE_CROPS = 10  # regions of a sample, where each costs passes of the backbone

type Sampler = Callable[[Settings, Pixels, Tensors], Tensors]
"""Makes a graph's inputs from a photo and from the outputs of the graph that runs before it."""
type Call = tuple[Tensors, Tensors]
"""What a graph was given, and what it returned."""


def check_photos() -> list[Pixels]:
    return [resize(getattr(skimage.data, name)(), size) for name, size in SHAPES.items()]


def sample_calls(folder: Path, settings: Settings) -> dict[str, list[Call]]:
    """Run the ONNX graphs in `folder` on each check photo, and return the calls that each got."""
    runner = onnx_runner(folder, settings.graphs)
    calls: dict[str, list[Call]] = {name: [] for name in runner}
    for photo in check_photos():
        outputs: Tensors = {}
        for name, graph in runner.items():
            outputs = graph(inputs := SAMPLERS[name](settings, photo, outputs))
            calls[name].append((inputs, outputs))
    return calls


def _photo_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    return {"photo": resize(photo, working_size(len(photo), photo.shape[1], settings.detail))}


def _sketch_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    # Tall photos get a box, so that a conversion is checked with one and without.
    box = np.array([0.1, 0.1, 0.9, 0.9], np.float32) * (len(photo) > 1.5 * photo.shape[1])
    return _photo_sample(settings, photo, earlier) | ({"box": box} if settings.box_input else {})


def _regions_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    pixels = _photo_sample(settings, photo, earlier)["photo"]
    regions = segment(pixels, settings.region_method)
    rows, _ = distinct_rows(regions, settings)
    if not settings.method.one_pass:
        rows = rows[np.linspace(0, len(rows) - 1, SAMPLE_CROPS).astype(int)]
    return graph_inputs(pixels, regions, rows, settings)


def _refine_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    pixels = _photo_sample(settings, photo, earlier)["photo"]
    regions = segment(pixels, settings.region_method)
    levels = spread_scores(earlier["scores"], distinct_rows(regions, settings)[1], regions)
    return {"photo": pixels, "coarse": regions.paint(levels[0]), "hints": earlier["hints"]}


def _strip_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    pixels = _photo_sample(settings, photo, earlier)["photo"]
    middle = slice((len(pixels) - TILE) // 2, (len(pixels) + TILE) // 2)
    strip = {"photo": pixels[middle], "coarse": earlier["map"][middle]}
    if not settings.matting:
        return strip
    colours = colours_around(earlier["map"], Photo(pixels))
    return strip | {
        "colours": colours_in(colours, pixels.shape, Tile(middle.start, 0, pixels.shape[1]))
    }


SAMPLERS: dict[str, Sampler] = {
    "sketch": _sketch_sample,
    "score": _regions_sample,
    "refine": _refine_sample,
    "outline": _strip_sample,
}
