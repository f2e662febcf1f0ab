"""A soft contact shadow, as of a subject that stands on a floor under diffuse light."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..support.arrays import Floats, Pixels, to_bytes
from .finish import SHADOW_REACH, Finish
from .photos import resize
from .subject import Box, marked, nonzero_box, subject_box

WORKING_SIDE = 384  # a shadow has no fine detail, so it is drawn at this size or under
TAIL = 0.012  # of opacity is taken off, so that the shadow ends within its reach
# An edge of the subject's hull lies on the floor if it is long and shallow, as between two wheels.
FLOOR_LENGTHS = (0.08, 0.2)  # shares of the subject's width, from not at all to wholly
FLOOR_SLOPES = (0.45, 0.7)  # from wholly to not at all


class Shade(NamedTuple):
    """One part of the shadow. Lengths are shares of the subject's size."""

    opacity: float
    height: float
    """What lies this far above the floor casts 1/e as much."""
    behind: float
    """How far it spreads up the picture, under the subject."""
    in_front: float
    blur: float
    """The deviation sideways. The floor is foreshortened, so up and down it is half."""


SHADES = (
    Shade(opacity=0.55, height=0.025, behind=0.012, in_front=0.006, blur=0.008),
    Shade(opacity=0.45, height=0.17, behind=0.055, in_front=0.011, blur=0.016),
)


def add_shadow(layer: Pixels) -> None:
    """Put a black shadow under the subject of an RGBA layer, in place."""
    alpha = np.asarray(cv2.extractChannel(layer, 3), np.uint8)
    if not (visible := nonzero_box(alpha)):
        return
    area = visible.widened(math.ceil(SHADOW_REACH * max(visible.size)), alpha.shape)
    shrink = min(1.0, WORKING_SIDE / max(area.size))
    small = resize(alpha[area.slices], area.scaled(shrink, shrink).size) / np.float32(255)
    shadow = to_bytes(_shadow(small))
    if not (dark := nonzero_box(shadow)):
        return
    dark = dark.widened(1, shadow.shape)
    box = dark.scaled(area.size[0] / small.shape[0], area.size[1] / small.shape[1])
    part = box.moved(area.left, area.top).slices
    under = Image.new("RGBA", box.size[::-1])
    under.putalpha(Image.fromarray(resize(shadow[dark.slices], box.size)))
    layer[part] = np.asarray(Image.alpha_composite(under, Image.fromarray(layer[part])))


def _shadow(alpha: Floats) -> Floats:
    """Return the shadow's opacity, 0 to 1, for (H, W) alpha from 0 to 1."""
    if not (peak := float(alpha.max())) or not (box := subject_box(alpha / peak, Finish())):
        return np.zeros_like(alpha)
    unit = math.sqrt(box.area)
    floor = _floor(marked(alpha, peak / 2), box)
    above = (floor - np.arange(len(alpha))[:, None] - 0.5).astype(np.float32) / unit
    light = np.ones_like(alpha)
    for shade in SHADES:
        cast = (alpha * np.exp(-np.abs(above) / shade.height)).max(axis=0)
        # A fainter shadow is also shallower, which rounds its ends.
        depth = np.where(above > 0, shade.behind, shade.in_front) * (0.2 + 0.8 * np.sqrt(cast))
        spread = above / depth
        band = cast * np.exp(-np.minimum(spread**2 / 2, 20))  # denormal numbers are slow
        blurred = cv2.GaussianBlur(band, (0, 0), shade.blur * unit, sigmaY=shade.blur * unit / 2)
        light *= 1 - shade.opacity * blurred
    # A subject that runs off the bottom shows no floor. Fading keeps a clip's from flickering.
    floor_in_view = min(1.0, (len(alpha) - box.bottom) / (SHADOW_REACH * unit / 2))
    return np.maximum((1 - light) * floor_in_view - TAIL, 0)


def _floor(mask: Pixels, box: Box) -> Floats:
    """Return each column's row at which the subject would meet the floor.

    The floor goes through the lowest point. It is level, but where the subject's convex hull shows
    that it recedes.
    """
    inside = mask[box.slices]
    columns = np.flatnonzero(inside.any(axis=0))
    lowest = box.bottom - inside[::-1, columns].argmax(axis=0)
    # With two points above its ends, the hull's other corners are those of its lower side.
    points = np.c_[np.r_[columns, columns[[0, -1]]] + box.left, np.r_[lowest, -1, -1]]
    hull = cv2.convexHull(points.astype(np.int32)).reshape(-1, 2)
    x, y = np.unique(hull[hull[:, 1] >= 0], axis=0).T
    runs, rises = np.diff(x), np.diff(y)
    is_long = np.interp(runs / box.size[1], FLOOR_LENGTHS, (0, 1))
    is_shallow = np.interp(np.abs(rises / runs), FLOOR_SLOPES, (1, 0))
    rows = np.r_[0, np.cumsum(rises * is_long * is_shallow)]
    return np.interp(np.arange(mask.shape[1]), x, rows - rows.max() + y.max())
