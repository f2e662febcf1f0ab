"""A map for each frame of a clip or a camera."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from ..images.photos import Photo, PhotoSource, read_photo
from ..predictor import Predictor
from ..predicts import Predicts
from ..support.arrays import Floats
from .following import follow
from .tracking import LONGEST_GAP, Evidence, Tracker

MOST_DELAY = LONGEST_GAP + 1  # frames that are read before an earlier one's map is yielded


def predict_frames(predictor: Predicts, frames: Iterable[PhotoSource]) -> Iterator[Floats]:
    """Yield each frame's (H, W) map. Outlines are drawn on a thread while later frames are read."""
    if isinstance(predictor, Predictor):
        tracker = Tracker(partial(follow, predictor))
    else:  # a standalone graph has no separate steps, so its finished maps are carried
        tracker = Tracker(lambda photo, expected: Evidence.of(predictor.predict(photo)))
    draw = getattr(predictor, "draw", lambda sketch, photo: sketch)
    drawings: deque[Future[Floats]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for number, frame in enumerate(frames):
            drawings += [pool.submit(draw, *ready) for ready in tracker.add(_kept(frame))]
            most = MOST_DELAY - tracker.waiting if number else 0
            while drawings and (drawings[0].done() or len(drawings) > most):
                yield drawings.popleft().result()
        drawings += [pool.submit(draw, *ready) for ready in tracker.end_shot()]
        while drawings:
            yield drawings.popleft().result()


def _kept(frame: PhotoSource) -> Photo:
    """A camera may fill the same array again, while this frame still waits for its map."""
    return read_photo(frame.copy() if isinstance(frame, np.ndarray) else frame)
