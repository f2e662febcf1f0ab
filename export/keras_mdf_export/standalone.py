"""A whole model as one graph. Grid cells are its regions, so it needs no stage."""

from functools import partial

from keras import ops

from keras_mdf.network.backbones.base import Tensor
from keras_mdf.network.outline import STRIDE
from keras_mdf.network.regions.model import MDF
from keras_mdf.network.resampling import resize
from keras_mdf.runtime.graphs import GraphFunction
from keras_mdf.stage.dense.outline import FIRST_GAIN, LARGEST_STEP, REACH
from keras_mdf.stage.settings import CELL, MOST_ELONGATION

type Size = tuple[Tensor, Tensor]


def standalone_graph(model: MDF, detail: int) -> GraphFunction:
    return GraphFunction(
        partial(_maps, model, detail),
        {"photos": ("uint8", ("batch", "height", "width", 3))},
        model.backbone.weights,
    )


def _maps(model: MDF, detail: int, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    photos = ops.cast(inputs["photos"], "float32")
    _, height, width, _ = ops.shape(photos)
    working = _working_size(height, width, detail)
    _, logits = model.draw_grid(resize(photos, *working))
    maps = ops.sigmoid(logits * (FIRST_GAIN if model.settings.outline else 1.0))
    if model.settings.outline:
        # A graph cannot pick tiles cheaply, so it redraws whole photos, twice at most.
        first, second = (
            _at_most((height, width), working, step) for step in (LARGEST_STEP, 2 * LARGEST_STEP)
        )
        once = _redrawn(model, photos, maps, first)
        larger = ops.logical_or(second[0] > first[0], second[1] > first[1])
        # A branch does not convert to ONNX, so a pass that is not wanted runs on a tiny copy.
        high, wide = (ops.where(larger, side, STRIDE) for side in second)
        twice = _redrawn(model, photos, once, (high, wide))
        maps = ops.where(larger, _resized(twice, second), _resized(once, second))
    return {"maps": ops.clip(_resized(maps, (height, width)), 0.0, 1.0)}


def _redrawn(model: MDF, photos: Tensor, maps: Tensor, size: Size) -> Tensor:
    """Run the outline pass at `size`, and keep its changes near the outline alone."""
    coarse = ops.clip(_resized(maps, size), 0.0, 1.0)
    redrawn = ops.sigmoid(model.outliner({"photo": resize(photos, *size), "coarse": coarse}))
    blurred = _resized(_resized(coarse, (size[0] // REACH, size[1] // REACH)), size)
    nearness = ops.clip(16 * blurred * (1 - blurred), 0.0, 1.0)
    return coarse + nearness * (redrawn - coarse)


def _resized(maps: Tensor, size: Size) -> Tensor:
    return resize(maps[..., None], *size)[..., 0]


def _at_most(photo: Size, working: Size, step: float) -> Size:
    """Return the photo's size, or `step` times the working size, in sides that the pass takes."""

    def side(own: Tensor, base: Tensor) -> Tensor:
        most = ops.cast(step * ops.cast(base, "float32"), "int32")
        return (ops.minimum(own, most) + STRIDE - 1) // STRIDE * STRIDE

    return side(photo[0], working[0]), side(photo[1], working[1])


def _working_size(height: Tensor, width: Tensor, detail: int) -> Size:
    """The stage's `working_size`, for sizes that are known only as the graph runs."""
    ratio = ops.cast(height, "float32") / ops.cast(width, "float32")
    stretch = ops.sqrt(ops.clip(ratio, 1 / MOST_ELONGATION, float(MOST_ELONGATION)))
    high, wide = (
        ops.cast(ops.round(cells), "int32") for cells in (detail * stretch, detail / stretch)
    )
    return CELL * high, CELL * wide
