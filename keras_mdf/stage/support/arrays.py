"""Names for the arrays that pass through the pipeline."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Tensors = dict[str, NDArray[Any]]
"""The named inputs or outputs of a graph."""


def to_bytes(values: Floats) -> Pixels:
    """Round values in [0, 1] to 0..255."""
    rows = np.asarray(values, np.float32).reshape(len(values), -1)
    return np.asarray(cv2.convertScaleAbs(rows, alpha=255), np.uint8).reshape(values.shape)


def with_odds(saliency: Any, extra_odds: Any, gain: float = 1.0) -> Any:
    """Multiply the logits by `gain`, and then the odds by `extra_odds`."""
    odds = saliency**gain * extra_odds
    return odds / (odds + (1 - saliency) ** gain)
