"""The stage's local colours, in `keras.ops`."""

import math

from keras import ops

from ...stage.dense import local_colours as stage
from ..backbones.base import Tensor
from ..resampling import positions, resize, resize_maps


def local_colours(photos: Tensor, maps: Tensor, high: Tensor, wide: Tensor) -> Tensor:
    """Return (N, high, wide, 6) for (N, H, W, 3) photos and their maps, of any size."""
    pixels = ops.transpose(resize(photos, high, wide), (0, 3, 1, 2))
    colours = stage.local_colours(pixels, resize_maps(maps, high, wide)[:, None], _blurred, ops)
    return ops.transpose(colours, (0, 2, 3, 1))


def _blurred(planes: Tensor, sigma: float) -> Tensor:
    def gaussian(count: Tensor) -> Tensor:
        gaps = ops.abs(positions(count)[:, None] - positions(count)[None]) / sigma
        weights = ops.exp(-0.5 * ops.square(ops.minimum(gaps, stage.REACH))) / (
            math.sqrt(math.tau) * sigma
        )
        return ops.where(gaps <= stage.REACH, weights, 0.0)

    down, across = map(gaussian, ops.shape(planes)[2:])
    return ops.matmul(ops.matmul(down, planes), across)
