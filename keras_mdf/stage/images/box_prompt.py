"""The coarse map of the object in a user's box, from a model that knows nothing of boxes.

The model is shown a crop in which all that lies outside the box is blurred, so that only the boxed
object stands out. If its map does not fill the box, as when it picks the food and not the plate,
it is shown the box again on a plain background.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ..settings import CELL, working_size
from ..support.arrays import Floats, Pixels, with_odds
from .photos import Photo
from .subject import Box, marked

BLURRED_MARGIN, PLAIN_MARGIN = 0.15, 0.25  # on each side, as a share of the box's mean side
MIN_SIDE = 45  # of a view, in the photo's pixels; fewer would be enlarged beyond recognition
MAX_ENLARGEMENT = 2.2
MIN_DETAIL, MAX_DETAIL = 14, 17  # the models lose a subject that covers more cells
BLUR = 0.022  # a Gaussian's deviation, as a share of the view's mean side
# How far outside the box, in shares of its sides, the photo and then the map start and end fading.
PHOTO_FADE, MAP_FADE = (0.02, 0.09), (0.1, 0.13)
MIN_FIT = 0.7  # the IoU of the user's box with the box around the map
MAX_SHIFT = 8  # in logits

type CoarseMap = Callable[[Photo, int], Floats]
"""Maps a photo, at a detail of at most the given one."""


def map_box(photo: Photo, box: Box, coarse_map: CoarseMap) -> tuple[Box, Floats]:
    """Return a crop around the box, and the coarse map of that crop."""
    crop, coarse = _look(photo, box, coarse_map, plain=False)
    if _fit(coarse, crop, box) <= MIN_FIT:
        crop, coarse = _look(photo, box, coarse_map, plain=True)
    # The box says that there is an object, so the map is raised until it fills the box.
    raised = [with_odds(coarse, math.exp(n)) for n in range(MAX_SHIFT + 1)]
    fits = [_fit(one, crop, box) for one in raised]
    scores = [(1 if fit > MIN_FIT else fit) - 0.01 * n for n, fit in enumerate(fits)]
    return crop, raised[int(np.argmax(scores))]


def _look(photo: Photo, box: Box, coarse_map: CoarseMap, plain: bool) -> tuple[Box, Floats]:
    side = math.sqrt(box.area)
    margin = max((PLAIN_MARGIN if plain else BLURRED_MARGIN) * side, (MIN_SIDE - side) / 2)
    crop = view = box.widened(margin := math.ceil(margin), photo.size)
    if plain:  # this view may reach beyond the photo, so that the box has background all round
        view = Box(box.left - margin, box.top - margin, box.right + margin, box.bottom + margin)
    height, width = view.bottom - view.top, view.right - view.left
    detail = round(MAX_ENLARGEMENT * math.sqrt(height * width) / CELL)
    size = working_size(height, width, detail := min(max(detail, MIN_DETAIL), MAX_DETAIL))

    pixels = _placed(photo, crop, view, size)
    outside = _outside(box, view, size, PHOTO_FADE)
    if plain:
        background = np.full_like(pixels, cv2.mean(pixels, marked(outside, 1e-6))[:3])
    else:
        background = np.asarray(cv2.GaussianBlur(pixels, (0, 0), BLUR * CELL * detail), np.uint8)
    shown = np.asarray(cv2.blendLinear(background, pixels, outside, 1 - outside), np.uint8)
    coarse = coarse_map(Photo(shown), detail)
    coarse = coarse[_scaled(crop, view, coarse.shape).slices].clip(0, 1)
    return crop, coarse * (1 - _outside(box, crop, coarse.shape, MAP_FADE))


def _placed(photo: Photo, crop: Box, view: Box, size: tuple[int, int]) -> Pixels:
    """Return the view at `size`. Beyond the photo, its edge is repeated."""
    left, top, right, bottom = _scaled(crop, view, size)
    pixels = photo.part(*crop.slices).at_size((bottom - top, right - left))
    return np.pad(pixels, ((top, size[0] - bottom), (left, size[1] - right), (0, 0)), "edge")


def _scaled(box: Box, frame: Box, size: tuple[int, ...]) -> Box:
    """Return where `box` lies in a picture of `frame` that has (height, width) pixels."""
    corners = np.reshape(box.within(frame), (2, 2)) * size[::-1] / frame.within(frame)[2:]
    return Box(
        *np.floor(corners[0]).astype(int).tolist(), *np.ceil(corners[1]).astype(int).tolist()
    )


def _outside(box: Box, frame: Box, size: tuple[int, ...], fade: tuple[float, float]) -> Floats:
    """Return weights for a picture of `frame`: 0 in and near the box, rising to 1 beyond `fade`."""
    distances = []
    for axis, count in ((1, size[0]), (0, size[1])):
        start, end = box[axis::2]
        places = frame[axis] + (np.arange(count) + 0.5) / count * (frame[axis + 2] - frame[axis])
        distances.append(np.maximum(start - places, places - end) / (end - start))
    return np.interp(np.maximum.outer(*distances), fade, (0, 1)).astype(np.float32)


def _fit(coarse: Floats, crop: Box, box: Box) -> float:
    left, top, width, height = cv2.boundingRect(marked(coarse, 0.5))
    wanted = _scaled(box, crop, coarse.shape)
    wide = min(left + width, wanted.right) - max(left, wanted.left)
    high = min(top + height, wanted.bottom) - max(top, wanted.top)
    shared = max(wide, 0) * max(high, 0)
    return float(shared / (width * height + wanted.area - shared))
