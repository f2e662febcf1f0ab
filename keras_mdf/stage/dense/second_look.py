"""The second look: a small subject is sketched again from a crop, where it covers more cells."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ..images.photos import resize
from ..images.subject import Box, marked
from ..settings import CELL, Settings
from ..support.arrays import Floats

LARGE_PHOTO = 1.5  # times the working size, from which a crop shows what the first look lacked
POSSIBLY = 0.3  # what the first sketch marks as strongly as this stays in the crop
MARGIN = 0.15  # on each side, as a share of the subject's mean side
LEAST_ZOOM = 1.24  # in cells along the subject; less adds too little for its time
MOST_ZOOM = 5  # beyond it, too little of the scene is left to say what stands out
MOST_ELONGATION = 2
MOST_ENLARGEMENT = 2.2  # of a crop's pixels; a small crop then needs fewer cells
LEAST_CLOSE_DETAIL = 14
TRUST = 0.9  # the crop's share of the logits
FADE = 0.06  # of the crop, towards a side that cuts through the photo
LEAST_AGREEMENT = 0.5  # IoU with the first sketch; below it, the crop has picked another subject
DOUBT = 0.002


class CloseUp(NamedTuple):
    box: Box
    sketch: Floats
    """Of what lies in the box."""
    size: tuple[int, int]
    """The whole photo's."""

    def in_photo(self, part: Floats) -> Floats:
        """Return the whole photo's map, given the box's at the photo's resolution."""
        whole = np.zeros(self.size, np.float32)
        whole[self.box.slices] = part
        return whole

    def at_size(self, size: tuple[int, int]) -> Floats:
        """Return the sketch in its place on a map of the whole photo, of (height, width)."""
        return _moved(self.sketch, self.box, Box(0, 0, *self.size[::-1]), size)


def look_closer(
    first: Floats, size: tuple[int, int], settings: Settings, sketch: Callable[[Box, int], Floats]
) -> CloseUp | None:
    """Return a finer sketch of the subject in a photo of `size`, if there is one to be had.

    `sketch` maps what lies in a box of the photo, at a given detail.
    """
    if not wants_second_look(size, settings) or not (box := _around_subject(first, size)):
        return None
    side = math.sqrt((box.right - box.left) * (box.bottom - box.top))
    detail = min(max(round(MOST_ENLARGEMENT * side / CELL), LEAST_CLOSE_DETAIL), settings.detail)
    if detail / side < LEAST_ZOOM * settings.detail / math.sqrt(math.prod(size)):
        return None
    second = sketch(box, detail)
    before = _moved(first, Box(0, 0, *size[::-1]), box, (second.shape[0], second.shape[1]))
    shared, either = (
        np.count_nonzero(join(before, second) > 0.5) for join in (np.minimum, np.maximum)
    )
    if shared <= LEAST_AGREEMENT * either:
        return None
    trust = TRUST * np.outer(
        _fade(second.shape[0], box.top > 0, box.bottom < size[0]),
        _fade(second.shape[1], box.left > 0, box.right < size[1]),
    )
    odds = np.exp(trust * _logits(second) + (1 - trust) * _logits(before))
    return CloseUp(box, ((1 + 2 * DOUBT) * odds / (1 + odds) - DOUBT).clip(0, 1), size)


def wants_second_look(size: tuple[int, int], settings: Settings) -> bool:
    large = math.prod(size) >= LARGE_PHOTO**2 * (CELL * settings.detail) ** 2
    return settings.on_grid and {"never": False, "large": large}.get(settings.second_look, True)


def _around_subject(sketch: Floats, size: tuple[int, int]) -> Box | None:
    if sketch.max() <= 0.5:
        return None
    whole = np.array(size[::-1])
    rectangle = np.reshape(cv2.boundingRect(marked(sketch, POSSIBLY)), (2, 2))
    corner, sides = rectangle * whole / sketch.shape[::-1]
    wanted = sides + 2 * MARGIN * math.sqrt(sides.prod())
    wanted = np.maximum(wanted, max(wanted.max() / MOST_ELONGATION, whole.min() / MOST_ZOOM))
    start = np.floor(corner + (sides - wanted) / 2).clip(0, whole).astype(int)
    end = np.ceil(corner + (sides + wanted) / 2).clip(0, whole).astype(int)
    return Box(*start.tolist(), *end.tolist())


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


def _logits(sketch: Floats) -> Floats:
    return np.log((sketch + DOUBT) / (1 + DOUBT - sketch))
