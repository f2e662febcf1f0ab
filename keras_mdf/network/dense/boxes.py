"""Users' boxes in a graph, which cannot refuse one. Each is a row of x1, y1, x2, y2."""

from keras import ops

from ..backbones.base import Tensor
from .sizes import size_of


def whole_pixels(boxes: Tensor, photos: Tensor) -> Tensor:
    """Return a box for each photo, rounded and clipped to it, or zeros where no area is left.

    A single box serves all the photos.
    """
    boxes = ops.round(ops.cast(boxes, "float32")) + ops.zeros((ops.shape(photos)[0], 4))
    boxes = ops.minimum(ops.maximum(boxes, 0.0), _as_row(size_of(photos)))
    has_area = ops.min(boxes[:, 2:] - boxes[:, :2], axis=1, keepdims=True) > 0
    return ops.where(has_area, boxes, 0.0)


def as_shares(boxes: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """Return boxes as shares of the sides of a crop, whose corners are each a (row, column)."""
    return (boxes - _as_row(start)) / _as_row(end - start)


def _as_row(pair: Tensor) -> Tensor:
    return ops.take(pair, [1, 0, 1, 0], axis=0)
