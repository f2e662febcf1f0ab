"""The head: two 300-unit layers and a two-way softmax."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from ..stage.support.arrays import Floats
from .backbones.base import Tensor

UNITS = 300
DROPOUT = 0.2  # of the descriptor


class Head(keras.layers.Layer):
    """Maps (N, width) descriptors to (N, 2): the chances of background, and of salient."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.gain = self.add_weight((width,), "ones", trainable=False, name="gain")
        self.dropout = keras.layers.Dropout(DROPOUT)
        self.first = _gaussian_layer("first", width, UNITS)
        self.second = _gaussian_layer("second", UNITS, UNITS)
        self.verdict = _gaussian_layer("verdict", UNITS, 2)
        self.built = True

    def adapt(self, descriptors: Floats) -> None:
        """Centre the input and scale it to unit size, whatever the backbone's range."""
        centre = descriptors.mean(axis=0)
        self.centre.assign(centre)
        self.gain.assign(np.full_like(centre, 1 / max(float((descriptors - centre).std()), 1e-6)))

    def call(self, descriptors: Tensor, training: bool = False) -> Tensor:
        return self._finish(
            self.first(self.dropout((descriptors - self.centre) * self.gain, training=training))
        )

    def from_projection(self, project: Callable[[Tensor], Tensor]) -> Tensor:
        """Like `call`, given a function that multiplies the descriptors by a matrix."""
        kernel = self.first.kernel * ops.expand_dims(self.gain, 1)
        bias = self.first.bias - ops.matmul(ops.expand_dims(self.centre, 0), kernel)
        return self._finish(project(kernel) + bias)

    def _finish(self, first: Tensor) -> Tensor:
        return ops.softmax(self.verdict(ops.relu(self.second(ops.relu(first)))))


def _gaussian_layer(name: str, inputs: int, units: int) -> keras.layers.Dense:
    start = keras.initializers.RandomNormal(stddev=0.7 / inputs**0.5)
    layer = keras.layers.Dense(units, kernel_initializer=start, name=name)
    layer.build((None, inputs))
    return layer
