"""Whole photos in batches. A batch has one frame: the usual wide shape, or the usual tall one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...presets import Schedule
from ...stage.settings import working_size
from ...stage.support.arrays import Floats
from .augmentation import degrade, reframe, relight
from .box_prompts import boxed_scene
from .composites import composite
from .samples import CachedSample, Sample, Size

type Batch = tuple[Size, Sequence[int]]
"""A frame, and the numbers of the photos in it."""


@dataclass(frozen=True)
class Dataset:
    """Photos to train on. They are fitted to just two frames, as JAX compiles each shape."""

    samples: Sequence[CachedSample]
    shapes: tuple[float, float]
    """The height over the width of the wide frame, and of the tall one."""
    composites: float = 0.0
    thin: bool = False

    @staticmethod
    def usual_shapes(samples: Sequence[CachedSample]) -> tuple[float, float]:
        ratios = np.array([sample.size[0] / sample.size[1] for sample in samples])
        wide, tall = ratios[ratios <= 1], ratios[ratios > 1]
        return float(np.median(wide if len(wide) else 3 / 4)), float(
            np.median(tall if len(tall) else 4 / 3)
        )

    @cached_property
    def _is_tall(self) -> np.ndarray:
        return np.array([sample.size[0] > sample.size[1] for sample in self.samples])

    def in_order(self, size: int, detail: int) -> Iterator[Batch]:
        """Yield every photo once. Each frame's last batch may be short."""
        for tall in (False, True):
            numbers = np.flatnonzero(self._is_tall == tall).tolist()
            for start in range(0, len(numbers), size):
                yield self.frame(tall, detail), numbers[start : start + size]

    def shuffled(
        self, count: int, size: int, details: Sequence[int], random: Generator
    ) -> list[Batch]:
        """Return `count` full batches, which show each photo about equally often."""
        tall_count = round(count * self._is_tall.mean())
        batches = []
        for tall, wanted in ((False, count - tall_count), (True, tall_count)):
            numbers = np.flatnonzero(self._is_tall == tall)
            rounds = math.ceil(wanted * size / max(len(numbers), 1))
            order = [number for _ in range(rounds) for number in random.permutation(numbers)]
            for start in range(0, wanted * size, size):
                frame = self.frame(tall, int(random.choice(details)))
                batches.append((frame, order[start : start + size]))
        return [batches[index] for index in random.permutation(count)]

    def varied(self, number: int, size: Size, random: Generator) -> Sample:
        """Return one photo, augmented afresh."""
        sample = self.samples[number].read()
        if random.random() < self.composites:
            sample = composite(sample, partial(self._any, random), size, random)
        else:
            sample = _relit(reframe(sample, size, random, self.thin), random)
        return _degraded(sample, random)

    def boxed(self, number: int, size: Size, random: Generator) -> tuple[Sample, Floats]:
        """Return a scene in which a box chooses the subject, and that box."""
        sample, another = self.samples[number].read(), partial(self._any, random)
        scene, box = boxed_scene(sample, another, size, random, pasting=self.composites > 0)
        return _degraded(_relit(scene, random), random), box

    def for_matting(self, number: int, size: Size, random: Generator, drawn: bool) -> Sample:
        """Return a scene for the outline pass: a composite, or a photo that is hardly enlarged.

        The photo then fills only part of the scene, where the model makes fresh errors although it
        has trained on that photo.
        """
        sample = self.samples[number].read()
        if drawn:
            sample = composite(sample, partial(self._any, random), size, random, for_matting=True)
        else:
            sample = reframe(sample, size, random, self.thin, max_scale=random.uniform(0.85, 1.4))
        return _degraded(_relit(sample, random), random)

    def _any(self, random: Generator) -> Sample:
        return self.samples[int(random.integers(len(self.samples)))].read()

    def frame(self, tall: bool, detail: int) -> Size:
        return working_size(round(1000 * self.shapes[tall]), 1000, detail)


class WholePhotos(NamedTuple):
    training: Dataset
    validation: Dataset
    schedule: Schedule
    familiar: bool
    """Whether a starting model already does well on them, and should go on at a lower rate."""


def _relit(sample: Sample, random: Generator) -> Sample:
    return sample._replace(photo=relight(sample.photo, random)) if random.random() < 0.8 else sample


def _degraded(sample: Sample, random: Generator) -> Sample:
    return sample._replace(photo=degrade(sample.photo, random))


def stacked(arrays: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Stack a batch, repeating its arrays until it is full."""
    return np.stack([arrays[index % len(arrays)] for index in range(count)])
