"""The salient object on transparency or on a new background, without a halo of the old one."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..support.arrays import Floats, Integers, Pixels
from .photos import Photo
from .subject import Box

FIELD_SIDE = 400  # colours near the outline are sampled at this size or under
SAMPLE_WEIGHTS = np.linspace(0, 1, 256, dtype=np.float32) ** 16  # by alpha; pure pixels count
SAMPLE_WEIGHTS[:64] = 0  # denormal numbers are slow
COARSER_WEIGHT = 0.02  # of the next coarser level, which fills in where there are few samples
COLOUR_NOISE = 24  # grey levels; F and B that are closer than this say little about alpha
OFF_LINE_WEIGHT, TEXTURE_WEIGHT = 8, 30  # of two terms of the colour model's uncertainty
EDGE_PIXELS_AT_ONCE = 30_000  # cv2.remap takes 32,766 at most
UNKNOWN = np.array([128, 128, 128, 3 * 255**2], np.float32)  # any colour: grey, varying widely
NEIGHBOURS = np.ones((3, 3), np.uint8)


class LocalColour(NamedTuple):
    """The colour of the foreground F, or of the background B, near each of N pixels."""

    colour: Floats
    """(3, N): its mean."""
    variance: Floats
    """(N,): summed over the channels."""


def cut_out(
    photo: Photo,
    alpha: Pixels,
    background: Pixels | None = None,
    box: Box | None = None,
    refine: bool = True,
) -> Pixels:
    """Return RGBA, or paint the object over the RGB `background`, in place, and return that.

    Opaque pixels are the photo's own, and hidden ones are erased. A pixel on the outline mixes the
    object with its background, I = a F + (1 - a) B, and gets an estimate of F.

    Args:
        photo: (H, W) pixels.
        alpha: (H, W), 0 to 255.
        background: The new background, at the size of the box.
        box: The part to return. The pixels around it are used to estimate B.
        refine: Whether a pixel's colour may also correct its alpha.
    """
    box = box or Box(0, 0, *photo.size[::-1])
    step = math.ceil(max(photo.size) / FIELD_SIDE)
    fields = _colour_fields(photo, alpha, step)
    solid = (cv2.erode(alpha, NEIGHBOURS) if refine else alpha)[box.slices] == 255
    photo, alpha = photo.part(*box.slices), alpha[box.slices]
    shown = alpha > 0
    if background is None:
        result = np.asarray(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2RGBA), np.uint8)
        result.view(np.uint32)[..., 0] *= shown
    else:
        result = np.asarray(cv2.copyTo(photo.pixels, solid.view(np.uint8), background), np.uint8)
    # Where the photo was cut out already, it has no background left to remove.
    was_opaque = None if photo.alpha is None else cv2.erode(photo.alpha, NEIGHBOURS) == 255
    edge = np.flatnonzero(shown ^ solid)
    for start in range(0, len(edge), EDGE_PIXELS_AT_ONCE):
        y, x = np.divmod(edge[start : start + EDGE_PIXELS_AT_ONCE], photo.size[1])
        mixed, given = photo.pixels[y, x].T.astype(np.float32, "C"), alpha[y, x] / np.float32(255)
        inside, outside = (_local_colour(f, y + box.top, x + box.left, 2 * step) for f in fields)
        opacity = np.rint(255 * _refined(mixed, given, inside, outside)) / 255 if refine else given
        colours = foreground(mixed, opacity, inside.colour, outside.colour)
        if was_opaque is not None:
            opacity = np.where(was_opaque[y, x], opacity, given)
            colours = np.where(was_opaque[y, x], colours, mixed)
        if background is None:
            painted = np.vstack([colours * (opacity > 0), 255 * opacity])
        else:
            painted = opacity * colours + (1 - opacity) * result[y, x].T
        result[y, x] = np.rint(painted).astype(np.uint8).T
    return result


def _refined(mixed: Floats, alpha: Floats, inside: LocalColour, outside: LocalColour) -> Floats:
    """Move `alpha` toward the pixel's projection on the colour line from B to F.

    It moves most where the background is plain and unlike the object, which is where halos show.
    """
    line, offset = inside.colour - outside.colour, mixed - outside.colour
    contrast = (line**2).sum(axis=0)
    projection = ((offset * line).sum(axis=0) / (contrast + 1)).clip(0, 1)
    off_line = ((offset - projection * line) ** 2).sum(axis=0)
    uncertainty = OFF_LINE_WEIGHT * off_line + TEXTURE_WEIGHT * outside.variance + inside.variance
    return alpha + (projection - alpha) * contrast / (contrast + uncertainty + COLOUR_NOISE**2)


def foreground(mixed: Any, alpha: Any, inside: Any, outside: Any, xp: Any = np) -> Any:
    """Return F (Forte and Pitié, Approximate fast foreground colour estimation, 2021)."""
    unexplained = mixed - alpha * inside - (1 - alpha) * outside
    return xp.clip(inside + alpha * unexplained, 0.0, 255.0)


def _colour_fields(photo: Photo, alpha: Pixels, step: int) -> list[Floats]:
    """Return the object's and the background's mean (R, G, B, R² + G² + B²), at half size."""
    small = np.ascontiguousarray(alpha[::step, ::step])
    colours = np.moveaxis(photo.pixels[::step, ::step], -1, 0).astype(np.float32, "C")
    moments = cv2.merge([*colours, (colours**2).sum(axis=0)])
    seen = 1 if photo.alpha is None else SAMPLE_WEIGHTS[photo.alpha[::step, ::step]]
    fields = []
    for side in (small, ~small):
        # Pixels beside the outline may be mixed, so they count only where there are no others.
        interior = cv2.LUT(cv2.erode(side, NEIGHBOURS), SAMPLE_WEIGHTS)
        weights = (interior + 1e-6 * cv2.LUT(side, SAMPLE_WEIGHTS)) * seen
        fields.append(_push_pull(moments * cv2.merge([weights] * 4), weights))
    return fields


def _push_pull(sums: Floats, weights: Floats) -> Floats:
    """Return weighted means at half the size. Gaps are filled from ever coarser levels."""
    sums, weights = (np.asarray(cv2.pyrDown(array), np.float32) for array in (sums, weights))
    if weights.size == 1:
        return (sums + UNKNOWN * 1e-12) / (weights + 1e-12)
    wider = cv2.resize(_push_pull(sums, weights), weights.shape[::-1])
    return (sums + COARSER_WEIGHT * wider) / cv2.merge([weights + COARSER_WEIGHT] * 4)


def _local_colour(field: Floats, y: Integers, x: Integers, spacing: int) -> LocalColour:
    places = [(axis[None] / spacing).astype(np.float32) for axis in (x, y)]
    found = cv2.remap(field, places[0], places[1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    moments = np.ascontiguousarray(found[0].T)
    return LocalColour(moments[:3], np.maximum(moments[3] - (moments[:3] ** 2).sum(axis=0), 0))
