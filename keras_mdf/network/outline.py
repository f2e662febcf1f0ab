"""The outline pass's networks. They see only pixels near the outline, so they run at any size."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from .backbones.base import Tensor
from .unet import UNet, scaled, shuffle_up

EPSILON = 0.005  # keeps the logits finite, so that the pass can flip any pixel
HINTS = 4  # a pixel's difference from the background in each channel, and its projection
COLOUR_NOISE = 0.1  # subject and background whose squared distance is less say little of alpha


class Outliner(UNet):
    """Draws a hard outline. Models of formats 2 and 3 have this one."""

    def __init__(self, widths: Sequence[int], inputs: int = 4, **kwargs: Any) -> None:
        super().__init__(widths, inputs, **kwargs)
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return logits, for (N, H, W, 3) `photo` and (N, H, W) `coarse`."""
        chance = EPSILON + (1 - 2 * EPSILON) * inputs["coarse"]
        return ops.log(chance / (1 - chance)) + 4 * self.change(inputs)

    def change(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.residual(self.features(scaled(inputs["photo"]), 2 * inputs["coarse"] - 1))


class Matter(Outliner):
    """The matting pass. It also takes `colours`: the stage's local colours, (N, H / 8, W / 8, 6).

    As a guided filter does, it returns a linear function of each pixel's own colour, so strands
    are drawn at full size by a network that works at half of it.
    """

    def __init__(self, widths: Sequence[int], **kwargs: Any) -> None:
        super().__init__(widths, 4 + HINTS, **kwargs)
        self.add_convolution("slopes", widths[0], 4 * HINTS, 1, start="zeros")

    def change(self, inputs: dict[str, Tensor]) -> Tensor:
        photo, (subject, background) = (
            scaled(inputs["photo"]),
            ops.split(scaled(inputs["colours"]), 2, axis=-1),
        )
        line = subject - background
        line /= ops.sum(line * line, axis=-1, keepdims=True) + COLOUR_NOISE
        size = ops.shape(photo)[1:3]
        line, background = (
            ops.image.resize(one, size, data_format="channels_last") for one in (line, background)
        )
        # I = a F + (1 - a) B, so a is where a pixel lies along the line from B to F.
        offset = photo - background
        hints = ops.concatenate([offset, ops.clip(_channel_sum(offset * line), -0.5, 1.5)], axis=-1)
        features = self.features(ops.concatenate([photo, hints], -1), 2 * inputs["coarse"] - 1)
        slopes = ops.cast(shuffle_up(self.convolutions["slopes"](features)), "float32")
        return self.residual(features) + _channel_sum(slopes * hints)[..., 0]


def _channel_sum(images: Tensor) -> Tensor:
    """onnxruntime is slow to reduce over a few channels, and quick to multiply by ones."""
    return ops.matmul(images, ops.ones((images.shape[-1], 1)))
