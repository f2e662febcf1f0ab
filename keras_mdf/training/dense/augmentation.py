"""A training photo framed, lit and blurred in another way each time that it is seen."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Pixels
from .samples import Shot, Size

CLOSE_UPS, WIDE_SHOTS = 0.25, 0.25  # the rest keep about the photo's own framing
GREY = np.tile([0.299, 0.587, 0.114], (3, 1))


def reframe(
    shot: Shot, size: Size, random: Generator, thin: bool = False, most_scale: float = math.inf
) -> Shot:
    """Return the shot at `size`, zoomed in or out, turned a little and perhaps mirrored.

    Its proportions are kept: a model that only saw squashed close-ups takes in things beside a
    small subject. `thin` objects would not survive much zooming, and have no right way up.
    """
    frame, whole = np.array(size[::-1]), np.array(shot.size[::-1])
    scale, centre = math.sqrt(frame.prod() / whole.prod()), whole / 2
    left, top, *box = cv2.boundingRect(shot.mask)
    kind = 0.5 if thin else random.random()
    if kind < CLOSE_UPS and min(box):
        scale = np.clip((frame / box).min() * random.uniform(0.65, 1.4), scale, 3 * scale)
        centre = np.add((left, top), np.divide(box, 2))
    elif kind > 1 - WIDE_SHOTS:
        scale *= random.uniform(0.5, 0.92)
    else:
        scale *= random.uniform(0.94, 1.18)
    scale = min(scale, most_scale)

    # The view lies within the photo or, in a wide shot, the photo within the view.
    view = frame / scale
    slack = np.abs(whole - view) / 2
    centre = centre + random.uniform(-1, 1, 2) * np.where(view > whole, slack, 0.1 * view)
    centre = centre.clip(whole / 2 - slack, whole / 2 + slack)
    turn = random.normal(0, 9) * (random.random() < 0.35)
    if thin:
        turn += 180 * random.integers(2)
    return warp(shot, size, centre, scale, turn, random, surround=(view > 1.15 * whole).any())


def warp(
    shot: Shot,
    size: Size,
    centre: Floats,
    scale: float,
    degrees: float,
    random: Generator,
    surround: bool = False,
    border: int = cv2.BORDER_REFLECT,
) -> Shot:
    """Put the point `centre`, (x, y), in the middle of a frame of `size`, mirrored at random.

    With `surround`, what lies beyond the photo is its background alone, mirrored.
    """
    if scale < 0.75:  # warping alone would alias
        height, width = (max(1, round(side * scale)) for side in shot.size)
        shot, centre, scale = shot.resized((height, width)), centre * scale, 1.0
    stretch = math.exp(random.uniform(-0.08, 0.08))
    linear = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2]
    linear = linear * [stretch * random.choice([-1, 1]), 1 / stretch]
    matrix = np.column_stack([linear, np.array(size[::-1]) / 2 - linear @ centre])

    def moved(image: Pixels, mode: int, onto: Pixels | None = None) -> Pixels:
        return np.asarray(
            cv2.warpAffine(image, matrix, size[::-1], onto, borderMode=mode), np.uint8
        )

    if surround:
        photo = moved(shot.photo, cv2.BORDER_TRANSPARENT, moved(background(shot), border))
        border = cv2.BORDER_CONSTANT
    else:
        photo = moved(shot.photo, cv2.BORDER_REFLECT)
    void = None if shot.void is None else moved(shot.void, border)
    return Shot(photo, moved(shot.mask, border), void)


def background(shot: Shot) -> Pixels:
    """Return the photo with its object painted out in the colours around it."""
    small = [side // 8 + 1 for side in shot.size[::-1]]
    hole = cv2.dilate(cv2.resize(shot.mask, small), np.ones((5, 5), np.uint8)) > 0
    colours = cv2.resize(shot.photo, small).astype(np.float32)
    known = np.float32(1.0001) - hole[..., None].repeat(3, axis=2)
    fill = colours.mean(axis=(0, 1))
    for side, doubt in ((31, 1e-3), (7, 0.05)):  # nearer colours win wherever there are some
        total, weight = (cv2.blur(part, (side, side)) for part in (colours * known, known))
        fill = (total + doubt * fill) / (weight + doubt)
    cover = resize(cv2.blur(hole.astype(np.float32), (3, 3)), shot.size)
    return blend(resize(fill.astype(np.uint8), shot.size), shot.photo, cover)


def blend(top: Pixels, bottom: Pixels, cover: Floats) -> Pixels:
    return np.asarray(cv2.blendLinear(top, bottom, cover, 1 - cover), np.uint8)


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
