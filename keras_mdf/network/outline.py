"""The outline pass's network. It sees only the photo and the map, so it runs at any size."""

from typing import Any

from keras import ops

from .backbones.base import Tensor
from .unet import UNet

WIDTHS = (16, 32, 48)
STRIDE = 2 ** len(WIDTHS)  # its input's sides are multiples of this
EPSILON = 0.005  # keeps the logits finite, so that the pass can flip any pixel


class Outliner(UNet):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(WIDTHS, **kwargs)
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return logits, for (N, H, W, 3) `photo` and (N, H, W) `coarse`."""
        chance = EPSILON + (1 - 2 * EPSILON) * inputs["coarse"]
        residual = self.residual(inputs["photo"], 2 * inputs["coarse"] - 1)
        return ops.log(chance / (1 - chance)) + 4 * residual
