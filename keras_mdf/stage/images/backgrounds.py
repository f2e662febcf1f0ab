"""What a cut-out is put on, in the photo's colour profile."""

from functools import lru_cache

import cv2
import numpy as np

from ..support.arrays import Pixels
from .canvas import placed
from .colours import convert
from .finish import Colour, Finish
from .layout import Layout
from .photos import Photo, resize

WHITE = (255, 255, 255)
BLUR = 0.015  # the blur's deviation, as a share of the photo's longer side
SMALL_BLUR = 4  # the photo is shrunk until the deviation is this many pixels


def background(photo: Photo, alpha: Pixels, finish: Finish, layout: Layout) -> Pixels | None:
    """Return a new RGB canvas, if there is a background. `alpha` is of the layout's source."""
    if finish.picture:
        return _fitted(finish.picture, layout.size, photo.profile).copy()
    if isinstance(finish.background, tuple):
        return _plain(finish.background, layout.size, photo.profile)
    if finish.background == "blur":
        return _blurred(photo, alpha, layout)
    return None if finish.transparent else _plain(WHITE, layout.size, photo.profile)


def _plain(colour: Colour, size: tuple[int, int], profile: bytes | None) -> Pixels:
    """Return an sRGB colour at (height, width)."""
    row = np.tile(convert(np.array([[colour]], np.uint8), None, profile), (size[1], 1))
    return np.repeat(row, size[0], axis=0)


@lru_cache(maxsize=1)  # every frame of a clip asks for the same
def _fitted(picture: Photo, size: tuple[int, int], profile: bytes | None) -> Pixels:
    """Return the picture's middle, scaled to fill (height, width) without being stretched."""
    scale = min(picture.size[0] / size[0], picture.size[1] / size[1])
    height, width = (max(1, round(side * scale)) for side in size)
    top, left = (picture.size[0] - height) // 2, (picture.size[1] - width) // 2
    middle = picture.as_displayed().visible()[top : top + height, left : left + width]
    return convert(resize(middle, size), picture.profile, profile)


def _blurred(photo: Photo, alpha: Pixels, layout: Layout) -> Pixels:
    """Blur the background alone. A plain blur would ring the subject with its own colours."""
    deviation = BLUR * max(photo.size) * layout.scale
    shrink = min(1.0, SMALL_BLUR / deviation)
    small = layout.shrunk(shrink)
    colours = placed(photo.part(*layout.source.slices).visible(), small, None).astype(np.float32)
    clear = 1 - placed(alpha, small, None) / np.float32(255)
    weights = cv2.erode(clear, np.ones((3, 3), np.uint8)) + np.float32(1e-4)
    blurred = cv2.GaussianBlur(colours * weights[..., None], (0, 0), deviation * shrink)
    totals = cv2.GaussianBlur(weights, (0, 0), deviation * shrink)[..., None]
    return resize(np.rint(blurred / totals).astype(np.uint8), layout.size)
