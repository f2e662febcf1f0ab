"""An estimate of a map's IoU with the true mask, from the map alone."""

import math

import numpy as np

from ..support.arrays import Floats

LOW_CONFIDENCE = 0.75  # a cut-out below it deserves a look
MARGIN = 0.05
SLOPE, BIAS = 0.81, 1.0  # a logistic regression of IoU, fitted on validation photos


def confidence_of(coarse: Floats) -> float:
    """Return it from the stability score (Kirillov et al., 2023) of a map from 0 to 1.

    That is the IoU of the map's cuts near 1 and near 0. An empty map gets the lowest confidence.
    """
    sure, possible = (int(np.count_nonzero(coarse > cut)) for cut in (1 - MARGIN, MARGIN))
    stability = min(max(sure / max(possible, 1), 0.01), 0.995)
    return 1 / (1 + math.exp(-BIAS) * (1 / stability - 1) ** SLOPE)
