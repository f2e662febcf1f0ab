"""A map for each frame of a clip or a camera."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..images.photos import Photo, PhotoSource, read_photo
from ..support.arrays import Floats
from .tracking import MAX_KEY_INTERVAL, KeyFrame, Tracker

MAX_DELAY = MAX_KEY_INTERVAL + 1  # frames that are read before an earlier one's map is yielded


def predict_frames(
    frames: Iterable[PhotoSource],
    key_frame: KeyFrame,
    refine: Callable[[Floats, Photo], Floats],
) -> Iterator[Floats]:
    """Yield each frame's (H, W) map. `refine` runs on a thread while later frames are read."""
    tracker = Tracker(key_frame)
    pending: deque[Future[Floats]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for number, frame in enumerate(frames):
            pending += [pool.submit(refine, *ready) for ready in tracker.add(_own_copy(frame))]
            max_pending = MAX_DELAY - tracker.waiting if number else 0
            while pending and (pending[0].done() or len(pending) > max_pending):
                yield pending.popleft().result()
        pending += [pool.submit(refine, *ready) for ready in tracker.end_shot()]
        while pending:
            yield pending.popleft().result()


def _own_copy(frame: PhotoSource) -> Photo:
    """Copy an array, because a camera may reuse it while this frame still waits for its map."""
    return read_photo(frame.copy() if isinstance(frame, np.ndarray) else frame)
