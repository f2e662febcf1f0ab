"""Temporal smoothing: the coarse maps of key frames, warped along the optical flow to all frames.

The backbone runs only on key frames. Each frame's coarse map is a weighted mean of the maps of the
earlier key frames and of the next one. Each warp multiplies a pixel's weight by the flow's
confidence there. So steady motion is averaged over many maps, and a pixel that was occluded takes
its value from the key frames in which it is visible.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..images.photos import Photo, resize
from ..support.arrays import Floats, Pixels
from .motion import Motion, measure_motion, reverse_motion, thumbnail

DECAY = 0.9  # the weight that a map keeps from one frame to the next, where nothing moves
MAX_KEY_INTERVAL = 4  # frames from one key frame to the next
SEARCH_INTERVAL = 16  # frames, after which a key frame is searched whole for a new subject
MIN_CONFIDENCE = 0.15  # of the flow; below it, a pixel counts as changed
MAX_CHANGE = 0.2  # the subject's change, summed over frames, that calls for a key frame
FAST_CHANGE = 0.28  # a change in one frame at which both it and the one before become key frames
CUT = 0.6  # a change in one frame that begins a new shot
NEAR = np.ones((9, 9), np.uint8)  # the dilation that gives the subject's surroundings
FAR_WEIGHT = 0.002  # of a changed pixel outside those surroundings

type KeyFrame = Callable[[Photo, Floats | None], tuple[Floats, Floats | None]]
"""Takes a frame and any map expected for it. Returns its coarse map, and any pixel weights."""
type TrackedFrame = tuple[Floats, Photo]
"""A frame's coarse map, and the frame."""


@dataclass(frozen=True)
class WeightedMap:
    """A weighted mean of coarse maps. `sums` is (H, W, 2): weighted saliency, and weight."""

    sums: Floats

    @classmethod
    def of(cls, coarse: Floats, weights: Floats | None = None) -> WeightedMap:
        weights = np.ones_like(coarse) if weights is None else weights
        return cls(np.asarray(cv2.merge([coarse * weights, weights]), np.float32))

    def __add__(self, other: WeightedMap) -> WeightedMap:
        return WeightedMap(self.sums + other.sums)

    def warped(self, motion: Motion) -> WeightedMap:
        kept = resize(DECAY * motion.confidence, self.sums.shape[:2])
        return WeightedMap(motion.warp(self.sums) * cv2.merge([kept, kept]))

    def mean(self) -> Floats:
        return np.minimum(self.sums[..., 0] / self.sums[..., 1], 1)


@dataclass
class _Frame:
    photo: Photo
    thumbnail: Pixels
    past: WeightedMap
    """The maps of the key frames up to this one, warped onto it."""
    motion: Motion | None = None
    """From the frame before, if the shot has one."""


class Tracker:
    """Takes frames one by one, and returns their coarse maps in order, a few frames late."""

    def __init__(self, key_frame: KeyFrame) -> None:
        self._key_frame = key_frame
        self._frames: list[_Frame] = []  # the last key frame, and those after it
        self._returned = 0  # how many of those have been returned
        self._change = 0.0
        self._since_search = 0  # frames

    @property
    def waiting(self) -> int:
        """How many frames have not been returned."""
        return len(self._frames) - self._returned

    def add(self, photo: Photo) -> list[TrackedFrame]:
        """Take the next frame, and return those that are now ready."""
        small = thumbnail(photo)
        if not self._frames or photo.size != self._frames[-1].photo.size:
            return self.end_shot() + self._start_shot(photo, small)
        motion = measure_motion(small, self._frames[-1].thumbnail)
        change = _change(self._frames[-1].past.mean(), motion)
        if change > CUT:
            return self.end_shot() + self._start_shot(photo, small)

        ready = self._make_last_key() if change > FAST_CHANGE else []
        past = self._frames[-1].past.warped(motion)
        self._frames.append(_Frame(photo, small, past, motion))
        self._change += change
        self._since_search += 1
        if (
            change > FAST_CHANGE
            or self._change > MAX_CHANGE
            or len(self._frames) > MAX_KEY_INTERVAL
        ):
            ready += self._make_last_key()
        return ready

    def end_shot(self) -> list[TrackedFrame]:
        """Return the frames that are still waiting, and reset the tracker."""
        if not self._frames:
            return []
        ready = self._make_last_key()
        if self.waiting:
            ready.append((self._frames[0].past.mean(), self._frames[0].photo))
        self._frames, self._returned = [], 0
        return ready

    def _start_shot(self, photo: Photo, small: Pixels) -> list[TrackedFrame]:
        first = WeightedMap.of(*self._key_frame(photo, None))
        self._frames = [_Frame(photo, small, first)]
        self._returned, self._change, self._since_search = 1, 0.0, 0
        return [(first.mean(), photo)]

    def _make_last_key(self) -> list[TrackedFrame]:
        """Make the last frame a key frame, and warp its map back to the frames that wait."""
        later = key = self._frames[-1]
        if len(self._frames) == 1:  # it is one already
            return []
        if search := self._since_search >= SEARCH_INTERVAL:
            self._since_search = 0
        future = WeightedMap.of(*self._key_frame(key.photo, None if search else key.past.mean()))
        key.past += future
        ready = []
        for frame in reversed(self._frames[self._returned : -1]):
            assert later.motion is not None
            future = future.warped(reverse_motion(later.motion, frame.thumbnail, later.thumbnail))
            ready.append(((frame.past + future).mean(), frame.photo))
            later = frame
        self._frames, self._returned, self._change = [key], 0, 0.0
        return ready[::-1]


def _change(coarse: Floats, motion: Motion) -> float:
    """Return the share of the subject and its surroundings that the flow does not explain."""
    weights = cv2.dilate(motion.warp(resize(coarse, motion.confidence.shape)), NEAR) + FAR_WEIGHT
    return float(weights.sum(where=motion.confidence < MIN_CONFIDENCE) / weights.sum())
