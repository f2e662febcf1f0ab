"""How far a map can be trusted."""

import numpy as np

from .support.arrays import Floats

LOW_CONFIDENCE = 0.7  # a map below this deserves a look


def confidence_of(saliency: Floats) -> float:
    return float(np.count_nonzero(saliency > 0.9) / max(np.count_nonzero(saliency > 0.1), 1))
