"""Layer normalisation and GELU, spelt so that onnxruntime fuses each into one kernel."""

import math
from typing import Any

import numpy as np
from keras import ops

type Tensor = Any

ROOT_TWO = math.sqrt(2)
# The fusion needs a gain and a shift, and the converter would drop an exact 1 and an exact 0.
NEARLY_ONE, NEARLY_ZERO = 1 + 2**-23, 1e-20


def normalise(tokens: Tensor, gain: float = NEARLY_ONE) -> Tensor:
    """Give each row a mean of 0, and a deviation of `gain`."""
    gains, shifts = (np.full(tokens.shape[-1], value, "float32") for value in (gain, NEARLY_ZERO))
    centred = tokens - ops.mean(tokens, axis=-1, keepdims=True)
    deviation = ops.sqrt(ops.mean(centred**2.0, axis=-1, keepdims=True) + 1e-6)
    return centred / deviation * gains + shifts


def gelu(values: Tensor) -> Tensor:
    """The exact GELU. Keras' own uses an op that ONNX lacks."""
    return 0.5 * values * (1.0 + ops.erf(values / ROOT_TWO))
