"""How far a map can be trusted."""

import numpy as np

from .support.arrays import Floats


def confidence_of(saliency: Floats) -> float:
    return float(np.count_nonzero(saliency > 0.9) / max(np.count_nonzero(saliency > 0.1), 1))
