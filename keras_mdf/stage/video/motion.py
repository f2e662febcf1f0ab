"""Optical flow between neighbouring frames, with a confidence for each pixel."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.photos import Photo, resize
from ..settings import working_size
from ..support.arrays import Floats, Pixels

DETAIL = 17  # frames are compared at the working size for this detail
PATCH_SIZE = 6  # pixels, at half the working size; small patches can follow thin limbs
MISMATCH = 1 / 3  # a colour error of this share of the contrast has a confidence of 0.25
MIN_CONTRAST = 15  # grey levels; below it, differences are mostly noise
INVERSION_ROUNDS = 2
NO_ARRAY: Any = None  # OpenCV accepts None for an optional array, but its type stubs do not


@dataclass(frozen=True)
class Motion:
    """For each pixel of a frame: where it is in another frame, and how well the two match."""

    flow: Floats
    """(h, w, 2): the (x, y) displacement to the other frame."""
    confidence: Floats
    """(h, w), from 0 to 1. It is low at occlusions, and where the flow is wrong."""

    def warp(self, values: Floats) -> Floats:
        """Bring (H, W) or (H, W, C) values, of any size, from the other frame to this one."""
        height, width = values.shape[:2]
        if (height, width) == self.confidence.shape:
            return _warp(values, self.flow)
        scale = np.diag([width / self.flow.shape[1], height / self.flow.shape[0]])
        return _warp(values, resize(cv2.transform(self.flow, scale), (height, width)))


def thumbnail(photo: Photo) -> Pixels:
    return resize(photo.visible(), working_size(*photo.size, DETAIL))


def measure_motion(here: Pixels, there: Pixels) -> Motion:
    """Return the motion that warps a map of the thumbnail `there` onto the thumbnail `here`.

    The flow is by dense inverse search (Kroeger et al., 2016).
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    search.setPatchSize(PATCH_SIZE)
    grey, other = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (here, there))
    flow = np.asarray(search.calc(grey, other, NO_ARRAY), np.float32)
    return _with_confidence(flow, here, there)


def reverse_motion(motion: Motion, here: Pixels, there: Pixels) -> Motion:
    """Return what `measure_motion` would, by inverting the opposite motion, which is faster."""
    back = -motion.flow
    for _ in range(INVERSION_ROUNDS):
        back = -_warp(motion.flow, back)
    return _with_confidence(back, here, there)


def _with_confidence(flow: Floats, here: Pixels, there: Pixels) -> Motion:
    mismatch = cv2.transform(cv2.absdiff(here, _warp(there, flow)), np.full((1, 3), 1 / 3))
    # Relative to the contrast, so that dim and flat footage is judged as strictly as any.
    contrast = max(cv2.meanStdDev(here)[1].mean(), MIN_CONTRAST)
    confidence = 1 / (1 + (np.arange(256) / (MISMATCH * contrast)) ** 2) ** 2
    return Motion(
        flow, confidence.astype(np.float32).take(np.asarray(cv2.blur(mismatch, (3, 3)), np.uint8))
    )


def _warp(values: NDArray[Any], flow: Floats) -> NDArray[Any]:
    places = flow + _grid(*flow.shape[:2])
    return cv2.remap(values, places, NO_ARRAY, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(maxsize=2)
def _grid(height: int, width: int) -> Floats:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
