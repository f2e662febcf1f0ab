"""A clip that plays behind another, at its own speed, looped or cut to the other's length."""

from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction

from ..images.photos import Photo
from .reading import Clip, Frame

type TimedPhoto = tuple[Fraction, Photo]
"""A frame, and the seconds after which it is shown."""


def looped(clip: Clip) -> Generator[TimedPhoto]:
    """Yield the frames for ever, from time zero. Each loop is decoded anew, so none is held."""
    end = 0
    while True:
        shift = None
        with closing(clip.frames()) as frames:
            for photo, start, duration in frames:
                shift = end - start if shift is None else shift
                end = shift + start + duration
                yield (shift + start) * clip.time_base, photo


class BackgroundClip:
    """Picks from the `looped` frames for those of the clip in front, which has `time_base`."""

    def __init__(self, frames: Iterator[TimedPhoto], time_base: Fraction) -> None:
        self._frames, self._time_base = frames, time_base
        self._shown, self._next = next(frames), next(frames)
        self._first_start: int | None = None

    def at(self, frame: Frame) -> Photo:
        """Return the background of a frame. Frames must come in order."""
        if self._first_start is None:
            self._first_start = frame.start
        # At the frame's start, timestamps that were rounded differently would make it stutter.
        middle = (frame.start - self._first_start + Fraction(frame.duration, 2)) * self._time_base
        while self._next[0] < middle:
            self._shown, self._next = self._next, next(self._frames)
        return self._shown[1]
