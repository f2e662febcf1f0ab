"""Training objects put on other backgrounds, and backgrounds left empty.

They teach what stands out, whatever kind of thing it is, and that a blank wall holds nothing.
Their outlines are exact, which those of labelled photos are not.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ...data.scenes import generated_background
from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Pixels, to_bytes
from .augmentation import (
    background_patch,
    blend,
    reframe,
    relight,
    warp,
    with_noise,
    without_object,
)
from .hair import grow_hair
from .layers import flattened, layer_of, straight, through_lens
from .plants import flower, grow_twigs, plant
from .prints import printed_object
from .samples import Sample, Size
from .shapes import shape
from .strokes import Strokes, curves, log_uniform

EMPTY = 0.14
SUBJECTS = {
    "object": 0.5,
    "retextured": 0.1,
    "shape": 0.12,
    "print": 0.11,
    "plant": 0.11,
    "flower": 0.06,
}
HAIRY, LEAFY = 0.4, 0.06  # of the labelled objects and the shapes
FILL = (0.3, 1.45)  # the share of the frame that an object spans
CANDIDATES = 6  # photos in which a vivid background is sought
GRID = 64  # points along each side of a photo
SHARP = 30  # a Laplacian, in grey levels
MAX_PATCHINESS = 22  # grey levels; a patch whose parts differ more may hold a subject

type Another = Callable[[], Sample]
"""Returns a training photo, at random."""


def composite(
    sample: Sample, another: Another, size: Size, random: Generator, for_matting: bool = False
) -> Sample:
    """Return the sample's object, a generated one or none, on `another` photo's background.

    A scene `for_matting` is never empty, and is hairy more often.
    """
    other = another()
    if (random.random() < EMPTY and not for_matting) or not sample.mask.any():
        return Sample(_empty_background(other, size, random), np.zeros(size, np.uint8))
    layer = any_subject(sample, another, size, random, FILL, 2 * HAIRY if for_matting else HAIRY)
    background = _real_background if random.random() < 0.55 else _plain_background
    behind = background(other, size, random)
    if for_matting and random.random() < 0.2:  # its own subject gives the sharpest clutter
        behind = reframe(other, size, random).photo
    if random.random() < (0.4 if for_matting else 0.15):
        behind = _cluttered(behind, layer, random)
    if random.random() < 0.35:
        behind = _shadowed(behind, to_bytes(layer[..., 3]), random)
    photo, mask, _ = flattened(layer, behind, random)
    return Sample(with_noise(photo, random), mask)


def any_subject(
    sample: Sample,
    another: Another,
    size: Size,
    random: Generator,
    fill: tuple[float, float],
    hairy: float = 0.0,
) -> Floats:
    """Return a layer with the sample's object or a generated one."""
    kind = random.choice(list(SUBJECTS), p=list(SUBJECTS.values()))
    if kind == "print" or not sample.mask.any():
        return through_lens(printed_object(sample, size, random), random)
    if kind in ("plant", "flower"):
        return through_lens((plant if kind == "plant" else flower)(size, random), random)
    if kind == "shape":
        mask, light = shape(size, random)
        colour = np.full((*size, 3), random.integers(256, size=3), np.uint8)
        plainness = np.full(size, random.random() ** 2, np.float32)
        photo = blend(colour, _texture(sample, another, size, random), plainness)
        photo = (photo * light[..., None]).clip(0, 255).astype(np.uint8)
    else:
        photo, mask, _ = placed(sample, size, random, fill)
        photo = relight(photo, random, 3 if random.random() < 0.3 else 0.2)
    if kind == "retextured":
        photo = blend(_texture(sample, another, size, random), photo, _part(size, random))
    layer = layer_of(Sample(photo, mask))
    if (chance := random.random()) < hairy:
        grow_hair(layer, random)
    elif chance > 1 - LEAFY:
        grow_twigs(layer, random)
    return through_lens(layer, random)


def placed(
    sample: Sample, size: Size, random: Generator, fill: tuple[float, float], upright: bool = False
) -> Sample:
    """Return the object at any angle, spanning between the two shares of the frame in `fill`."""
    left, top, *box = cv2.boundingRect(sample.mask)
    frame = np.array(size[::-1])
    scale = min((frame / box).min() * random.uniform(*fill), 3)
    room = np.maximum(frame / scale - box, max(fill[1] - 0.85, 0) * np.array(box))
    centre = np.add((left, top), np.divide(box, 2)) + random.uniform(-0.4, 0.4, 2) * room
    turned = random.random() < 0.3 and not upright
    turn = random.uniform(-180, 180) if turned else random.normal(0, 6)
    moved = warp(_clean(sample), size, centre, scale, turn, random, border=cv2.BORDER_CONSTANT)
    gain = max(1.5 * scale, 1.5)  # undoes the smoothing, and the blur of enlarging
    sharp = cv2.addWeighted(moved.mask, gain, moved.mask, 0, -127.5 * (gain - 1))
    return Sample(moved.photo, np.asarray(sharp, np.uint8))


