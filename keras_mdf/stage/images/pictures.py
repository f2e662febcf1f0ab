"""A photo and its map, made into the pixels of a finished picture."""

import cv2
import numpy as np
from PIL import Image

from ..support.arrays import Floats, Pixels, to_bytes
from .backgrounds import background
from .canvas import laid_over, placed
from .cutout import cut_out
from .finish import Finish
from .layout import Layout, lay_out, subject_extent
from .photos import Photo
from .shadow import add_shadow
from .solid import solid_alpha
from .subject import marked, nonzero_box

OVERLAY_TINT = (255, 40, 40)
FILTER_REACH = 2  # pixels on each side that cubic interpolation reads
SURROUND = 0.01  # of the photo's side: the border around a crop that samples the old background


def finished_pixels(
    photo: Photo, saliency: Floats, finish: Finish, layout: Layout | None = None
) -> Pixels:
    """Return grey (h, w) for a map or a mask, RGBA for a transparent cut-out, and else RGB.

    Args:
        photo: The colours that come back are in its profile.
        saliency: Its (H, W) map.
        finish: A cut-out for a type of file that has no alpha is put on white.
        layout: A clip's, in place of the one that `finish` would choose for this map.
    """
    photo, is_still = photo.as_displayed(), layout is None
    if layout is None:
        subjects = [subject_extent(saliency, finish)] if finish.crop else []
        layout = lay_out(subjects, photo.size, finish)
    box = layout.source
    if finish.format == "map":
        return placed(to_bytes(saliency[box.slices]), layout)
    # Only the box is worked on, with as much around it as can affect it.
    wide = box.widened(abs(finish.grow) + round(SURROUND * max(photo.size)) + 8, photo.size)
    around = photo.part(*wide.slices)
    alpha = _alpha(saliency[wide.slices], around.alpha, finish)
    shown = alpha[box.within(wide).slices]
    if finish.format == "mask":
        return (placed(shown, layout) > 127) * np.uint8(255)
    if finish.format == "overlay":
        return placed(_overlay(photo.part(*box.slices), shown), layout, fill=255)

    behind = background(photo, shown, finish, layout)
    refine = not (finish.matte or finish.hard_edged or finish.grow)
    if behind is not None and not (finish.size or finish.shadow):  # painted with no layer between
        part = layout.target.slices
        behind[part] = cut_out(around, alpha, behind[part], box.within(wide), refine)
        return behind
    # Clear pixels need no resampling. In a clip, rounding each frame's own box would make it shake.
    if finish.size and is_still and (visible := nonzero_box(shown)):
        layout = layout.narrowed(visible.widened(FILTER_REACH, box.size))
    layer = placed(cut_out(around, alpha, None, layout.source.within(wide), refine), layout)
    if finish.shadow:
        add_shadow(layer)
    return layer if behind is None else laid_over(layer, behind)


def _alpha(saliency: Floats, own_alpha: Pixels | None, finish: Finish) -> Pixels:
    """Return how much of each pixel is subject, 0 to 255."""
    own_alpha = own_alpha if finish.format == "cutout" else None
    if own_alpha is not None:
        # The photo's own alpha is divided out first, or thresholding would lose translucency.
        saliency = np.minimum(saliency * np.float32(255) / np.maximum(own_alpha, 1), 1)
    if finish.hard_edged:
        alpha = marked(saliency, finish.cut) * np.uint8(255)
    else:
        as_it_is = finish.matte or finish.format != "cutout"
        alpha = to_bytes(saliency) if as_it_is else solid_alpha(saliency)
    if finish.grow:
        alpha = _grown(alpha, finish.grow, soft=not finish.hard_edged)
    if own_alpha is not None:
        alpha = np.asarray(cv2.multiply(alpha, own_alpha, scale=1 / 255), np.uint8)
    return alpha


def _grown(alpha: Pixels, pixels: int, soft: bool) -> Pixels:
    """Move the outline by a Euclidean distance. Unlike dilation, it costs the same for any."""
    if pixels < 0:
        return ~_grown(~alpha, -pixels, soft)
    outside = (alpha < 128).view(np.uint8)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    if not soft:
        return (distance <= pixels) * np.uint8(255)
    return np.maximum(alpha, to_bytes(((pixels + 1.5 - distance) / 2).clip(0, 1)))


def _overlay(photo: Photo, alpha: Pixels) -> Pixels:
    picture = Image.fromarray(photo.visible())
    picture.paste(OVERLAY_TINT, mask=Image.fromarray(cv2.convertScaleAbs(alpha, alpha=128 / 255)))
    return np.asarray(picture)
