"""The levels' maps combined into one (Li and Yu, section 3.3)."""

from dataclasses import dataclass

import numpy as np

from ..settings import FusionMethod
from ..support.arrays import Floats


@dataclass(frozen=True)
class Fusion:
    """A weighted sum: clipped to [0, 1] for least squares, and a logit for cross-entropy."""

    method: FusionMethod
    weights: tuple[float, ...]
    bias: float = 0.0

    def combine(self, levels: Floats) -> Floats:
        """Return one score for each column of (levels, N) `levels`."""
        total = np.einsum("l,ln->n", self.weights, levels) + self.bias
        if self.method == "least-squares":
            return total.clip(0, 1)
        return 0.5 + 0.5 * np.tanh(total / 2)
