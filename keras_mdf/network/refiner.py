"""The edge refiner: a small network that redraws a coarse map along the photo's outlines."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from .backbones.base import Tensor
from .resampling import box_blur
from .unet import UNet, as_planes

GAIN = 3  # from its output to logits


class Refiner(UNet):
    """Adds a residual to the coarse map.

    Besides the photo and the map it sees hints: a few channels projected from the backbone's
    feature map, which tell it what kind of thing lies on each side of an edge.
    """

    def __init__(self, map_width: int, widths: Sequence[int], **kwargs: Any) -> None:
        super().__init__(widths, **kwargs)
        self.hint = keras.layers.Dense(widths[-1], name="hint")
        self.hint.build((None, map_width))
        self.built = True

    def hints(self, features: Tensor) -> Tensor:
        features = ops.cast(features, "float32")
        # Backbones differ widely in range.
        size = ops.sqrt(ops.mean(features * features, axis=-1, keepdims=True) + 1e-6)
        return self.hint(features / size)

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return logits. Training passes `features` where prediction has the `hints` ready."""
        hints = inputs["hints"] if "hints" in inputs else self.hints(inputs["features"])
        coarse = 2 * inputs["coarse"] - 1
        residual = self.residual(self.features(as_planes(inputs["photo"]), coarse, hints))
        # Blurred, so that the residual need not cancel the blocky edges of regions or cells.
        return GAIN * (box_blur(coarse, 5) + residual)
