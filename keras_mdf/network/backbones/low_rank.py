"""Low-rank adaptation (Hu et al., 2022): a frozen kernel W becomes W + A B, with A and B thin."""

from typing import Any

import keras
import numpy as np
from keras import ops

from .base import Tensor

RANK = 32
PACE = 10  # an update is scaled by this times the size of the weights that it changes


class LowRankUpdates(keras.layers.Layer):
    """The updates of several like kernels, stacked, so that the optimiser has few variables."""

    def __init__(self, count: int, inputs: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight((count, inputs, RANK), start, name="down")
        self.up = self.add_weight((count, RANK, outputs), "zeros", name="up")
        self.scale = self.add_weight((count, 1, outputs), "ones", trainable=False, name="scale")
        self.built = True

    def match_sizes(self, kernels: list[np.ndarray]) -> None:
        """Scale each output's update by the size of its weights, so one learning rate suits all."""
        sizes = [np.sqrt(np.square(kernel).mean(axis=0, keepdims=True)) for kernel in kernels]
        self.scale.assign(PACE * np.stack(sizes))

    def factors(self) -> list[tuple[Tensor, Tensor]]:
        """Return A and B for each kernel."""
        return list(zip(ops.unstack(self.down), ops.unstack(self.up * self.scale), strict=True))

    def products(self) -> np.ndarray:
        """Return A B for each kernel, in full precision on any device."""
        return self.down.numpy() @ (self.up.numpy() * self.scale.numpy())
