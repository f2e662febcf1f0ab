"""The small U-Net that both the refiner and the outline pass are."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from .backbones.base import Tensor


class UNet(keras.Model):
    """Has `widths` channels at a half, a quarter... of the photo's size.

    Each convolution is named for the divisor of the size that it works at.
    """

    def __init__(self, widths: Sequence[int], inputs: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        channels = {1: inputs} | {2**level: width for level, width in enumerate(widths, start=1)}
        self.scales = tuple(channels)[1:]
        self.convolutions: dict[str, keras.layers.Conv2D] = {}
        for scale in self.scales:
            side = {2: 4, 16: 2}.get(scale, 3)
            self.add_convolution(
                f"down{scale}", channels[scale // 2], channels[scale], side, stride=2
            )
        for scale in reversed(self.scales[1:]):
            self.add_convolution(f"mix{scale}a", channels[scale], channels[scale], 3)
            self.add_convolution(f"mix{scale}b", channels[scale], channels[scale], 3, start="zeros")
            self.add_convolution(f"up{scale}", channels[scale], 4 * channels[scale // 2], 1)
        self.add_convolution("mix2", channels[2], channels[2], 3)
        self.add_convolution(
            "up2", channels[2], 4, 3, start="zeros"
        )  # so that it starts by changing nothing

    def features(self, planes: Tensor, coarse: Tensor, hints: Tensor | None = None) -> Tensor:
        """Return features at half size, for (N, C, H, W) `planes` and a map from -1 to 1.

        `hints` join at the smallest size.
        """
        layers = self.convolutions
        maps = {1: ops.transpose(ops.concatenate([planes, coarse[:, None]], axis=1), (0, 2, 3, 1))}
        for scale in self.scales:
            maps[scale] = ops.relu(layers[f"down{scale}"](maps[scale // 2]))
        mixed = maps[self.scales[-1]]
        if hints is not None:
            mixed += ops.cast(hints, mixed.dtype)
        for scale in reversed(self.scales[1:]):
            branch = layers[f"mix{scale}b"](ops.relu(layers[f"mix{scale}a"](mixed)))
            larger = shuffle_up(layers[f"up{scale}"](ops.relu(mixed + branch)))
            mixed = ops.relu(larger + maps[scale // 2])
        return ops.relu(layers["mix2"](mixed))

    def residual(self, features: Tensor) -> Tensor:
        """Return the (N, H, W) changes to the map."""
        return ops.cast(ops.squeeze(shuffle_up(self.convolutions["up2"](features)), 3), "float32")

    def add_convolution(
        self,
        name: str,
        inputs: int,
        outputs: int,
        side: int,
        stride: int = 1,
        start: str = "lecun_normal",
    ) -> None:
        layer = keras.layers.Conv2D(
            outputs, side, stride, "same", kernel_initializer=start, name=name
        )
        layer.build((None, None, None, inputs))
        self.convolutions[name] = layer


def as_planes(colours: Tensor) -> Tensor:
    """Bring (N, H, W, C) values of 0 to 255 to the range that the network takes, channels first.

    onnxruntime is slow at arithmetic whose last axis is a few channels.
    """
    return ops.cast(ops.transpose(colours, (0, 3, 1, 2)), "float32") / 64 - 2


def shuffle_up(maps: Tensor) -> Tensor:
    """Trade four channels for a doubling of each side."""
    count, height, width, channels = ops.shape(maps)
    pairs = ops.reshape(maps, (count, height, width, 2, channels // 2))
    rows = ops.transpose(pairs, (0, 1, 3, 2, 4))
    return ops.reshape(rows, (count, 2 * height, 2 * width, channels // 4))
