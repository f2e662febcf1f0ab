"""The boxes with which a user chooses a subject."""

import reprlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..errors import PhotoError
from .subject import Box

type Boxes = Sequence[float] | Sequence[Sequence[float]] | None
"""(x1, y1, x2, y2) in pixels of the upright photo, or several such."""

MIN_INSIDE = 0.5  # of a box's area. With less, it was probably drawn on another photo.
MAX_FRACTION = 1.5  # a loose box in fractions of the photo goes a little past 1


def checked_boxes(given: Boxes, size: tuple[int, int]) -> list[Box]:
    """Return the boxes in whole pixels, clipped to a photo of (height, width)."""
    numbers = np.empty((0, 0))
    with suppress(TypeError, ValueError, OverflowError):
        numbers = np.atleast_2d(np.asarray(given, float))
    if numbers.shape[1:] != (4,) or not numbers.size or not np.isfinite(numbers).all():
        raise _refusal(reprlib.repr(given), "is not four finite numbers, x1,y1,x2,y2", size)
    return [_clipped(corners, size) for corners in numbers.tolist()]


def _clipped(corners: list[float], size: tuple[int, int]) -> Box:
    box = Box(*map(round, corners))
    inside = box.widened(0, size)
    if 0 < max(map(abs, corners)) < MAX_FRACTION < min(size):
        cause = "looks like fractions from 0 to 1, but must be in pixels"
    elif box.right < box.left or box.bottom < box.top:
        cause = "has its corners reversed: x1,y1 is the top left, and x2,y2 the bottom right"
    elif not box.area:
        cause = "has no area"
    elif inside.area / box.area < MIN_INSIDE:
        cause = f"lies {'mostly ' if inside.area else ''}outside the photo"
    else:
        return inside
    raise _refusal(",".join(f"{number:g}" for number in corners), cause, size)


def _refusal(box: str, cause: str, size: tuple[int, int]) -> PhotoError:
    return PhotoError(f"the box {box} {cause}; the photo is {size[1]}x{size[0]} pixels")
