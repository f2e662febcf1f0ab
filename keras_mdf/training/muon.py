"""The optimiser for whole photos and outlines. AdamW needs about three times its steps."""

from typing import Any

import keras
from keras import ops

from ..network.backbones.base import Tensor

MOMENTUM = 0.95
QUINTIC = (3.4445, -4.775, 2.0315)  # a Newton-Schulz step, which moves singular values towards 1
ROUNDS = 5
STEP_SIZE = 0.2  # in units of the learning rate; it matches a typical step of AdamW's
CONVOLUTION_GAIN = 2  # convolutions train from scratch, so they take larger steps


class Muon(keras.optimizers.AdamW):
    """Muon (Jordan et al., 2024), also on convolutions and stacks, which Keras' own skips."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        momentums: dict[int, keras.Variable] = {}
        for variable in (one for one in variables if len(one.shape) > 1):
            momentum = self.add_variable_from_reference(variable, "matrix_momentum")
            # On TensorFlow, `update_step` is given the backend's variable and not Keras'.
            momentums |= dict.fromkeys((id(variable), id(variable.value)), momentum)
        self.momentum_of = momentums.__getitem__

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Any) -> None:
        if len(variable.shape) == 1:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self.momentum_of(id(variable))
        self.assign(momentum, MOMENTUM * momentum + gradient)
        step, size = gradient + MOMENTUM * momentum, STEP_SIZE * ops.cast(learning_rate, "float32")
        if len(variable.shape) == 4:
            step, size = ops.reshape(step, (-1, variable.shape[-1])), CONVOLUTION_GAIN * size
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
