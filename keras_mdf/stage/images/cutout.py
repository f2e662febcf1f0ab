"""The salient object on transparency or on a new ground, without a halo of its old background."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..support.arrays import Floats, Integers, Pixels
from .photos import Photo
from .subject import Box

FIELD_SIDE = 400  # colours near the outline are sampled at this size or under
PURITY = np.linspace(0, 1, 256, dtype=np.float32) ** 16  # how much a sample of each alpha counts
PURITY[:64] = 0  # numbers that small are slow
DOUBT = 0.02  # the share of samples nearby that counts for as much as all those farther off
COLOUR_NOISE = 24  # two colours that are closer say little about how they are mixed
OFF_LINE_WEIGHT, TEXTURE_WEIGHT = 8, 30  # how much each tells against trusting a pixel's colour
EDGE_PIXELS_AT_ONCE = 30_000  # cv2.remap takes 32,766 at most
UNKNOWN = np.array([128, 128, 128, 3 * 255**2], np.float32)  # any colour: grey, varying widely
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Nearby(NamedTuple):
    """The object, or the background, near each of N pixels."""

    colour: Floats
    """(3, N): its mean."""
    variance: Floats
    """(N,): summed over the channels."""


def cut_out(
    photo: Photo,
    alpha: Pixels,
    ground: Pixels | None = None,
    box: Box | None = None,
    matte: bool = True,
) -> Pixels:
    """Return RGBA, or paint the object over the RGB `ground`, in place, and return that.

    Opaque pixels are the photo's own, and hidden ones are erased. A pixel on the outline mixes the
    object with its background, I = a F + (1 - a) B, and gets an estimate of F.

    Args:
        photo: (H, W) pixels.
        alpha: (H, W), 0 to 255.
        ground: The new background, at the size of the box.
        box: The part to return. What lies around it shows what the old background was.
        matte: Whether a pixel's colour may also correct its a.
    """
    box = box or Box(0, 0, *photo.size[::-1])
    step = math.ceil(max(photo.size) / FIELD_SIDE)
    fields = _fields(photo, alpha, step)
    solid = (cv2.erode(alpha, NEIGHBOURS) if matte else alpha)[box.slices] == 255
    photo, alpha = photo.part(*box.slices), alpha[box.slices]
    shown = alpha > 0
    if ground is None:
        result = np.asarray(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2RGBA), np.uint8)
        result.view(np.uint32)[..., 0] *= shown
    else:
        result = np.asarray(cv2.copyTo(photo.pixels, solid.view(np.uint8), ground), np.uint8)
    # Where the photo was cut out already, it has no background left to remove.
    uncut = None if photo.alpha is None else cv2.erode(photo.alpha, NEIGHBOURS) == 255
    edge = np.flatnonzero(shown ^ solid)
    for start in range(0, len(edge), EDGE_PIXELS_AT_ONCE):
        y, x = np.divmod(edge[start : start + EDGE_PIXELS_AT_ONCE], photo.size[1])
        mixed, given = photo.pixels[y, x].T.astype(np.float32, "C"), alpha[y, x] / np.float32(255)
        inside, outside = (_nearby(f, y + box.top, x + box.left, 2 * step) for f in fields)
        cover = np.rint(255 * _matted(mixed, given, inside, outside)) / 255 if matte else given
        colours = _unmixed(mixed, cover, inside, outside)
        if uncut is not None:
            cover = np.where(uncut[y, x], cover, given)
            colours = np.where(uncut[y, x], colours, mixed)
        if ground is None:
            painted = np.vstack([colours * (cover > 0), 255 * cover])
        else:
            painted = cover * colours + (1 - cover) * result[y, x].T
        result[y, x] = np.rint(painted).astype(np.uint8).T
    return result


def _matted(mixed: Floats, cover: Floats, inside: Nearby, outside: Nearby) -> Floats:
    """Move `cover` toward the pixel's place on the line from B to F, as far as that is sure.

    It is sure where the background is plain and unlike the object, which is where halos show.
    """
    apart, lift = inside.colour - outside.colour, mixed - outside.colour
    contrast = (apart**2).sum(axis=0)
    place = ((lift * apart).sum(axis=0) / (contrast + 1)).clip(0, 1)
    off_line = ((lift - place * apart) ** 2).sum(axis=0)
    doubt = OFF_LINE_WEIGHT * off_line + TEXTURE_WEIGHT * outside.variance + inside.variance
    return cover + (place - cover) * contrast / (contrast + doubt + COLOUR_NOISE**2)


def _unmixed(mixed: Floats, cover: Floats, inside: Nearby, outside: Nearby) -> Floats:
    """Return F (Forte and Pitié, Approximate fast foreground colour estimation, 2021)."""
    unexplained = mixed - cover * inside.colour - (1 - cover) * outside.colour
    return (inside.colour + cover * unexplained).clip(0, 255)


def _fields(photo: Photo, alpha: Pixels, step: int) -> list[Floats]:
    """Return the object's and the background's mean (R, G, B, R² + G² + B²), every 2 steps."""
    cover = np.ascontiguousarray(alpha[::step, ::step])
    colours = np.moveaxis(photo.pixels[::step, ::step], -1, 0).astype(np.float32, "C")
    moments = cv2.merge([*colours, (colours**2).sum(axis=0)])
    seen = 1 if photo.alpha is None else PURITY[photo.alpha[::step, ::step]]
    fields = []
    for side in (cover, ~cover):
        # Samples beside the outline may hold the other's colour, so they are only a last resort.
        deep, shallow = cv2.LUT(cv2.erode(side, NEIGHBOURS), PURITY), cv2.LUT(side, PURITY)
        weights = (deep + 1e-6 * shallow) * seen
        fields.append(_spread(moments * cv2.merge([weights] * 4), weights))
    return fields


def _spread(sums: Floats, weights: Floats) -> Floats:
    """Return weighted means at half the size. Gaps are filled from ever coarser levels."""
    sums, weights = (np.asarray(cv2.pyrDown(array), np.float32) for array in (sums, weights))
    if weights.size == 1:
        return (sums + UNKNOWN * 1e-12) / (weights + 1e-12)
    wider = cv2.resize(_spread(sums, weights), weights.shape[::-1])
    return (sums + DOUBT * wider) / cv2.merge([weights + DOUBT] * 4)


def _nearby(field: Floats, y: Integers, x: Integers, spacing: int) -> Nearby:
    places = [(axis[None] / spacing).astype(np.float32) for axis in (x, y)]
    found = cv2.remap(field, places[0], places[1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    moments = np.ascontiguousarray(found[0].T)
    return Nearby(moments[:3], np.maximum(moments[3] - (moments[:3] ** 2).sum(axis=0), 0))
