"""Low-rank adaptation (Hu et al., 2022): a frozen kernel W becomes W + A B, with A and B thin."""

from typing import Any

import keras
from keras import ops

from ...stage.support.arrays import Floats
from .base import Tensor
from .merging import merged_kernels, update_scales

RANK = 32


class LowRankUpdates(keras.layers.Layer):
    """The updates of several like kernels, stacked, so that the optimiser has few variables."""

    def __init__(self, count: int, inputs: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight((count, inputs, RANK), start, name="down")
        self.up = self.add_weight((count, RANK, outputs), "zeros", name="up")
        self.scale = self.add_weight((count, 1, outputs), "ones", trainable=False, name="scale")
        self.built = True

    def match_sizes(self, kernels: list[keras.Variable]) -> None:
        self.scale.assign(update_scales(_values(kernels)))

    def factors(self) -> list[tuple[Tensor, Tensor]]:
        """Return A and B for each kernel."""
        return list(zip(ops.unstack(self.down), ops.unstack(self.up * self.scale), strict=True))

    def merge_into(self, kernels: list[keras.Variable]) -> None:
        merged = merged_kernels(_values(kernels), *_values([self.down, self.up, self.scale]))
        for kernel, values in zip(kernels, merged, strict=True):
            kernel.assign(values)
        self.trainable = False


def _values(variables: list[keras.Variable]) -> list[Floats]:
    return [variable.numpy() for variable in variables]
