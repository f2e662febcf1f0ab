"""Outline F: how closely a map's outline follows the true one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .measures import Truth

TOLERANCE = 2  # pixels
_TOUCHING = np.ones((3, 3), np.uint8)


def outline_f(predicted: Truth, salient: Truth) -> float:
    """Return the F1 of two masks' outlines. A pixel counts if the other lies within two pixels.

    The photo's own border is no part of an outline. Without an outline, only equal masks score.
    """
    drawn, true = outline(predicted), outline(salient)
    if not (drawn.any() and true.any()):
        return float(np.array_equal(predicted, salient))
    precision, recall = _share_near(drawn, true), _share_near(true, drawn)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def outline(shape: Truth) -> NDArray:
    """Return the shape's pixels that touch a pixel outside it."""
    pixels = shape.view(np.uint8)
    return pixels - cv2.erode(pixels, _TOUCHING)


def disc(radius: int) -> NDArray:
    """Return the footprint of the pixels within a Euclidean distance."""
    offsets = np.arange(-radius, radius + 1)
    return (np.hypot(offsets, offsets[:, None]) <= radius).astype(np.uint8)


def _share_near(pixels: NDArray, other: NDArray) -> float:
    near = cv2.dilate(other, disc(TOLERANCE))
    return float(np.count_nonzero(pixels & near) / np.count_nonzero(pixels))
