"""A training photo framed, lit and blurred in another way each time that it is seen."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Pixels
from .samples import Sample, Size

CLOSE_UPS, WIDE_VIEWS = 0.22, 0.3  # the rest keep about the photo's own framing
MIN_PATCH = 40  # pixels a side
GRAIN = 100  # the side of the patch of noise that is tiled
GREY = np.tile([0.299, 0.587, 0.114], (3, 1))


def reframe(
    sample: Sample,
    size: Size,
    random: Generator,
    thin: bool = False,
    max_scale: float = math.inf,
    fill: float | None = None,
) -> Sample:
    """Return the sample at `size`, zoomed in or out, turned a little and perhaps mirrored.

    Its proportions are kept, since a model trained on squashed close-ups also marks things beside
    a small subject. `thin` objects are zoomed only a little, and may be turned upside down.
    With `fill`, the object spans that share of the frame.
    """
    frame, whole = np.array(size[::-1]), np.array(sample.size[::-1])
    scale, centre = math.sqrt(frame.prod() / whole.prod()), whole / 2
    left, top, *box = cv2.boundingRect(sample.mask)
    kind = 0.5 if thin else random.random()
    if (fill or kind < CLOSE_UPS) and min(box):
        wanted = (frame / box).min() * (fill or random.uniform(0.65, 1.6))
        scale = np.clip(wanted, 0.85 * scale if fill else scale, 4 * scale)
        centre = np.add((left, top), np.divide(box, 2))
    elif kind > 1 - WIDE_VIEWS:
        scale *= random.uniform(0.4, 0.92)
    else:
        scale *= random.uniform(0.94, 1.18)
    scale = min(scale, max_scale)

    # The view lies within the photo or, in a wide view, the photo within the view.
    view = frame / scale
    slack = np.abs(whole - view) / 2
    centre = centre + random.uniform(-1, 1, 2) * np.where(view > whole, slack, 0.1 * view)
    centre = centre.clip(whole / 2 - slack, whole / 2 + slack)
    turn = random.normal(0, 9) * (random.random() < 0.35)
    if thin:
        turn += 180 * random.integers(2)
    return warp(sample, size, centre, scale, turn, random, surround=(view > 1.15 * whole).any())


def warp(
    sample: Sample,
    size: Size,
    centre: Floats,
    scale: float,
    degrees: float,
    random: Generator,
    surround: bool = False,
    border: int = cv2.BORDER_REFLECT,
) -> Sample:
    """Put the point `centre`, (x, y), in the middle of a frame of `size`, mirrored at random.

    With `surround`, what lies beyond the photo is its background alone, mirrored.
    """
    behind = without_object(sample) if surround else None
    if scale < 0.75:  # warping alone would alias
        height, width = (max(1, round(side * scale)) for side in sample.size)
        sample, centre, scale = sample.resized((height, width)), centre * scale, 1.0
    stretch = math.exp(random.uniform(-0.08, 0.08))
    linear = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2]
    linear = linear * [stretch * random.choice([-1, 1]), 1 / stretch]
    matrix = np.column_stack([linear, np.array(size[::-1]) / 2 - linear @ centre])

    def moved(image: Pixels, mode: int, onto: Pixels | None = None) -> Pixels:
        return np.asarray(
            cv2.warpAffine(image, matrix, size[::-1], onto, borderMode=mode), np.uint8
        )

    if behind is not None:
        around = moved(resize(behind, sample.size), border)
        photo = moved(sample.photo, cv2.BORDER_TRANSPARENT, around)
        border = cv2.BORDER_CONSTANT
    else:
        photo = moved(sample.photo, cv2.BORDER_REFLECT)
    void = None if sample.void is None else moved(sample.void, border)
    return Sample(photo, moved(sample.mask, border), void)


def without_object(sample: Sample) -> Pixels:
    """Return the photo with its object painted out in the colours around it."""
    small = [side // 8 + 1 for side in sample.size[::-1]]
    hole = cv2.dilate(cv2.resize(sample.mask, small), np.ones((5, 5), np.uint8)) > 0
    colours = cv2.resize(sample.photo, small).astype(np.float32)
    known = np.float32(1.0001) - hole[..., None].repeat(3, axis=2)
    fill = colours.mean(axis=(0, 1))
    for side, prior in ((31, 1e-3), (7, 0.05)):  # nearer colours win wherever there are some
        total, weight = (cv2.blur(part, (side, side)) for part in (colours * known, known))
        fill = (total + prior * fill) / (weight + prior)
    alpha = resize(cv2.blur(hole.astype(np.float32), (3, 3)), sample.size)
    return blend(resize(fill.astype(np.uint8), sample.size), sample.photo, alpha)


def blend(top: Pixels, bottom: Pixels, alpha: Floats) -> Pixels:
    return np.asarray(cv2.blendLinear(top, bottom, alpha, 1 - alpha), np.uint8)


def relight(photo: Pixels, random: Generator, hue_radians: float = 0.2) -> Pixels:
    """Change the hue, saturation, contrast and brightness."""
    axis = np.full(3, random.uniform(-1, 1) * hue_radians / math.sqrt(3))
    saturation = random.uniform(0.6, 1.5) * (random.random() > 0.06)
    contrast = math.exp(random.uniform(-0.3, 0.25))
    colours = contrast * (GREY + saturation * (np.eye(3) - GREY)) @ cv2.Rodrigues(axis)[0]
    offset = np.full(3, 110 * (1 - contrast) + random.uniform(-22, 22))
    return np.asarray(cv2.transform(photo, np.column_stack([colours, offset])), np.uint8)


def degrade(photo: Pixels, random: Generator) -> Pixels:
    """Now and then, blur the photo as a lens or a movement does, or compress it."""
    chance = random.random()
    if chance < 0.08:
        return np.asarray(cv2.GaussianBlur(photo, (0, 0), random.uniform(0.5, 1.4)), np.uint8)
    if chance < 0.12:
        return np.asarray(cv2.blur(photo, (int(random.choice([3, 5])), 1)), np.uint8)
    if chance < 0.24:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))]
        file = cv2.imencode(".jpg", photo, quality)[1]
        return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8)
    return photo


def with_noise(photo: Pixels, random: Generator) -> Pixels:
    """Add a sensor's grain, which a drawn subject lacks."""
    grain = random.standard_normal((GRAIN, GRAIN, 3), np.float32) * random.uniform(0, 2) ** 2
    tiled = cv2.repeat(grain, *(math.ceil(side / GRAIN) for side in photo.shape[:2]))
    return np.asarray(
        cv2.add(photo, tiled[: len(photo), : photo.shape[1]], dtype=cv2.CV_8U), np.uint8
    )


def background_patch(photo: Pixels, mask: Pixels, generator: np.random.Generator) -> Pixels | None:
    """Return a square far from the object, enlarged or tiled; None if there is no room."""
    clear = np.pad(mask == 0, 1).view(np.uint8)
    room = cv2.distanceTransform(clear, cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = np.unravel_index(room.argmax(), room.shape)
    if 2 * (room[y, x] - 1) < MIN_PATCH:
        return None
    reach = int(generator.uniform(MIN_PATCH / 2, room[y, x] - 1))
    patch = photo[y - reach : y + reach, x - reach : x + reach]
    extra = int(generator.integers(0, 8 * reach)) * (generator.random() < 0.7)
    tiled = np.pad(patch, ((0, extra), (0, extra * 4 // 3), (0, 0)), "symmetric")
    return np.repeat(tiled[..., 1:2], 3, axis=2) if generator.random() < 0.25 else tiled
