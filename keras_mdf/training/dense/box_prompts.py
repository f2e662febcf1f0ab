"""Scenes of several objects, of which a box chooses one."""

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.support.arrays import Floats
from .augmentation import blend, reframe, relight
from .composites import Another, any_subject, placed
from .layers import flattened
from .samples import Sample, Size

FILL = (0.55, 0.92)  # the share of the frame that the box spans, as in the stage's crop
MIN_VISIBLE = 0.5  # of the chosen object, behind the others
JITTER = 0.1  # of a box's sides


def boxed_scene(
    sample: Sample, another: Another, size: Size, random: Generator, pasting: bool
) -> tuple[Sample, Floats]:
    """Return a scene whose mask shows one object, and a box that fits it about as a user's does."""
    kind = random.random() if pasting else 1
    if kind < 0.25:  # the photo's own subject, which stands out, is not the one that is meant
        behind = reframe(another(), size, random).photo
        scene = flattened(any_subject(sample, another, size, random, FILL), behind, random)
    else:
        scene = reframe(_one_part(sample, random), size, random, fill=random.uniform(*FILL))
    for _ in range(random.choice([0, 1, 1, 2]) if pasting else 0):
        scene = _with_neighbour(scene, sample if random.random() < 0.3 else another(), random)
    left, top, *sides = cv2.boundingRect((scene.mask > 127).view(np.uint8))
    if not min(sides):
        return scene, np.zeros(4, np.float32)
    slack = random.uniform(-JITTER, JITTER) / 2 + random.normal(0, JITTER / 4, (2, 2))
    shares = np.array([-slack[0], 1 + slack[1]]) if random.random() < 0.8 else np.array([[0], [1]])
    box = np.add((left, top), shares * sides)
    return scene, (box / size[::-1]).clip(0, 1).astype(np.float32).ravel()


def _one_part(sample: Sample, random: Generator) -> Sample:
    """Keep one of a mask's separate objects, where it has several."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((sample.mask > 0).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 3 or len(large := np.flatnonzero(areas > areas.max() / 6)) < 2:
        return sample
    return sample._replace(mask=sample.mask * (labels == 1 + random.choice(large)))


def _with_neighbour(scene: Sample, other: Sample, random: Generator) -> Sample:
    """Add an object that reaches into the box, in front of the chosen one or behind it."""
    if not other.mask.any():
        return scene
    neighbour = placed(other, scene.size, random, (0.35, 1), upright=True)
    shift = np.exp(2j * np.pi * random.random()) * random.uniform(0.25, 0.5)
    matrix = np.array([[1, 0, shift.real * scene.size[1]], [0, 1, shift.imag * scene.size[0]]])
    photo, alpha = (
        np.asarray(cv2.warpAffine(one, matrix, scene.size[::-1]), np.uint8) for one in neighbour[:2]
    )
    mask = np.asarray(cv2.multiply(scene.mask, ~alpha, scale=1 / 255), np.uint8)
    if random.random() < 0.65 or mask.sum() < MIN_VISIBLE * scene.mask.sum():
        mask, alpha = (
            scene.mask,
            np.asarray(cv2.multiply(alpha, ~scene.mask, scale=1 / 255), np.uint8),
        )
    mixed = blend(relight(photo, random), scene.photo, alpha * np.float32(1 / 255))
    return Sample(mixed, mask, scene.void)
