"""Merging low-rank updates into kernels. This module does not load Keras."""

from collections.abc import Sequence

import numpy as np

from ...stage.support.arrays import Floats

PACE = 10  # an update is scaled by this times the size of the weights that it changes


def update_scales(kernels: Sequence[Floats]) -> Floats:
    """Scale each output's update by the size of its weights, so one learning rate suits all."""
    sizes = [np.sqrt(np.square(kernel).mean(axis=0, keepdims=True)) for kernel in kernels]
    return PACE * np.stack(sizes)


def merged_kernels(kernels: Sequence[Floats], down: Floats, up: Floats, scales: Floats) -> Floats:
    """Return W + A B for each of several like kernels, in full precision on any device."""
    return np.stack(kernels) + down @ (up * scales)
