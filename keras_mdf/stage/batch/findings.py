"""What a report keeps of a photo and its map."""

from typing import NamedTuple

import cv2
import numpy as np

from ..images.boxes import checked_boxes
from ..images.outputs import encode
from ..images.photos import Photo, resize
from ..images.pictures import OVERLAY_TINT
from ..images.sheet import thumbnail_size
from ..images.subject import marked, subject_box
from ..predictor import Prediction
from ..support.arrays import Floats, Pixels
from .jobs import Job

THUMBNAIL_SIDE = 200
BACKGROUND = (110, 200, 220)  # few subjects have this colour, so holes and leftovers show


class Finding(NamedTuple):
    """All but the confidence is worked out only for a report."""

    confidence: float
    size: tuple[int, int] = (0, 0)
    share: float = 0
    """The share of the photo's pixels that are subject."""
    box: tuple[int, int, int, int] | None = None
    panel: bytes = b""
    """A small JPEG of the photo beside its cut-out."""


def finding_of(photo: Photo, prediction: Prediction, job: Job, reporting: bool) -> Finding:
    saliency, confidence = prediction.saliency, round(float(prediction.confidence), 3)
    if not reporting:
        return Finding(confidence)
    share = round(float(np.count_nonzero(marked(saliency, job.finish.cut)) / saliency.size), 4)
    panel = encode(_panel(photo, saliency, job), "jpg")
    return Finding(confidence, photo.size, share, subject_box(saliency, job.finish), panel)


def _panel(photo: Photo, saliency: Floats, job: Job) -> Pixels:
    size = thumbnail_size(photo.size, THUMBNAIL_SIDE)
    # Averaging every pixel of a large photo is slow, and a thumbnail does not need it.
    some = slice(None, None, max(1, min(photo.size) // (2 * THUMBNAIL_SIDE)))
    pixels = photo.part(some, some).at_size(size).copy()
    alpha = resize(marked(saliency[some, some], job.finish.cut).astype(np.float32), size)[..., None]
    cutout = np.rint(alpha * pixels + (1 - alpha) * BACKGROUND).astype(np.uint8)
    for box in checked_boxes(job.boxes, photo.size) if job.boxes else ():
        x1, y1, x2, y2 = (side * THUMBNAIL_SIDE // max(photo.size) for side in box)
        cv2.rectangle(pixels, (x1, y1), (x2 - 1, y2 - 1), OVERLAY_TINT, 2)
    return np.hstack([pixels, cutout])
