"""A map for each frame of a clip or a camera."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..images.photos import Photo, PhotoSource, read_photo
from ..support.arrays import Floats
from .tracking import LONGEST_GAP, Evidence, Tracker

MAX_DELAY = LONGEST_GAP + 1  # frames that are read before an earlier one's map is yielded


def predict_frames(
    frames: Iterable[PhotoSource],
    key_frame: Callable[[Photo, Floats | None], tuple[Floats, Floats | None]],
    refine: Callable[[Floats, Photo], Floats],
) -> Iterator[Floats]:
    """Yield each frame's (H, W) map. Outlines are drawn on a thread while later frames are read."""
    tracker = Tracker(lambda photo, expected: Evidence.of(*key_frame(photo, expected)))
    drawings: deque[Future[Floats]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for number, frame in enumerate(frames):
            drawings += [pool.submit(refine, *ready) for ready in tracker.add(_kept(frame))]
            most = MAX_DELAY - tracker.waiting if number else 0
            while drawings and (drawings[0].done() or len(drawings) > most):
                yield drawings.popleft().result()
        drawings += [pool.submit(refine, *ready) for ready in tracker.end_shot()]
        while drawings:
            yield drawings.popleft().result()


def _kept(frame: PhotoSource) -> Photo:
    """A camera may fill the same array again, while this frame still waits for its map."""
    return read_photo(frame.copy() if isinstance(frame, np.ndarray) else frame)
