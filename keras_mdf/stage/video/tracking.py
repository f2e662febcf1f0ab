"""Coherence through time: sketches of some frames, carried along the motion to all of them.

The backbone sketches only *key frames*. Each frame's sketch is then a weighted mean of the key
frames' sketches so far and of the next one. At each step from frame to frame, a pixel's weight is
multiplied by how well the flow explains it. So what moves steadily is averaged over many sketches,
and what has just been uncovered takes its value from the side on which it can be seen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..images.photos import Photo, resize
from ..support.arrays import Floats, Pixels
from .motion import Motion, measure_motion, reverse_motion, thumbnail

FADING = 0.9  # the weight that a sketch keeps from one frame to the next, where nothing moves
LONGEST_GAP = 4  # frames from one key frame to the next
LOOK_AROUND = 16  # frames, after which a key frame is searched whole for a new subject
UNEXPLAINED = 0.15  # the trust below which a pixel has changed
MAX_CHANGE = 0.2  # the subject's change, summed over frames, that calls for a key frame
LOST = 0.28  # a change in one frame at which both it and the one before become key frames
CUT = 0.6  # a change in one frame that begins a new shot
NEAR = np.ones((9, 9), np.uint8)  # what counts as the subject's surroundings
FAR_WEIGHT = 0.002  # how much a change elsewhere counts


class Sketched(NamedTuple):
    sketch: Floats
    photo: Photo


@dataclass(frozen=True)
class Evidence:
    """A weighted mean of sketches. `sums` is (H, W, 2): of weighted saliency, and of weights."""

    sums: Floats

    @classmethod
    def of(cls, sketch: Floats, weights: Floats | None = None) -> Evidence:
        weights = np.ones_like(sketch) if weights is None else weights
        return cls(np.asarray(cv2.merge([sketch * weights, weights]), np.float32))

    def __add__(self, other: Evidence) -> Evidence:
        return Evidence(self.sums + other.sums)

    def carried(self, motion: Motion) -> Evidence:
        kept = resize(FADING * motion.trust, self.sums.shape[:2])
        return Evidence(motion.carry(self.sums) * cv2.merge([kept, kept]))

    def mean(self) -> Floats:
        return np.minimum(self.sums[..., 0] / self.sums[..., 1], 1)


@dataclass
class _Frame:
    photo: Photo
    thumbnail: Pixels
    past: Evidence
    """What the key frames up to this one say of it."""
    is_key: bool
    motion: Motion | None = None
    """From the frame before, if the shot has one."""


class Tracker:
    """Takes frames one by one, and hands back their sketches in order, `LONGEST_GAP` late at most.

    `sketch` is given a key frame, and the map to expect there, or None if it must search afresh.

    Example:
        tracker = Tracker(partial(follow, predictor))
        ready = [one for photo in photos for one in tracker.add(photo)] + tracker.end_shot()
    """

    def __init__(self, sketch: Callable[[Photo, Floats | None], Evidence]) -> None:
        self._sketch = sketch
        self._frames: list[_Frame] = []  # the last key frame, and those after it
        self._handed_back = 0  # how many of them
        self._change = 0.0
        self._unsearched = 0  # frames

    @property
    def waiting(self) -> int:
        """How many frames have not been handed back."""
        return len(self._frames) - self._handed_back

    def add(self, photo: Photo) -> list[Sketched]:
        """Take the next frame, and return those that are now ready."""
        small = thumbnail(photo)
        if not self._frames or photo.size != self._frames[-1].photo.size:
            return self.end_shot() + self._start_shot(photo, small)
        motion = measure_motion(small, self._frames[-1].thumbnail)
        change = _change(self._frames[-1].past.mean(), motion)
        if change > CUT:
            return self.end_shot() + self._start_shot(photo, small)

        ready = self._make_last_key() if change > LOST else []
        past = self._frames[-1].past.carried(motion)
        self._frames.append(_Frame(photo, small, past, False, motion))
        self._change += change
        self._unsearched += 1
        if change > LOST or self._change > MAX_CHANGE or len(self._frames) > LONGEST_GAP:
            ready += self._make_last_key()
        return ready

    def end_shot(self) -> list[Sketched]:
        """Return every frame that waits, and forget them all."""
        if not self._frames:
            return []
        ready = self._make_last_key()
        if self.waiting:
            ready.append(Sketched(self._frames[0].past.mean(), self._frames[0].photo))
        self._frames, self._handed_back = [], 0
        return ready

    def _start_shot(self, photo: Photo, small: Pixels) -> list[Sketched]:
        evidence = self._sketch(photo, None)
        self._frames = [_Frame(photo, small, evidence, True)]
        self._handed_back, self._change, self._unsearched = 1, 0.0, 0
        return [Sketched(evidence.mean(), photo)]

    def _make_last_key(self) -> list[Sketched]:
        """Sketch the last frame, and carry that back to those before it, which are then ready."""
        later = key = self._frames[-1]
        if key.is_key:
            return []
        if search := self._unsearched >= LOOK_AROUND:
            self._unsearched = 0
        future = self._sketch(key.photo, None if search else key.past.mean())
        key.past, key.is_key = key.past + future, True
        ready = []
        for frame in reversed(self._frames[self._handed_back : -1]):
            assert later.motion is not None
            future = future.carried(reverse_motion(later.motion, frame.thumbnail, later.thumbnail))
            ready.append(Sketched((frame.past + future).mean(), frame.photo))
            later = frame
        self._frames, self._handed_back, self._change = [key], 0, 0.0
        return ready[::-1]


def _change(sketch: Floats, motion: Motion) -> float:
    """Return the share of the subject and its surroundings that the flow does not explain."""
    weights = cv2.dilate(motion.carry(resize(sketch, motion.trust.shape)), NEAR) + FAR_WEIGHT
    return float(weights.sum(where=motion.trust < UNEXPLAINED) / weights.sum())
