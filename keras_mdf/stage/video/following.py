"""A key frame's sketch, mostly at one run of the backbone: tracking says where to look closer."""

from dataclasses import replace

import numpy as np

from ..dense.second_look import wants_second_look
from ..images.photos import Photo, resize
from ..predictor import Predictor
from ..settings import LEAST_DETAIL, working_size
from ..support.arrays import Floats
from .tracking import Evidence

CLOSE_DETAIL = 0.88  # of the model's; a mean of several sketches makes up for it
CARRIED_DETAIL = 1.4  # likewise, so that carrying keeps what a close-up adds
UNSEEN = 0.05  # the weight of what a close-up leaves out, so that it cannot outvote a newcomer


def follow(predictor: Predictor, photo: Photo, expected: Floats | None) -> Evidence:
    settings = predictor.settings
    if not wants_second_look(photo.size, settings):
        return Evidence.of(predictor.sketch(photo))
    size = working_size(*photo.size, round(CARRIED_DETAIL * settings.detail))
    detail = max(round(CLOSE_DETAIL * settings.detail), LEAST_DETAIL)
    near = replace(predictor, settings=replace(settings, detail=detail))
    if expected is not None and (close := near.look_closer(expected, photo)):
        seen = close._replace(sketch=np.ones((1, 1), np.float32)).at_size(size)
        return Evidence.of(close.at_size(size), np.maximum(seen, UNSEEN))
    sketch = predictor.sketch(photo)
    close = near.look_closer(sketch, photo)
    return Evidence.of(close.at_size(size) if close else resize(sketch, size))
