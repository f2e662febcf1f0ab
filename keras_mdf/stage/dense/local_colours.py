"""The colours of the subject and of the background around each point, for the matting pass.

A tile of loose hair may hold neither a solid part of the subject nor clear background. These give
it both. They compute with NumPy in the stage, and with `keras.ops` as `xp` in the photo model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

CELL = 4  # working pixels along the side of one sample
SPACING = 8  # pixels between the points at which the pass is given the colours
SIGMAS = (8, 2)  # of the Gaussians, in cells, from wide to narrow
REACH = 4  # of each Gaussian, in its deviations
WIDER_WEIGHT = 0.02  # of the wider Gaussian's colour, which fills in where there are few samples
PURITY = (0.9, 0.98)  # how surely a cell must be subject, and background, to be a sample of it


def local_colours(photos: Any, maps: Any, blur: Callable[[Any, float], Any], xp: Any = np) -> Any:
    """Return (N, 6, H, W): the subject's RGB, then the background's.

    Args:
        photos: (N, 3, H, W) floats, one for each cell.
        maps: (N, 1, H, W).
        blur: A Gaussian of a given deviation on such planes, with zeros beyond their edges.
        xp: The array library.
    """
    fields = []
    for side, purity in zip((maps, 1 - maps), PURITY, strict=True):
        weights = xp.maximum(side - purity, 0.0) / (1 - purity) + 1e-3 * side + 1e-6
        sums = photos * weights
        field = xp.sum(sums, (2, 3), keepdims=True) / xp.sum(weights, (2, 3), keepdims=True)
        for sigma in SIGMAS:
            total, weight = blur(sums, sigma), blur(weights, sigma)
            field = (total + WIDER_WEIGHT * field) / (weight + WIDER_WEIGHT)
        fields.append(field)
    return xp.concatenate(fields, axis=1)
