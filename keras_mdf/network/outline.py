"""The outline pass's networks. They see only pixels near the outline, so they run at any size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from ..stage.dense.local_colours import SPACING
from ..stage.support.arrays import Tensors
from .backbones.base import Tensor
from .resampling import enlarge
from .unet import UNet, as_planes

WIDTHS = (16, 32, 48, 64)
EPSILON = 0.005  # keeps the logits finite, so that the pass can flip any pixel
HINTS = 4  # a pixel's difference from the background in each channel, and its projection
COLOUR_NOISE = 0.1  # subject and background whose squared distance is less say little of alpha


class Outliner(UNet):
    """Draws a hard outline. Models of formats 2 and 3 have this one."""

    def __init__(self, widths: Sequence[int] = WIDTHS[:-1], inputs: int = 4, **kwargs: Any) -> None:
        super().__init__(widths, inputs, **kwargs)
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return logits, for (N, H, W, 3) `photo` and (N, H, W) `coarse`."""
        chance = EPSILON + (1 - 2 * EPSILON) * inputs["coarse"]
        return ops.log(chance / (1 - chance)) + 4 * self.change(inputs)

    def change(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.residual(self.features(as_planes(inputs["photo"]), 2 * inputs["coarse"] - 1))


class Matter(Outliner):
    """The matting pass. It also takes `colours`: the stage's local colours, (N, H / 8, W / 8, 6).

    As a guided filter does, it returns a linear function of each pixel's own colour, so strands
    are drawn at full size by a network that works at half of it.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(WIDTHS, 4 + HINTS, **kwargs)
        self.add_convolution("slopes", WIDTHS[0], 4 * HINTS, 1, start="zeros")

    def change(self, inputs: dict[str, Tensor]) -> Tensor:
        photo = as_planes(inputs["photo"])
        subject, background = ops.split(as_planes(inputs["colours"]), 2, axis=1)
        line = subject - background
        line /= ops.sum(line * line, axis=1, keepdims=True) + COLOUR_NOISE
        # I = a F + (1 - a) B, so a is where a pixel lies along the line from B to F.
        offset = photo - enlarge(background, SPACING)
        along = ops.clip(_plane_sum(offset * enlarge(line, SPACING)), -0.5, 1.5)
        hints = ops.concatenate([offset, along[:, None]], axis=1)
        features = self.features(ops.concatenate([photo, hints], 1), 2 * inputs["coarse"] - 1)
        slopes = ops.cast(self.convolutions["slopes"](features), "float32")
        return self.residual(features) + _weighted_sum(hints, slopes)


def as_matting(weights: Tensors) -> Tensors:
    """Return stored weights that make a `Matter` draw what their `Outliner` does, to start from."""
    first = np.insert(weights["outline.down2.kernel"], [3] * HINTS, 0, axis=2)
    last_level = np.zeros((1, 1, WIDTHS[-1], 4 * WIDTHS[-2]), first.dtype)
    return weights | {"outline.down2.kernel": first, "outline.up16.kernel": last_level}


def _weighted_sum(hints: Tensor, slopes: Tensor) -> Tensor:
    """Weigh (N, C, H, W) `hints` by (N, H / 2, W / 2, 4 C) `slopes`, which cover 2x2 pixels."""
    count, channels, height, width = ops.shape(hints)
    # As `shuffle_up` does, but onnxruntime is slow to move a few channels at a time.
    rows = ops.reshape(ops.transpose(slopes, (0, 3, 1, 2)), (count, 2, 2, -1))
    pairs = ops.reshape(ops.transpose(rows, (0, 1, 3, 2)), (count, 2, channels, height // 2, width))
    planes = ops.reshape(ops.transpose(pairs, (0, 2, 3, 1, 4)), (count, channels, height, width))
    return _plane_sum(planes * hints)


def _plane_sum(planes: Tensor) -> Tensor:
    """Sum (N, C, H, W) over C. onnxruntime is slow to reduce, and quick to multiply by ones."""
    count, channels, height, width = ops.shape(planes)
    total = ops.matmul(ops.ones((1, channels)), ops.reshape(planes, (count, channels, -1)))
    return ops.reshape(total, (count, height, width))
