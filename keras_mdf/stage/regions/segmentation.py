"""A photo to its 15 levels of regions, in either of the two ways."""

import cv2
import numpy as np

from ..settings import CELL, MAX_ELONGATION, Segmentation
from ..support.arrays import Integers, Pixels
from .hierarchy import SIZE_EXPONENT, level_sizes, merge_levels
from .superpixels import pixel_graph, smooth, superpixels
from .table import Regions

REVISION = 1  # raise it when the code, and not just a number below, changes the regions
# Large superpixels are sensitive to the order of near ties; the hierarchy's small ones are not.
RESOLUTIONS = {"hierarchy": 16, "independent": 256}
LAB_SIGMA = 0.5
LAB_SCALE = 12.0
MAX_SUPERPIXELS = 5000  # sets their minimum area, whatever the working size

# (sigma, k, minimum area) on RGB values of 0 to 255, roughly finest first.
INDEPENDENT_RUNS = (
    (0.8, 100, 150), (1.0, 100, 150), (0.9, 100, 200), (0.8, 200, 150), (1.0, 200, 150),
    (0.9, 200, 200), (0.8, 300, 150), (0.8, 400, 150), (0.9, 200, 300), (0.9, 300, 300),
    (1.0, 500, 200), (0.8, 600, 200), (0.8, 400, 300), (1.0, 500, 300), (1.0, 600, 300),
)  # fmt: skip


def segment(pixels: Pixels, method: Segmentation) -> Regions:
    """Segment (H, W, 3) sRGB pixels."""
    return _independent(pixels) if method == "independent" else _hierarchy(pixels)


def parameters(method: Segmentation) -> tuple[object, ...]:
    """Return all that `segment` depends on, so that stale stored regions are detected."""
    if method == "hierarchy":
        own: object = LAB_SIGMA, LAB_SCALE, MAX_SUPERPIXELS, SIZE_EXPONENT, level_sizes().tolist()
    else:
        own = INDEPENDENT_RUNS
    return method, REVISION, RESOLUTIONS[method], CELL, MAX_ELONGATION, own


def _hierarchy(pixels: Pixels) -> Regions:
    # OpenCV's 8-bit Lab is several times faster than its float one, and stretches L to 255.
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).astype(np.float32)
    lab[..., 0] *= 100 / 255
    lab = smooth(lab, LAB_SIGMA)
    min_area = lab[..., 0].size // MAX_SUPERPIXELS
    labels = superpixels(pixel_graph(lab, False, RESOLUTIONS["hierarchy"]), LAB_SCALE, min_area)
    levels = merge_levels(labels, lab, level_sizes())
    return _regroup(levels, levels[0], labels)


def _independent(pixels: Pixels) -> Regions:
    colours = pixels.astype(np.float32)
    sigmas = {sigma for sigma, _, _ in INDEPENDENT_RUNS}
    graphs = {
        sigma: pixel_graph(smooth(colours, sigma), True, RESOLUTIONS["independent"])
        for sigma in sigmas
    }
    maps = np.stack([superpixels(graphs[sigma], k, area) for sigma, k, area in INDEPENDENT_RUNS])
    # Pixels share a base label when they share a region in every run. Sorting them is slow, so
    # each run of equal pixels is represented by its first.
    by_pixel = maps.reshape(len(maps), -1)
    starts = np.append(True, (by_pixel[:, 1:] != by_pixel[:, :-1]).any(axis=0))
    levels = by_pixel[:, starts]
    keys = np.ascontiguousarray(levels.T).view(f"V{levels.itemsize * len(levels)}").ravel()
    base = np.unique(keys, return_inverse=True)[1].astype(np.int32)
    return _regroup(levels, base, np.cumsum(starts).reshape(maps.shape[1:]) - 1)


def _regroup(levels: Integers, base: Integers, labels: Integers) -> Regions:
    """Re-index `levels` and `labels` from superpixels to `base`, each superpixel's base label."""
    lookup = np.empty((len(levels), base.max() + 1), np.int32)
    lookup[:, base] = levels
    return Regions(base.take(labels), lookup)
