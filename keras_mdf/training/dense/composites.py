"""Training objects put on other backgrounds, and backgrounds left empty.

They teach what stands out, whatever kind of thing it is, and that a blank wall holds nothing.
Their outlines are exact, which those of labelled photos are not.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ...data.scenes import generated_background
from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Pixels
from .augmentation import background_patch, blend, reframe, relight, warp, without_object
from .samples import Sample, Size
from .shapes import shape

EMPTY = 0.16
GENERATED_SHAPES, RETEXTURED = 0.27, 0.18  # of the rest
CANDIDATES = 12  # photos in which a vivid background is sought
GRID = 64  # points along each side of a photo
SHARP = 30  # a Laplacian, in grey levels
MAX_PATCHINESS = 22  # grey levels; a patch whose parts differ more may hold a subject


def composite(
    sample: Sample,
    another: Callable[[], Sample],
    size: Size,
    random: Generator,
    max_scale: float = math.inf,
) -> Sample:
    """Return the sample's object, a generated one or none, on `another` photo's background."""
    other = another()
    if random.random() < EMPTY or not sample.mask.any():
        return Sample(_empty_background(other, size, random), np.zeros(size, np.uint8))
    kind, real_background = random.random(), False
    if kind < GENERATED_SHAPES:
        mask, light = shape(size, random)
        colour = np.full((*size, 3), random.integers(256, size=3), np.uint8)
        plainness = np.full(size, random.random() ** 2, np.float32)
        photo = blend(colour, _texture(sample, another, size, random), plainness)
        photo = (photo * light[..., None]).clip(0, 255).astype(np.uint8)
    elif kind < GENERATED_SHAPES + RETEXTURED:
        mask = _placed(sample, size, random, max_scale).mask
        photo = _texture(sample, another, size, random)
    else:
        photo, mask, _ = _placed(sample, size, random, max_scale)
        photo = relight(photo, random, 3 if random.random() < 0.3 else 0.2)
        real_background = random.random() < 0.4
    behind = (_real_background if real_background else _plain_background)(other, size, random)
    alpha = cv2.GaussianBlur(mask, (0, 0), random.uniform(0.3, 1.1)) * np.float32(1 / 255)
    if random.random() < 0.35:
        behind = _shadowed(behind, mask, random)
    return Sample(blend(photo, behind, alpha), mask)


def _placed(sample: Sample, size: Size, random: Generator, max_scale: float) -> Sample:
    """Return the object at any size from small to more than the frame holds, and any angle."""
    core = cv2.erode(sample.mask, np.ones((2, 2), np.uint8))  # its rim shows the old background
    left, top, *box = cv2.boundingRect(sample.mask)
    frame = np.array(size[::-1])
    scale = min((frame / box).min() * random.uniform(0.3, 1.45), 4, 1.5 * max_scale)
    room = np.maximum(frame / scale - box, 0.6 * np.array(box))
    centre = np.add((left, top), np.divide(box, 2)) + random.uniform(-0.4, 0.4, 2) * room
    turn = random.uniform(-180, 180) if random.random() < 0.4 else random.normal(0, 6)
    cut = Sample(sample.photo, np.asarray(core, np.uint8))
    moved = warp(cut, size, centre, scale, turn, random, border=cv2.BORDER_CONSTANT)
    sharp = cv2.addWeighted(moved.mask, max(scale, 1), moved.mask, 0, -127.5 * max(scale - 1, 0))
    return Sample(moved.photo, np.asarray(sharp, np.uint8))


def _texture(
    sample: Sample, another: Callable[[], Sample], size: Size, random: Generator
) -> Pixels:
    """Return a close view of the middle of a photo's object, or of something vivid that is not one.

    DUTS-TR labels insects and not the flowers under them, so petals would never be salient.
    """
    if random.random() < 0.6:
        samples = [another() for _ in range(CANDIDATES)]
        sample, vivid = max(
            ((one, _vividness(one)) for one in samples), key=lambda pair: pair[1].max()
        )
        centre = np.multiply(cv2.minMaxLoc(vivid)[3], sample.size[::-1]) / GRID
    else:
        left, top, *box = cv2.boundingRect(sample.mask)
        centre = np.add((left, top), np.divide(box, 2))
    scale = max(size) / max(sample.size) * random.uniform(1.5, 5)
    view = warp(sample, size, centre, scale, random.uniform(0, 360), random).photo
    return relight(view, random, 3 if random.random() < 0.5 else 0.2)


def _vividness(sample: Sample) -> Floats:
    """Return how colourful and how sharp the background is around each point of a coarse grid."""
    photo, mask = (cv2.resize(image, (GRID, GRID)) for image in (sample.photo, sample.mask))
    chroma = np.ptp(photo, axis=2) * (mask == 0)
    sharpness = np.abs(cv2.Laplacian(photo[..., 1], cv2.CV_32F)).clip(0, SHARP)
    return np.asarray(
        cv2.blur(np.square(chroma, dtype="f4") * sharpness, (GRID // 3,) * 2), np.float32
    )


def _real_background(other: Sample, size: Size, random: Generator) -> Pixels:
    return reframe(Sample(without_object(other), np.zeros_like(other.mask)), size, random).photo


def _plain_background(other: Sample, size: Size, random: Generator) -> Pixels:
    """Return a studio's paper, a generated background, or a background far out of focus."""
    kind = random.random()
    if kind < 0.35:
        shade = random.choice([255, 255, 240, 0, random.uniform(0, 255)])
        corners = shade + random.normal(0, 10, (2, 2, 1)) * random.integers(2) + np.zeros(3)
        return resize(corners.clip(0, 255).astype(np.uint8), size)
    if kind < 0.6:
        return resize(generated_background(random, size[0] // 2, size[1] // 2), size)
    shrink = random.uniform(4, 20)
    small = _real_background(other, (int(size[0] / shrink) + 2, int(size[1] / shrink) + 2), random)
    blurred = relight(np.asarray(cv2.blur(small, (3, 3)), np.uint8), random, 1)
    exposure = random.uniform(0.05, 0.5) if random.random() < 0.25 else 1
    return resize((blurred * exposure).astype(np.uint8), size)


def _empty_background(other: Sample, size: Size, random: Generator) -> Pixels:
    kind = random.random()
    patch = background_patch(other.photo, other.mask, random) if kind < 0.45 else None
    if patch is not None and resize(patch, (4, 4)).std(axis=(0, 1)).max() < MAX_PATCHINESS:
        return resize(patch, size)
    return (
        generated_background(random, *size)
        if kind < 0.75
        else _plain_background(other, size, random)
    )


def _shadowed(behind: Pixels, mask: Pixels, random: Generator) -> Pixels:
    small = cv2.resize(mask, None, fx=1 / 4, fy=1 / 4)
    shift = np.column_stack([np.eye(2), random.uniform((-0.05, 0), 0.05, 2) * len(small)])
    shadow = cv2.warpAffine(small, shift, small.shape[::-1])
    shadow = cv2.GaussianBlur(shadow, (0, 0), random.uniform(0.5, 3))
    darkness = resize(shadow * np.float32(random.uniform(0.15, 0.6) / 255), (*mask.shape[:2],))
    return blend(np.zeros_like(behind), behind, darkness)
