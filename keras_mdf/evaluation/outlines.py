"""Outline F: how closely a map's outline follows the true one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..data.masks import SALIENT_ABOVE
from ..stage.errors import MDFError

TOLERANCE = 2  # pixels
_TOUCHING = np.ones((3, 3), np.uint8)
_OFFSETS = np.arange(-TOLERANCE, TOLERANCE + 1)
_WITHIN_TOLERANCE = (np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS)) <= TOLERANCE).astype(np.uint8)


def outline_f(saliency: NDArray, truth: NDArray) -> float:
    """Return the F1 of two outlines, where a pixel counts if the other lies within two pixels.

    Args:
        saliency: (H, W) map: floats in [0, 1], uint8 or bool. It is cut at one half, unstretched.
        truth: (H, W) mask, likewise. The photo's own border is no part of an outline.

    Returns:
        0 to 1. It is 1 if neither has an outline and both say the same.

    Example:
        >>> square = np.pad(np.ones((9, 9), bool), 9)
        >>> outline_f(np.roll(square, 2, axis=0), square)
        1.0
    """
    if saliency.ndim != 2 or saliency.shape != truth.shape:
        raise MDFError(f"need a map and a mask of one (H, W), not {saliency.shape}, {truth.shape}")
    predicted = saliency >= (128 if saliency.dtype == np.uint8 else 0.5)
    salient = truth > (SALIENT_ABOVE if truth.dtype == np.uint8 else 0.5)
    drawn, true = _outline(predicted), _outline(salient)
    if not (drawn.any() and true.any()):
        return float(np.array_equal(predicted, salient))
    precision, recall = _share_near(drawn, true), _share_near(true, drawn)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _outline(shape: NDArray[np.bool_]) -> NDArray:
    """Return the shape's pixels that touch a pixel outside it."""
    pixels = shape.view(np.uint8)
    return pixels - cv2.erode(pixels, _TOUCHING)


def _share_near(outline: NDArray, other: NDArray) -> float:
    near = cv2.dilate(other, _WITHIN_TOLERANCE)
    return float(np.count_nonzero(outline & near) / np.count_nonzero(outline))
