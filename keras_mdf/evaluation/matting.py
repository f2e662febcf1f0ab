"""The errors of an alpha matte (Rhemann et al., 2009). Alphas are (H, W), from 0 to 255.

The constants and units are those of Deep Image Matting's scripts (Xu et al., 2017), which papers
follow. There is no trimap, so every pixel counts.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ..stage.support.arrays import Pixels
from .measures import Truth
from .outlines import disc, outline

MATTING_ERRORS = ("sad", "mse", "mad", "gradient_error", "connectivity_error", "edge_error")
SUM_UNIT = 1000  # sums over pixels are given in thousands
SOFT = (13, 242)  # the values between 0.05 and 0.95
EDGE_RADIUS = 5  # pixels
SIGMA, FILTER_RADIUS = 1.4, 4
STRIP_ROWS = 128  # gradients are taken in strips, to bound memory
STEPS = 10  # thresholds at which connectivity is tested
MIN_DETACHMENT = 0.15  # a pixel whose alpha is less than this above its level counts as connected

GREY = (32, 223)  # further from black and white than the noise in a JPEG mask
MIN_GREY_WIDTH = 1  # pixels; an anti-aliased edge has about 0.7
MAX_GRADES = 16  # a graded mask has one value for each number of people who chose the object
MAX_GRADED_SHARE = 0.9


def is_matte(mask: Pixels) -> bool:
    """Whether a mask's grey pixels are more than anti-aliasing, and more than a few flat grades."""
    counts = np.sort(np.bincount(mask[_between(mask, *GREY) > 0]))
    grey, outline_length = counts.sum(), cv2.countNonZero(outline(mask >= 128))
    graded = counts[-MAX_GRADES:].sum() >= MAX_GRADED_SHARE * grey
    return bool(grey > MIN_GREY_WIDTH * outline_length and not graded)


def matting_errors(alpha: Pixels, truth: Pixels) -> dict[str, float]:
    """Return each of `MATTING_ERRORS`, with alpha counted from 0 to 1."""
    absolute = cv2.norm(alpha, truth, cv2.NORM_L1) / 255
    return {
        "sad": absolute / SUM_UNIT,
        "mse": cv2.norm(alpha, truth, cv2.NORM_L2SQR) / 255**2 / truth.size,
        "mad": absolute / truth.size,
        "gradient_error": gradient_error(alpha, truth),
        "connectivity_error": connectivity_error(alpha, truth),
        "edge_error": edge_error(alpha, truth),
    }


def edge_error(alpha: Pixels, truth: Pixels) -> float:
    """Return the mean absolute error within five pixels of any whose true alpha is soft.

    In a mask with no soft pixel, the outline stands in for them. With no outline either, it is 0.
    """
    soft = _between(truth, *SOFT)
    band = cv2.dilate(soft if soft.any() else outline(truth >= 128), disc(EDGE_RADIUS))
    return cv2.mean(cv2.absdiff(alpha, truth), band)[0] / 255


def gradient_error(alpha: Pixels, truth: Pixels) -> float:
    """Return the sum of (|∇alpha| - |∇truth|)², by Gaussian derivatives, in thousands."""
    total = 0.0
    for top in range(0, len(truth), STRIP_ROWS):
        above = min(top, FILTER_RADIUS)
        rows = slice(top - above, top + STRIP_ROWS + FILTER_RADIUS)
        ours, true = (_gradient(one[rows])[above : above + STRIP_ROWS] for one in (alpha, truth))
        total += cv2.norm(ours, true, cv2.NORM_L2SQR)
    return total / 255**2 / SUM_UNIT


def connectivity_error(alpha: Pixels, truth: Pixels) -> float:
    """Return the sum of |φ(alpha) - φ(truth)|, in thousands.

    A pixel's level is the last threshold up to which it stays in the largest 4-connected part that
    both mattes have. With d = alpha - level, φ is 1 - d, or 1 where d is under 0.15.
    """
    detachments = np.arange(256) / 255 - np.arange(STEPS + 1)[:, None] / STEPS
    phi = np.where(detachments >= MIN_DETACHMENT, 1 - detachments, 1)  # by level and alpha
    levels, total = _connected_levels(np.minimum(alpha, truth)), 0.0
    for top in range(0, len(truth), STRIP_ROWS):
        rows = slice(top, top + STRIP_ROWS)
        differs = alpha[rows] != truth[rows]
        level, ours, true = (one[rows][differs] for one in (levels, alpha, truth))
        total += np.abs(phi[level, ours] - phi[level, true]).sum()
    return float(total / SUM_UNIT)


def _between(mask: Pixels, low: int, high: int) -> NDArray:
    return ((mask >= low) & (mask <= high)).view(np.uint8)


def _gradient(alpha: Pixels) -> NDArray:
    """Return the gradient's magnitude. Each filter's squares sum to 1."""
    offsets = np.arange(-FILTER_RADIUS, FILTER_RADIUS + 1)
    gaussian = np.exp(-(offsets**2) / (2 * SIGMA**2))
    smooth, derive = (taps / np.linalg.norm(taps) for taps in (gaussian, offsets * gaussian))
    x, y = (
        cv2.sepFilter2D(alpha, cv2.CV_32F, *filters, borderType=cv2.BORDER_REPLICATE)
        for filters in ((derive, smooth), (smooth, derive))
    )
    return cv2.magnitude(x, y)


def _connected_levels(shared: Pixels) -> Pixels:
    """Return for how many thresholds in a row each pixel lies in the largest part above them."""
    levels = np.zeros(shared.shape, np.uint8)
    left, top, width, height = cv2.boundingRect((shared >= _threshold(1)).view(np.uint8))
    window = np.s_[top : top + height, left : left + width]
    connected = np.ones((height, width), bool)
    for step in range(1, STEPS + 1):
        above = shared[window] >= _threshold(step)
        if not above.any():
            break
        connected &= _largest_part(above)
        levels[window] += connected.view(np.uint8)
    return levels


def _threshold(step: int) -> int:
    return math.ceil(255 * step / STEPS)


def _largest_part(shape: Truth) -> Truth:
    """Return the largest 4-connected part of a shape that is not empty."""
    # One part usually holds most of the pixels, and to fill it is quicker than to label them all.
    filled = shape.astype(np.uint8)
    row = len(shape) // 2
    if len(columns := np.flatnonzero(shape[row])):
        area = cv2.floodFill(filled, None, (int(columns[len(columns) // 2]), row), 2, flags=4)[0]
        if 2 * area > np.count_nonzero(shape):
            return filled == 2
    _, labels, stats, _ = cv2.connectedComponentsWithStats(shape.view(np.uint8), connectivity=4)
    return labels == 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
