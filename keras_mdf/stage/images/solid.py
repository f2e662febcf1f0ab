"""A map as a cut-out's alpha: opaque inside, clear outside, and soft only along the outline."""

import cv2
import numpy as np

from ..support.arrays import Floats, Pixels, to_bytes

WINDOW = 9  # pixels whose window holds no outline are exactly opaque or exactly clear
LEVELS = np.arange(256) / 255
STEEPENED = to_bytes(((LEVELS - 0.1) / 0.8).clip(0, 1))
# Indexed by the share of the window that is subject: the maximum alpha outside the outline, and the
# minimum inside it. So alpha nears 0 or 255 with the distance from the outline.
MAX_ALPHA = to_bytes((1.25 * LEVELS).clip(0, 1))
MIN_ALPHA = 255 - MAX_ALPHA[::-1]


def solid_alpha(saliency: Floats) -> Pixels:
    """Return (H, W) alpha from 0 to 255, for a map from 0 to 1."""
    alpha = cv2.LUT(to_bytes(saliency), STEEPENED)
    inside = cv2.threshold(alpha, 127, 255, cv2.THRESH_BINARY)[1]
    share = cv2.blur(inside, (WINDOW, WINDOW), borderType=cv2.BORDER_REPLICATE)
    cv2.max(alpha, cv2.min(inside, cv2.LUT(share, MIN_ALPHA)), alpha)
    return np.asarray(cv2.min(alpha, cv2.max(inside, cv2.LUT(share, MAX_ALPHA)), alpha), np.uint8)
