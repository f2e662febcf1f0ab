"""Pixels scaled and placed on a canvas, as a layout says."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..support.arrays import Pixels
from .layout import Layout
from .subject import nonzero_box


def placed(pixels: Pixels, layout: Layout, fill: int | None = 0) -> Pixels:
    """Return the canvas with the source's grey, RGB or RGBA `pixels` on it.

    The rest has the level `fill` in every channel, or with None, repeats the nearest pixel.
    """
    target, (height, width) = layout.target, layout.size
    if pixels.shape[:2] != target.size:
        resample = _resampled_with_alpha if pixels.shape[2:] == (4,) else _resampled
        pixels = resample(pixels, target.size)
    shown = target.widened(0, layout.size)
    pixels = pixels[shown.within(target).slices]
    if shown.size == layout.size:
        return pixels
    padding = shown.top, height - shown.bottom, shown.left, width - shown.right
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return np.asarray(cv2.copyMakeBorder(pixels, *padding, border, value=[fill or 0] * 4), np.uint8)


def laid_over(layer: Pixels, background: Pixels) -> Pixels:
    """Paint an RGBA layer over an RGB background of its size, in place, and return that."""
    if box := nonzero_box(np.asarray(cv2.extractChannel(layer, 3), np.uint8)):
        part = box.slices
        top, picture = Image.fromarray(layer[part]), Image.fromarray(background[part])
        picture.paste(top, mask=top)
        background[part] = np.asarray(picture)
    return background


def _resampled(values: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Average where it shrinks. Cubic interpolation keeps an enlarged subject crisp."""
    shrinks = size[0] * size[1] < values.shape[0] * values.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return cv2.resize(values, size[::-1], interpolation=method)


def _resampled_with_alpha(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Weigh colours by alpha, so that those of clear pixels do not bleed into the outline.

    16 bits keep a faint strand's colour. Half of their range is left for the cubic's overshoot.
    """
    weights = cv2.cvtColor(cv2.extractChannel(pixels, 3), cv2.COLOR_GRAY2RGBA)
    premultiplied = _resampled(cv2.multiply(pixels, weights, scale=0.5, dtype=cv2.CV_16U), size)
    weight = cv2.extractChannel(premultiplied, 3)
    alpha = cv2.convertScaleAbs(weight, alpha=2 / 255)
    weight *= alpha > 0  # OpenCV's division by zero gives zero, which erases hidden colours
    result = cv2.divide(premultiplied, cv2.merge([weight] * 4), scale=255, dtype=cv2.CV_8U)
    return np.asarray(cv2.insertChannel(alpha, result, 3), np.uint8)
