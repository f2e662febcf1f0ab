"""Training photos with nothing salient in them.

Every photo of a saliency data set holds an object, so a model trained on those alone finds one
in a blank wall.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...data.samples import Samples, SegmentedSample, make_sample
from ...data.scenes import generated_background
from ...stage.images.photos import Photo
from ...stage.settings import Settings
from ..dense.augmentation import background_patch


@dataclass(frozen=True)
class EmptyScenes:
    """Half are generated backgrounds, and half are patches of the training photos' backgrounds."""

    photos: Samples
    count: int
    settings: Settings
    seed: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[SegmentedSample]:
        generator = np.random.default_rng([self.seed, self.count])
        for number, source in enumerate(itertools.islice(self.photos, self.count)):
            patch = background_patch(source.pixels, source.mask, generator) if number % 2 else None
            pixels = generated_background(generator, *source.mask.shape) if patch is None else patch
            empty = np.zeros(pixels.shape[:2], np.uint8)
            yield make_sample(
                Photo(pixels), empty, self.settings.region_method, self.settings.detail
            )
