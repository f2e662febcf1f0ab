"""Key frames' sketches, most at one run of the backbone: tracking says where to look closer."""

from dataclasses import replace

from ..arrays import Floats
from ..images.photos import Photo, resize
from ..maps.second_look import wants_second_look
from ..predictor import Predictor
from ..settings import LEAST_DETAIL, working_size

LOOK_AROUND = 8  # close-ups, after which the whole frame is searched for a new subject
CLOSE_DETAIL = 0.88  # of the model's; a mean of several sketches makes up for it
CARRIED_DETAIL = 1.4  # likewise, so that carrying keeps what a close-up adds


class Follower:
    def __init__(self, predictor: Predictor) -> None:
        detail = max(round(CLOSE_DETAIL * predictor.settings.detail), LEAST_DETAIL)
        self._whole, self._close_ups = predictor, 0
        self._near = replace(predictor, settings=replace(predictor.settings, detail=detail))

    def sketch(self, photo: Photo, expected: Floats | None) -> Floats:
        settings = self._whole.settings
        if not wants_second_look(photo.size, settings):
            return self._whole.sketch(photo)
        size = working_size(*photo.size, round(CARRIED_DETAIL * settings.detail))
        self._close_ups += 1
        if (
            expected is not None
            and self._close_ups <= LOOK_AROUND
            and (close := self._near.look_closer(expected, photo))
        ):
            return close.at_size(size)
        sketch, self._close_ups = self._whole.sketch(photo), 0
        close = self._near.look_closer(sketch, photo)
        return close.at_size(size) if close else resize(sketch, size)
