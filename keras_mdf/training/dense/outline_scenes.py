"""Scenes for the outline pass, each with the map that the model really gives it, kept on disk."""

import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...evaluation.metrics import iou
from ...progress import track
from ...stage.dense.outline import MAX_STEP, colours_around, first_input, near_outline
from ...stage.images.photos import Photo, resize
from ...stage.settings import Settings
from ...stage.support.arrays import Floats, Integers, Pixels, Tensors, to_bytes
from ...stage.support.parallel import parallel_map
from ...store.tensor_files import write_tensors
from .dataset import Dataset, WholePhotos
from .samples import Sample, Size
from .strokes import log_uniform

POINTS_KEPT = 512
STEPS = (0.9, MAX_STEP + 0.6)  # from the working size to a scene's
MAX_SIDE = 900  # of a scene, on average; labelled photos have too few pixels for more
DRAWN = 0.65  # the share of composites. Only their alpha is exact; photos keep hard edges hard.
MIN_IOU = 0.7  # a map that scores less has missed the subject, which the pass cannot mend
MAX_MENDED = 7  # working pixels: the width of the largest error that the pass learns to mend
HELMETS = 0.2  # the share of composites whose map is imitated, with no trace of their strands

type CoarseMap = Callable[[Photo], Floats]


def write_scenes(
    photos: WholePhotos, count: int, settings: Settings, coarse_map: CoarseMap, folder: Path
) -> tuple[list[Path], list[Path]]:
    """Write scenes to train and to validate on, and return those whose map has an outline."""
    training, validation, seed = photos.training, photos.validation, photos.schedule.seed
    order = training.shuffled(count, 1, [settings.detail], np.random.default_rng(seed))
    order += validation.in_order(1, settings.detail)
    drawn_share = DRAWN if settings.matting and not training.thin else 1.5 * training.composites

    def write(number: int) -> Path | None:
        if (path := folder / f"scene-{number}").exists():
            return path
        random, (frame, (photo,)) = np.random.default_rng([seed, number, 1]), order[number]
        drawn = number < count and random.random() < drawn_share
        if number < count:
            sample = training.for_matting(
                photo, _size(training, photo, frame, random), random, drawn
            )
        else:
            sample = validation.samples[photo].read()
        truth = resize(sample.mask, frame) * np.float32(1 / 255)
        imitated = drawn and random.random() < HELMETS
        coarse = truth if imitated else coarse_map(Photo(resize(sample.photo, frame)))
        missed = iou(coarse > 0.5, truth > 0.5) < MIN_IOU
        if imitated or (missed and not training.thin):
            coarse = _helmet(truth, random)
        given = first_input(coarse, settings, sample.size[0] / frame[0])
        return _write_scene(path, sample, given, settings)

    paths = list(track(parallel_map(write, range(len(order))), "Outline scenes", len(order)))
    return list(filter(None, paths[:count])), list(filter(None, paths[count:]))


def _size(training: Dataset, number: int, frame: Size, random: Generator) -> Size:
    if training.thin:  # at the photo's own size, so that the pass learns their true width
        own = math.sqrt(math.prod(training.samples[number].size) / math.prod(frame))
        scale = float(np.clip(own, *STEPS))
    else:
        largest = max(min(STEPS[1], MAX_SIDE / math.sqrt(math.prod(frame))), STEPS[0])
        scale = log_uniform(random, STEPS[0], largest)
    return round(frame[0] * scale), round(frame[1] * scale)


def _helmet(truth: Floats, random: Generator) -> Floats:
    """Return a map as a person would label it: smooth, and wandering by a pixel or two."""
    height, width = truth.shape
    noise = random.normal(0, random.uniform(0.3, 1.5), (height // 10 + 2, width // 10 + 2, 2))
    places = np.indices(truth.shape) + np.moveaxis(resize(noise, (height, width)), -1, 0)
    rows, columns = np.ascontiguousarray(places, np.float32)
    moved = cv2.remap(truth, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    smooth = cv2.GaussianBlur(moved, (0, 0), sigma := log_uniform(random, 0.5, 2.5))
    logits = (smooth - random.uniform(0.35, 0.55)) * random.uniform(10, 14) * max(sigma, 1)
    return np.asarray(1 / (1 + np.exp(-logits)), np.float32)


def _write_scene(path: Path, sample: Sample, saliency: Floats, settings: Settings) -> Path | None:
    """Store a scene with the points around which to cut tiles, if its map has an outline."""
    coarse = to_bytes(np.asarray(cv2.resize(saliency, sample.size[::-1]), np.float32))
    if not len(points := _thinned(near_outline(coarse, settings))):
        return None
    scene: Tensors = {"photo": sample.photo, "coarse": coarse, "target": sample.target()}
    if settings.matting:
        scene["target"][_misjudged(coarse, sample.mask, len(coarse) / len(saliency))] = -1
        scene["colours"] = colours_around(saliency, Photo(sample.photo))
    write_tensors(path, scene | {"points": points})
    return path


def _misjudged(coarse: Pixels, mask: Pixels, step: float) -> np.ndarray:
    """Mark whole parts that the map has missed or added.

    The pass cannot tell what belongs to a subject. If it had to try, it would learn to spread
    along whatever touches one.
    """
    wrong = (cv2.absdiff(coarse, mask) > 160).view(np.uint8)
    square = np.ones((round(MAX_MENDED * step),) * 2, np.uint8)
    return np.asarray(cv2.dilate(cv2.erode(wrong, square), square, iterations=2) > 0)


def _thinned(points: Integers) -> Integers:
    return points[:: len(points) // POINTS_KEPT + 1]
