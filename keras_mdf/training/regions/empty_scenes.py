"""Training photos with nothing salient in them.

Every photo of a saliency data set holds an object, so a model trained on those alone finds one
in a blank wall.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...data.samples import Sample, Samples, make_sample
from ...data.scenes import ground
from ...stage.images.photos import Photo
from ...stage.settings import Settings
from ...stage.support.arrays import Pixels

LEAST_PATCH = 40  # pixels a side


@dataclass(frozen=True)
class EmptyScenes:
    """Half are generated grounds, and half are patches of the training photos' backgrounds."""

    photos: Samples
    count: int
    settings: Settings
    seed: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Sample]:
        generator = np.random.default_rng([self.seed, self.count])
        for number, source in enumerate(itertools.islice(self.photos, self.count)):
            patch = background_patch(source.pixels, source.mask, generator) if number % 2 else None
            pixels = ground(generator, *source.mask.shape) if patch is None else patch
            empty = np.zeros(pixels.shape[:2], np.uint8)
            yield make_sample(
                Photo(pixels), empty, self.settings.region_method, self.settings.detail
            )


def background_patch(photo: Pixels, mask: Pixels, generator: np.random.Generator) -> Pixels | None:
    """Return a square far from the object, enlarged or tiled; None if there is no room."""
    clear = np.pad(mask == 0, 1).view(np.uint8)
    room = cv2.distanceTransform(clear, cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = np.unravel_index(room.argmax(), room.shape)
    if 2 * (room[y, x] - 1) < LEAST_PATCH:
        return None
    reach = int(generator.uniform(LEAST_PATCH / 2, room[y, x] - 1))
    patch = photo[y - reach : y + reach, x - reach : x + reach]
    extra = int(generator.integers(0, 8 * reach)) * (generator.random() < 0.7)
    tiled = np.pad(patch, ((0, extra), (0, extra * 4 // 3), (0, 0)), "symmetric")
    return np.repeat(tiled[..., 1:2], 3, axis=2) if generator.random() < 0.25 else tiled
