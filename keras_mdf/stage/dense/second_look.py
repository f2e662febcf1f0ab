"""The second look: a small subject is mapped again from a crop, where it covers more cells.

The functions that take `xp` compute with NumPy here, and with `keras.ops` in the photo model.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..images.photos import resize
from ..images.subject import Box, marked
from ..settings import CELL, MIN_DETAIL, Settings
from ..support.arrays import Floats

FIRST_DETAIL = 0.6  # a share of the detail, where the second look is the finer one
LARGE_PHOTO = 1.5  # times the working size; a smaller photo has no more detail to show in a crop
CROP_THRESHOLD = 0.3  # the crop holds every pixel whose first map reaches this
MARGIN = 0.15  # on each side, as a share of the subject's mean side
MIN_ZOOM = 1.24  # a crop that zooms in less is not worth its time
SMALL_PHOTO_ZOOM = 1.8  # likewise in a small photo, whose crop shows no more detail
MAX_ZOOM = 5  # a tighter crop shows too little of the scene to tell what stands out
MAX_ELONGATION = 2
MAX_ENLARGEMENT = 2.2  # of a crop's pixels; a small crop therefore needs fewer cells
MIN_CROP_DETAIL = 14
MIN_BOX_CROP = 45.0  # pixels a side; fewer would be enlarged beyond recognition
CROP_WEIGHT = 0.9  # the crop's share of the logits
FADE = 0.06  # the share of the crop over which its weight falls to 0, at a side inside the photo
MIN_AGREEMENT = 0.5  # IoU with the first map; below it, the crop has picked another subject
EPSILON = 0.002  # keeps the logits of 0 and 1 finite


class CloseUp(NamedTuple):
    box: Box
    coarse: Floats
    """The coarse map of what lies in the box."""
    size: tuple[int, int]
    """The whole photo's."""

    def in_photo(self, part: Floats) -> Floats:
        """Return the whole photo's map, given the box's at the photo's resolution."""
        whole = np.zeros(self.size, np.float32)
        whole[self.box.slices] = part
        return whole

    def at_size(self, size: tuple[int, int]) -> Floats:
        """Return the coarse map in its place on a map of the whole photo, of (height, width)."""
        return _moved(self.coarse, self.box, Box(0, 0, *self.size[::-1]), size)


def look_closer(
    first: Floats, size: tuple[int, int], settings: Settings, map_crop: Callable[[Box, int], Floats]
) -> CloseUp | None:
    """Return a finer map of the subject that `first` finds in a photo of `size`, if one is had.

    `map_crop` maps what lies in a box of the photo, at a given detail.
    """
    if first.max() <= 0.5:
        return None
    whole = np.array(size[::-1])
    rectangle = np.reshape(cv2.boundingRect(marked(first, CROP_THRESHOLD)), (2, 2))
    corner, sides = rectangle * whole / first.shape[::-1]
    start, end, crop_detail, zooms_in = plan_crop(corner, sides, whole, settings)
    if not zooms_in:
        return None
    box = Box(*map(int, (*start, *end)))
    second = map_crop(box, int(crop_detail))
    before = _moved(first, Box(0, 0, *size[::-1]), box, (second.shape[0], second.shape[1]))
    if not maps_agree(before, second):
        return None
    fade = np.outer(
        _fade(second.shape[0], box.top > 0, box.bottom < size[0]),
        _fade(second.shape[1], box.left > 0, box.right < size[1]),
    )
    return CloseUp(box, blend(before, second, CROP_WEIGHT * fade), size)


def first_detail(settings: Settings) -> int:
    """Return the first look's detail. At a high one, a model marks each face in a crowd."""
    if settings.second_look != "finer":
        return settings.detail
    return max(round(FIRST_DETAIL * settings.detail), MIN_DETAIL)


def wants_second_look(size: tuple[Any, Any], settings: Settings) -> Any:
    """Return whether a photo of `size` gets one. The sides may be tensors."""
    if not settings.on_grid or settings.second_look == "never":
        return False
    return settings.second_look != "large" or is_large(size, settings)


def is_large(size: tuple[Any, Any], settings: Settings) -> Any:
    return size[0] * size[1] >= math.ceil((LARGE_PHOTO * CELL * settings.detail) ** 2)


