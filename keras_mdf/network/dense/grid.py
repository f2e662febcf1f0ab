"""The head with each grid cell as a region, and the refiner after it: photos to coarse maps."""

from typing import Any

from keras import ops

from ...stage.settings import CELL
from ..backbones.base import Tensor
from ..regions.model import MDF
from ..regions.pooled import (
    GEOMETRY_GAIN,
    MIN_WEIGHT,
    PooledFeatures,
    cell_corners,
    cell_places,
    log_area,
    normalised,
)
from ..resampling import overlaps, positions, resample, resize_maps

REACH = 2  # of a cell's neighbourhood, in cells to each side
BOX_BIAS = 1.75  # in logits


def coarse_logits(model: MDF, photos: Tensor, boxes: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Return the cells' scores and the refined logits of (N, H, W, 3) working-size photos.

    `boxes` are as `BoxEncoder` takes them.
    """
    backbone: Any = model.backbone  # only a transformer scores a grid
    _, height, width, _ = ops.shape(photos)
    prompt = {}  # other backbones take none
    if boxes is not None:
        prompt["prompt"] = model.box_encoder.encode(boxes, height // CELL, width // CELL)
    features, summary = backbone.feature_map(backbone.prepare(photos), **prompt)
    cells = score_cells(model, features, summary)
    inputs = {"photo": photos, "coarse": paint_cells(cells), "features": features}
    return cells, model.refiner(inputs)


def raised(logits: Tensor, boxes: Tensor | None) -> Tensor:
    """Raise the logits of each photo that has a box, since a box says that there is an object."""
    if boxes is None:
        return logits
    return logits + ops.where(boxes[:, 2] > boxes[:, 0], BOX_BIAS, 0.0)[:, None, None]


def score_cells(model: MDF, features: Tensor, summary: Tensor) -> Tensor:
    """Return the (N, rows, columns) scores of N feature maps."""
    chances = model.head.from_projection(
        lambda kernel: _project(model.method, features, summary, kernel)
    )
    return ops.reshape(chances[:, 1], ops.shape(features)[:3])


def paint_cells(cells: Tensor) -> Tensor:
    """Return (N, rows, columns) scores as maps of the working size."""
    _, high, wide = ops.shape(cells)
    return resize_maps(cells, high * CELL, wide * CELL)


def _project(method: PooledFeatures, features: Tensor, summary: Tensor, kernel: Tensor) -> Tensor:
    """Return what `method.project` would for every cell, in time that is linear in the cells."""
    count, high, wide, _ = ops.shape(features)
    cells, units = ops.cast(high * wide, "float32"), kernel.shape[1]
    flat = ops.reshape(features, (-1, method.backbone.map_width))
    box, places = _neighbourhoods(high, wide), cell_places(high, wide)
    area = ops.zeros_like(places[:, :1]) + log_area(1 / cells)
    own = {
        "A": GEOMETRY_GAIN * ops.concatenate([places, area], axis=1),
        "B": GEOMETRY_GAIN * (2 * box - 1),
        "C": summary[:, None],
    }
    total = 0.0
    for view, kernels in zip(method.views, method.split_kernel(kernel), strict=True):
        pooled = ops.reshape(flat @ kernels[0], (count, high * wide, units))
        if view == "B":
            grid = ops.reshape(pooled, (count, high, wide, units))
            pooled = ops.reshape(resample(grid, _near(high), _near(wide)), ops.shape(pooled))
        elif view == "C":
            others = ops.sum(pooled, axis=1, keepdims=True) - (1 - MIN_WEIGHT) * pooled
            pooled = others / (cells - 1 + MIN_WEIGHT)
        total += pooled + own[view] @ kernels[1]
    return ops.reshape(total, (-1, units))


def _neighbourhoods(high: Tensor, wide: Tensor) -> Tensor:
    """Return (cells, 4) boxes, as shares of the photo's sides."""
    rows, columns = cell_corners(high, wide)
    before, after = -REACH, REACH + 1
    boxes = ops.stack([rows + before, columns + before, rows + after, columns + after], axis=1)
    return ops.clip(boxes / ops.cast(ops.stack([high, wide, high, wide]), "float32"), 0.0, 1.0)


def _near(count: Tensor) -> Tensor:
    """Return the (count, count) weights that average each cell's neighbourhood along one side."""
    cells = positions(count)
    return normalised(overlaps(cells - REACH, cells + REACH + 1, count))