def _clean(sample: Sample) -> Sample:
    """Smooth a mask's stairs, and paint over its rim, which shows the old background."""
    mask = cv2.GaussianBlur(sample.mask, (0, 0), 0.9)
    core = cv2.erode((mask > 127).view(np.uint8), np.ones((5, 5), np.uint8))
    rgba = cv2.cvtColor(sample.photo, cv2.COLOR_RGB2RGBA)
    near = cv2.boxFilter(cv2.copyTo(rgba, core), cv2.CV_32F, (9, 9))
    weights = cv2.extractChannel(near, 3)
    colours = cv2.divide(near, cv2.merge([weights + 1e-3] * 4), scale=255, dtype=cv2.CV_8U)
    rim = ((weights > 0) & (core == 0)).view(np.uint8)
    photo = cv2.cvtColor(cv2.copyTo(colours, rim, rgba), cv2.COLOR_RGBA2RGB)
    return Sample(np.asarray(photo, np.uint8), np.asarray(mask, np.uint8))


def _part(size: Size, random: Generator) -> Floats:
    """Return 1 everywhere, or on one side of a curve. Two unlike parts are still one object."""
    field = random.normal(random.choice([0, 0, 9]), 1, (2, 3)).astype(np.float32)
    return np.asarray((100 * resize(field, size)).clip(0, 1), np.float32)


def _texture(sample: Sample, another: Another, size: Size, random: Generator) -> Pixels:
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
    """Return a photo without its subject, in focus or a little out of it."""
    scale = max(np.divide(size, other.size)) * random.uniform(0.9, 1.7)
    # Its edges and corners hold the least of the painted-out subject.
    view_sides = 0.8 * np.array(size[::-1]) / scale
    centre = view_sides / 2 + random.beta(0.3, 0.3, 2) * (other.size[::-1] - view_sides)
    view = warp(Sample(without_object(other), other.mask), size, centre, scale, 0, random).photo
    if random.random() < 0.4:
        view = np.asarray(cv2.GaussianBlur(view, (0, 0), log_uniform(random, 0.6, 3)), np.uint8)
    return relight(view, random)


def _plain_background(other: Sample, size: Size, random: Generator) -> Pixels:
    """Return a studio's paper, a generated background, or a background far out of focus."""
    kind = random.random()
    if kind < 0.4:
        shade = random.choice([255, 255, 240, 0, random.uniform(0, 255)])
        if random.random() < 0.3:  # a green screen, or coloured paper
            shade = random.choice([(30, 190, 60), *random.uniform(0, 255, (2, 3))])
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


def _cluttered(behind: Pixels, subject: Floats, random: Generator) -> Pixels:
    """Add poles, rails and strokes like lettering, some of them in the subject's own colour."""
    height, width, _ = behind.shape
    count, side = int(random.integers(3, 25)), min(height, width)
    roots = random.uniform(-0.1, 1, count) * width + 1j * height * random.uniform(-0.1, 1, count)
    headings = np.exp(1j * random.choice([0, np.pi / 2, *random.uniform(0, np.pi, 2)], count))
    lengths = side * log_uniform(random, 0.15, 1.5) * random.uniform(0.5, 1, count)
    paths = curves(roots, headings, lengths, float(random.random() < 1 / 3), random)
    widths = side * log_uniform(random, 0.005, 0.05) * random.uniform(0.4, 1.2, (count, 1))
    *sums, alpha = cv2.mean(subject)
    colours = [np.divide(sums, alpha + 1e-6), np.full(3, random.uniform(10, 245))]
    layer = layer_of(Sample(behind, np.full((height, width), 255, np.uint8)))
    Strokes(paths, widths, random.choice(colours), shading=random.uniform(0, 0.2)).draw(layer)
    return straight(layer).photo


def _shadowed(behind: Pixels, mask: Pixels, random: Generator) -> Pixels:
    small = cv2.resize(mask, None, fx=1 / 4, fy=1 / 4)
    shift = np.column_stack([np.eye(2), random.uniform((-0.05, 0), 0.05, 2) * len(small)])
    shadow = cv2.warpAffine(small, shift, small.shape[::-1])
    shadow = cv2.GaussianBlur(shadow, (0, 0), random.uniform(0.5, 3))
    darkness = resize(shadow * np.float32(random.uniform(0.15, 0.9) / 255), (*mask.shape[:2],))
    return blend(np.zeros_like(behind), behind, darkness)