def plan_crop(
    corner: Any, sides: Any, whole: Any, settings: Settings, xp: Any = np
) -> tuple[Any, ...]:
    """Return the start and end of a crop around a subject, its detail, and whether it pays.

    The subject's `corner` and `sides`, and the photo's sides, are pairs in the photo's pixels.
    """
    min_side, detail = xp.min(whole) / MAX_ZOOM, settings.detail
    start, end, crop_detail = _crop(corner, sides, whole, min_side, detail, xp)
    when_small = SMALL_PHOTO_ZOOM if settings.second_look == "auto" else MIN_ZOOM
    min_zoom = xp.where(is_large(whole, settings), MIN_ZOOM, when_small)
    zoom = crop_detail * xp.sqrt(xp.prod(whole) / xp.prod(end - start)) / first_detail(settings)
    return start, end, crop_detail, zoom >= min_zoom


def plan_box_crop(corners: Any, whole: Any, detail: int, xp: Any = np) -> tuple[Any, ...]:
    """Return the start and end of the crop in which a user's box is mapped, and its detail."""
    return _crop(corners[0], corners[1] - corners[0], whole, MIN_BOX_CROP, detail, xp)


def _crop(
    corner: Any, sides: Any, whole: Any, min_side: Any, detail: int, xp: Any
) -> tuple[Any, ...]:
    wanted = sides + 2 * MARGIN * xp.sqrt(xp.prod(sides))
    wanted = xp.maximum(wanted, xp.maximum(xp.max(wanted) / MAX_ELONGATION, min_side))
    start = xp.maximum(xp.floor(corner + (sides - wanted) / 2), 0.0)
    end = xp.minimum(xp.ceil(corner + (sides + wanted) / 2), whole)
    cells = xp.round(MAX_ENLARGEMENT * xp.sqrt(xp.prod(end - start)) / CELL)
    return start, end, xp.minimum(xp.maximum(cells, float(MIN_CROP_DETAIL)), float(detail))


def maps_agree(first: Any, second: Any, xp: Any = np) -> Any:
    shared, either = (
        xp.sum(xp.where(join(first, second) > 0.5, 1.0, 0.0)) for join in (xp.minimum, xp.maximum)
    )
    return shared > MIN_AGREEMENT * either


def blend(first: Any, second: Any, weight: Any, xp: Any = np) -> Any:
    """Return the weighted mean of two maps' logits, as a map. `weight` is the second's."""

    def logits(saliency: Any) -> Any:
        return xp.log((saliency + EPSILON) / (1 + EPSILON - saliency))

    odds = xp.exp(weight * logits(second) + (1 - weight) * logits(first))
    return xp.clip((1 + 2 * EPSILON) * odds / (1 + odds) - EPSILON, 0.0, 1.0)


def _moved(values: Floats, source: Box, target: Box, size: tuple[int, int]) -> Floats:
    """Resample a map of one box of a photo into a map, of `size`, of another. It is 0 outside."""
    (start, end), (new_start, new_end) = np.reshape((source, target), (2, 2, 2))
    zoom = size[::-1] / (new_end - new_start)
    covered = (end - start) * zoom
    if covered[0] < values.shape[1]:  # warping alone would alias
        values = resize(values, (math.ceil(covered[1]), math.ceil(covered[0])))
    scale = covered / values.shape[::-1]
    matrix = np.column_stack([np.diag(scale), (start - new_start) * zoom + (scale - 1) / 2])
    moved = cv2.warpAffine(values, matrix, size[::-1], borderMode=cv2.BORDER_REPLICATE)
    (left, top), (right, bottom) = np.rint(((start, end) - new_start) * zoom).clip(0).astype(int)
    inside = np.zeros(size, np.float32)
    inside[top:bottom, left:right] = moved[top:bottom, left:right]
    return inside


def _fade(length: int, at_start: bool, at_end: bool) -> Floats:
    rise = np.linspace(0, 1 / FADE, length, dtype=np.float32).clip(0, 1)
    return np.asarray(rise**at_start * rise[::-1] ** at_end, np.float32)
