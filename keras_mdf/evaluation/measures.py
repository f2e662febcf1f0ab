"""The published measures of one map. `values` run from 0 to 1, and `truth` is boolean."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from ..stage.support.arrays import Floats

type Truth = NDArray[np.bool_]

BETA_SQUARED = 0.3
EPSILON = np.spacing(1)
WINDOW, SIGMA = 7, 5  # of the Gaussian through which neighbouring errors depend on each other
HALF_DISTANCE = 5  # pixels from the object, at which a false positive has half its extra weight


class Confusion(NamedTuple):
    """Pixel counts of a binary map against the truth, for one threshold or an array of them."""

    hits: Any
    predicted: Any
    salient: int
    pixels: int

    @classmethod
    def at(cls, threshold: float, values: Floats, truth: Truth) -> Confusion:
        predicted = values >= threshold
        hits, salient = np.count_nonzero(predicted & truth), int(np.count_nonzero(truth))
        return cls(hits, np.count_nonzero(predicted), salient, truth.size)

    @classmethod
    def at_every_threshold(cls, values: Floats, truth: Truth) -> Confusion:
        """Return the counts for the 256 thresholds, from 255 down to 0."""
        levels = (values * 255).astype(np.uint8)
        hits, predicted = (
            np.bincount(part, minlength=256)[::-1].cumsum()
            for part in (levels[truth], levels.ravel())
        )
        return cls(hits, predicted, int(hits[-1]), truth.size)

    def precision(self) -> Any:
        return self.hits / np.maximum(self.predicted, 1)

    def recall(self) -> Any:
        return self.hits / max(self.salient, 1)

    def f_measure(self) -> Any:
        return f_measure(self.precision(), self.recall())

    def e_measure(self) -> Any:
        """Return the enhanced-alignment measure (Fan et al., 2018).

        With m and t a pixel's map and truth less their means, it is the mean of
        (1 + 2 m t / (m² + t²))² / 4. A binary map has only four kinds of pixel.
        """
        hits, predicted, salient, pixels = self
        if salient in (0, pixels):
            total = predicted if salient else pixels - predicted
        else:
            counts = [
                [pixels - predicted - salient + hits, salient - hits],
                [predicted - hits, hits],
            ]
            total = 0
            for in_map, in_truth in np.ndindex(2, 2):
                m, t = in_map - predicted / pixels, in_truth - salient / pixels
                total += counts[in_map][in_truth] * (1 + 2 * m * t / (m * m + t * t)) ** 2 / 4
        return total / max(pixels - 1, 1)  # published scores divide by one less than the count


def f_measure(precision: Any, recall: Any, beta_squared: float = BETA_SQUARED) -> Any:
    weighted_sum = np.maximum(beta_squared * precision + recall, EPSILON)
    return (1 + beta_squared) * precision * recall / weighted_sum


def s_measure(values: Floats, truth: Truth) -> float:
    """Return the structure measure (Fan et al., 2017): the mean of its object and region terms."""
    share = np.count_nonzero(truth) / truth.size
    if share in (0, 1):
        return float(values.mean() if share else 1 - values.mean())
    objects = share * _uniformity(values[truth]) + (1 - share) * _uniformity(1 - values[~truth])

    # The regions are the four blocks that meet at the object's centroid.
    row, column = (
        1 + round(np.average(np.arange(len(counts)), weights=counts))
        for counts in (truth.sum(axis=1), truth.sum(axis=0))
    )
    regions = sum(
        block.size / truth.size * _similarity(values[rows, columns], block)
        for rows in (slice(row), slice(row, None))
        for columns in (slice(column), slice(column, None))
        if (block := truth[rows, columns]).size
    )
    return max(0.0, float(objects + regions) / 2)


def _uniformity(values: Floats) -> float:
    """Return 1 where all values are 1, and less as they fall or spread."""
    mean, deviation = values.mean(), values.std(ddof=1) if values.size > 1 else 0
    return float(2 * mean / (mean * mean + 1 + deviation))


def _similarity(values: Floats, truth: Truth) -> float:
    """Return SSIM without its stabilising constants."""
    x, y = values.mean(), truth.mean()
    centred, centred_truth = values - x, truth - y
    variances = np.square(centred).sum() + np.square(centred_truth).sum()
    shared, spread = 4 * x * y * (centred * centred_truth).sum(), (x * x + y * y) * variances
    if not shared:
        return float(not spread)
    return float(shared / (spread + EPSILON * truth.size))


def weighted_f(values: Floats, truth: Truth) -> float:
    """Return the weighted F-measure (Margolin et al., 2014), with beta = 1."""
    if not truth.any():
        return 0.0
    outside = ~truth
    distance = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    false_positives = (values * (2 - np.exp2(distance / -HALF_DISTANCE)))[outside].sum()

    # A miss counts for less where its neighbours are found. Only the object's surroundings matter.
    left, top, width, height = cv2.boundingRect(truth.astype(np.uint8))
    near = np.s_[
        max(top - WINDOW, 0) : top + height + WINDOW, max(left - WINDOW, 0) : left + width + WINDOW
    ]
    nearest = distance_transform_edt(outside[near], return_distances=False, return_indices=True)
    misses = 1 - values[near][tuple(nearest)]
    spread = cv2.GaussianBlur(misses, (WINDOW, WINDOW), SIGMA, borderType=cv2.BORDER_CONSTANT)
    hits = 1 - np.minimum(misses, spread)[truth[near]]
    return float(f_measure(hits.sum() / (hits.sum() + false_positives + EPSILON), hits.mean(), 1))
