"""Subjects on transparency: (H, W, 4) floats of premultiplied RGB, 0 to 255, and alpha, 0 to 1."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.support.arrays import Floats, Pixels, to_bytes
from .augmentation import blend
from .samples import Sample


def layer_of(sample: Sample) -> Floats:
    rgba = cv2.cvtColor(sample.photo, cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = 1
    alpha = cv2.merge([sample.mask] * 4)
    return np.asarray(cv2.multiply(rgba, alpha, scale=1 / 255, dtype=cv2.CV_32F), np.float32)


def over(top: Floats, bottom: Floats) -> Floats:
    return top + bottom * cv2.merge([1 - top[..., 3]] * 4)


def straight(layer: Floats) -> Sample:
    """Return the layer's own colours, and its alpha as a mask."""
    alpha = np.ascontiguousarray(layer[..., 3])
    colours = cv2.divide(layer, cv2.merge([alpha + 1e-6] * 4), dtype=cv2.CV_8U)
    return Sample(np.asarray(cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB), np.uint8), to_bytes(alpha))


def flattened(layer: Floats, behind: Pixels, random: Generator) -> Sample:
    """Lay it over a background. A camera mixes light, and an editor mixes encoded values."""
    photo, mask, _ = straight(layer)
    alpha = np.ascontiguousarray(layer[..., 3]).clip(0, 1)
    if random.random() < 0.5:
        return Sample(blend(photo, behind, alpha), mask)
    top, bottom = (cv2.multiply(one, one, dtype=cv2.CV_32F) for one in (photo, behind))
    light = cv2.blendLinear(top, bottom, alpha, 1 - alpha)
    return Sample(np.asarray(cv2.convertScaleAbs(cv2.sqrt(light)), np.uint8), mask)


def through_lens(layer: Floats, random: Generator) -> Floats:
    """Soften it as any lens does. Now and then, a part of it is out of focus or in motion."""
    layer = np.asarray(cv2.GaussianBlur(layer, (0, 0), random.uniform(0.25, 0.7)), np.float32)
    chance, size = random.random(), layer.shape[1::-1]
    if chance > 0.13:
        return layer
    reach = math.exp(random.uniform(0, 1.6)) * math.sqrt(math.prod(size)) / 400
    if chance < 0.1:
        blurred = cv2.GaussianBlur(layer, (0, 0), reach)
    else:
        side = 2 * math.ceil(reach) + 1
        start = random.integers(side, size=2) * random.permutation(2)
        ends = start.tolist(), (side - 1 - start).tolist()
        line = cv2.line(np.zeros((side, side), np.float32), *ends, (1,))
        blurred = cv2.filter2D(layer, -1, line / line.sum())
    share = cv2.resize(random.uniform(-1, 2, (2, 2)).astype(np.float32), size).clip(0, 1)
    return layer + cv2.merge([share] * 4) * (blurred - layer)
