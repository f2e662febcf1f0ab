"""Books, boxes and signs with a picture on them. The subject is the thing, not its picture."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Pixels
from .layers import over
from .samples import Sample, Size

FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def printed_object(picture: Sample, size: Size, random: Generator) -> Floats:
    """Return a layer with the object, seen at a slant."""
    height = int(min(size) * random.uniform(0.4, 1))
    width = int(min(height * np.exp(random.normal(-0.15, 0.3)), 0.9 * size[1]))
    paper = random.choice([np.full(3, 240.0), np.full(3, 25.0), *random.uniform(0, 255, (2, 3))])
    face = _face(picture, (height, width), paper, random)
    corners = SQUARE * (width, height) / 2 * random.normal(1, random.uniform(0, 0.08), (4, 2))
    turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, 12), 1)[:, :2]
    corners = corners @ turn + random.uniform(0.4, 0.6, 2) * size[::-1]

    canvas = np.zeros((*size, 4), np.uint8)
    depth = random.normal(0, 0.1, 2) * min(height, width)
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        side = np.rint(16 * np.array([start, end, end + depth, start + depth])).astype(np.int32)
        colour = (paper if random.random() < 0.7 else np.full(3, 225)) * random.uniform(0.55, 1)
        cv2.fillConvexPoly(canvas, side, (*colour, 255), cv2.LINE_AA, 4)
    # Paper lies under the picture too, so that no seam shows between it and the sides.
    hull = cv2.convexHull(np.rint(16 * np.vstack([corners, corners + depth])).astype(np.int32))
    under = cv2.fillConvexPoly(np.zeros_like(canvas), hull, (*paper, 255), cv2.LINE_8, 4)
    under = cv2.erode(under, np.ones((3, 3), np.uint8))
    flat = (SQUARE + 1) / 2 * (width, height)
    matrix = cv2.getPerspectiveTransform(flat.astype(np.float32), corners.astype(np.float32))
    front = cv2.warpPerspective(cv2.cvtColor(face, cv2.COLOR_RGB2RGBA), matrix, size[::-1])
    scale = np.array([1, 1, 1, 1 / 255], np.float32)
    return over(front * scale, over(canvas * scale, under * scale))


def _face(picture: Sample, size: Size, paper: Floats, random: Generator) -> Pixels:
    """Return a cover: the whole photo or just its subject, some lines of type, and uneven light."""
    face = np.full((*size, 3), paper, np.uint8)
    margins = random.uniform(0, 0.25, (2, 2)) * size * (random.random() < 0.7)
    (top, left), (bottom, right) = margins[0].astype(int), (size - margins[1]).astype(int)
    photo, mask, _ = picture.resized((bottom - top, right - left))
    shown = mask > 127 if random.random() < 0.4 else np.ones_like(mask, bool)
    np.copyto(face[top:bottom, left:right], photo, where=shown[..., None])
    for _ in range(random.integers(6)):
        words = "".join(random.choice([*string.ascii_letters, *" " * 8], random.integers(4, 18)))
        place = int(size[1] * random.uniform(0.03, 0.3)), int(size[0] * random.beta(0.5, 0.5))
        ink = (255 - paper if random.random() < 0.6 else random.uniform(0, 255, 3)).tolist()
        scale = size[1] / 22 / len(words) * random.uniform(0.4, 1)
        cv2.putText(face, words, place, int(random.choice(FONTS)), scale, ink, 1 + int(scale * 1.5))
    light = resize(random.uniform(0.7, 1.05, (2, 3)).astype(np.float32), size)
    return np.asarray(cv2.multiply(face, cv2.merge([light] * 3), dtype=cv2.CV_8U), np.uint8)
