"""photo -> coarse map -> second look -> outline pass -> map"""

from dataclasses import dataclass, replace

import numpy as np

from ..images.confidence import confidence_of
from ..images.photos import Photo, PhotoSource, read_photo, resize
from ..images.subject import Box
from ..predictor import ModelPredictor, Prediction, Runner
from ..settings import MAX_DETAIL, MIN_DETAIL, Settings, working_size
from ..support.arrays import Floats, Tensors
from .refinement import full_size_map, last_step
from .second_look import CloseUp, first_detail, look_closer, plan_box_crop, wants_second_look

NO_BOX = np.zeros(4, np.float32)
# For video. Both details are shares of the model's own.
CROP_DETAIL = 0.88  # lower than for photos, as averaging over frames restores the accuracy
TRACKED_DETAIL = 1.4  # the tracked map is finer, so that it keeps the crop's detail
OUTSIDE_WEIGHT = 0.05  # of pixels outside a crop: low, so that a new object there can still appear


@dataclass(frozen=True)
class DensePredictor(ModelPredictor):
    settings: Settings
    runner: Runner

    def predict_photo(self, photo: Photo) -> Prediction:
        coarse = self.coarse_map(photo, first_detail(self.settings))
        saliency = self._finish(coarse, self.look_closer(coarse, photo), photo)
        return Prediction(saliency, confidence_of(coarse))

    def coarse_map(self, photo: Photo, max_detail: int = MAX_DETAIL) -> Floats:
        """Return the map at the working size. This is the step that runs the backbone."""
        return self._run_backbone(photo, max_detail)["map"]

    def map_box(self, photo: Photo, box: Box) -> tuple[Box, Floats]:
        if not self.settings.box_input:
            return super().map_box(photo, box)
        corners = np.reshape(box, (2, 2)).astype(np.float32)
        start, end, detail = plan_box_crop(
            corners, np.array(photo.size[::-1]), self.settings.detail
        )
        crop = Box(*map(int, (*start, *end)))
        shares = ((corners - start) / (end - start)).astype(np.float32).ravel()
        return crop, self._run_backbone(photo.part(*crop.slices), int(detail), shares)["map"]

    def look_closer(
        self, coarse: Floats, photo: Photo, detail: int | None = None
    ) -> CloseUp | None:
        """Return the second look at the subject of `coarse`, where the model takes one."""

        def map_crop(box: Box, detail: int) -> Floats:
            return self.coarse_map(photo.part(*box.slices), detail)

        if not wants_second_look(photo.size, self.settings):
            return None
        settings = replace(self.settings, detail=detail or self.settings.detail)
        return look_closer(coarse, photo.size, settings, map_crop)

    def refine(self, coarse: Floats, photo: Photo) -> Floats:
        return full_size_map(coarse, photo, self.settings, self.runner)

    def key_frame(self, photo: Photo, expected: Floats | None) -> tuple[Floats, Floats | None]:
        """Where tracking predicts the subject's place, only the crop around it is mapped."""
        if not wants_second_look(photo.size, self.settings):
            return self.coarse_map(photo), None
        size = working_size(*photo.size, round(TRACKED_DETAIL * self.settings.detail))
        detail = max(round(CROP_DETAIL * self.settings.detail), MIN_DETAIL)
        if expected is not None and (close := self.look_closer(expected, photo, detail)):
            inside = close._replace(coarse=np.ones((1, 1), np.float32)).at_size(size)
            return close.at_size(size), np.maximum(inside, OUTSIDE_WEIGHT)
        coarse = self.coarse_map(photo, first_detail(self.settings))
        close = self.look_closer(coarse, photo, detail)
        return close.at_size(size) if close else resize(coarse, size), None

    def steps(self, photo: PhotoSource) -> dict[str, Floats]:
        """Return the map after each step, by name and in order. The last is `predict`'s."""
        photo = read_photo(photo)
        outputs = self._run_backbone(photo, first_detail(self.settings))
        maps = {"cells": outputs["cells"], "refined": (coarse := outputs["map"])}
        if close := self.look_closer(coarse, photo):
            maps["second look"] = close.at_size((coarse.shape[0], coarse.shape[1]))
        return maps | {last_step(self.settings): self._finish(coarse, close, photo)}

    def _run_backbone(
        self, photo: Photo, max_detail: int = MAX_DETAIL, box: Floats = NO_BOX
    ) -> Tensors:
        size = working_size(*photo.size, min(self.settings.detail, max_detail))
        inputs = {"photo": photo.at_size(size)} | ({"box": box} if self.settings.box_input else {})
        return self.runner["sketch"](inputs)

    def _finish(self, coarse: Floats, close: CloseUp | None, photo: Photo) -> Floats:
        if close is None:
            return self.refine(coarse, photo)
        return close.in_photo(self.refine(close.coarse, photo.part(*close.box.slices)))
