"""The optimiser for whole photos and outlines. AdamW needs about three times its steps."""

from typing import Any

import keras
from keras import ops

from ..network.backbones.base import Tensor

MOMENTUM = 0.95
QUINTIC = (3.4445, -4.775, 2.0315)  # each round of it pulls singular values towards 1
ROUNDS = 5
ADAMS_SIZE = 0.2  # of a typical AdamW step, in units of the learning rate
CONVOLUTION_PACE = 2  # those small networks learn from nothing, where a backbone only adapts


class OrthogonalSteps(keras.optimizers.AdamW):
    """Muon (Jordan et al., 2024), also on convolutions and stacks, which Keras' own skips."""

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Any) -> None:
        if len(variable.shape) == 1:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, MOMENTUM * momentum + gradient)
        step, size = gradient + MOMENTUM * momentum, ADAMS_SIZE * ops.cast(learning_rate, "float32")
        if len(variable.shape) == 4:
            step, size = ops.reshape(step, (-1, variable.shape[-1])), CONVOLUTION_PACE * size
        size *= max(step.shape[-2:]) ** 0.5
        self.assign_sub(variable, size * ops.reshape(_orthogonal(step), variable.shape))


def _orthogonal(matrices: Tensor) -> Tensor:
    """Return about the nearest matrices whose singular values are all 1."""
    if matrices.shape[-1] > matrices.shape[-2]:  # the square of the shorter side is cheaper
        return ops.swapaxes(_orthogonal(ops.swapaxes(matrices, -1, -2)), -1, -2)
    matrices /= ops.sqrt(ops.sum(matrices * matrices, axis=(-2, -1), keepdims=True)) + 1e-12
    for _ in range(ROUNDS):
        square = ops.swapaxes(matrices, -1, -2) @ matrices
        pull = QUINTIC[1] * square + QUINTIC[2] * square @ square
        matrices = QUINTIC[0] * matrices + matrices @ pull
    return matrices
