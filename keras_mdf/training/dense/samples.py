"""Photos with their masks, decoded once and kept on disk, so that each visit is quick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...data.masks import SALIENT_ABOVE
from ...data.pairs import Pair
from ...progress import track
from ...stage.errors import MDFError
from ...stage.images.photos import resize
from ...stage.settings import CELL
from ...stage.support.arrays import Pixels
from ...stage.support.fingerprints import fingerprint
from ...stage.support.parallel import parallel_map
from ...store.cache import cache_folder, require_space
from ...store.tensor_files import read_shape, read_tensors, write_tensors

VERSION = 2  # raise it with any change to what a stored sample holds
MAX_PIXELS = 1024**2
MIN_THICKNESS = 5  # pixels, at the working size
MAX_CHOSEN_DETAIL = 32
PHOTOS_MEASURED = 64
MAX_GRADES = 32  # a mask with more grey values is soft alpha; one with fewer counts votes

type Size = tuple[int, int]


class Sample(NamedTuple):
    photo: Pixels
    """(H, W, 3) sRGB."""
    mask: Pixels
    void: Pixels | None = None
    """Not zero where the mask says neither."""

    @property
    def size(self) -> Size:
        return self.mask.shape[0], self.mask.shape[1]

    def resized(self, size: Size) -> Sample:
        void = None if self.void is None else resize(self.void, size)
        return Sample(resize(self.photo, size), resize(self.mask, size), void)

    def target(self) -> NDArray[np.int16]:
        """Return the mask, with -1 where no loss counts it."""
        target = self.mask.astype(np.int16)
        if self.void is not None:
            target[self.void > 127] = -1
        return target


@dataclass(frozen=True)
class CachedSample:
    path: Path
    size: Size

    @classmethod
    def at(cls, path: Path) -> CachedSample:
        height, width = read_shape(path, "mask")
        return cls(path, (height, width))

    def read(self) -> Sample:
        return Sample(**read_tensors(self.path, Sample._fields))


def cache_samples(pairs: Sequence[Pair]) -> list[CachedSample]:
    folder = cache_folder("datasets")
    names = parallel_map(lambda pair: fingerprint(pair.content(), VERSION), pairs)
    paths = [folder / f"{name}.safetensors" for name in names]
    absent = [(pair, path) for pair, path in zip(pairs, paths, strict=True) if not path.exists()]
    written = parallel_map(lambda job: _write(*job), absent)
    for done, size in enumerate(track(written, "Reading photos", len(absent))):
        if done == 0:
            require_space(folder, size * (len(absent) - 1))
    return list(map(CachedSample.at, paths))


def with_small_objects(samples: list[CachedSample], max_share: float) -> list[CachedSample]:
    """Return those whose object covers at most `max_share` of the photo."""
    if max_share >= 1:
        return samples
    if kept := [one for one in samples if one.read().mask.mean() <= 255 * max_share]:
        return kept
    raise MDFError(f"no training photo has an object that covers at most {max_share} of it")


def detail_for_thin_masks(samples: Sequence[CachedSample]) -> int:
    """Return the least detail at which a typical object is a few pixels thick; 0 if none is seen.

    It never asks for more pixels than the photos have.
    """
    details = []
    for stored in samples[:PHOTOS_MEASURED]:
        inside = (stored.read().mask > SALIENT_ABOVE).view(np.uint8)
        rim = np.count_nonzero(inside - cv2.erode(inside, np.ones((3, 3), np.uint8)))
        if rim:
            thickness = 2 * np.count_nonzero(inside) / rim
            details.append(math.sqrt(inside.size) / CELL * min(MIN_THICKNESS / thickness, 1))
    return min(int(np.median(details or [0])), MAX_CHOSEN_DETAIL)


def _write(pair: Pair, path: Path) -> int:
    photo, mask = pair.read_photo(), pair.read_mask()
    shrink = min(1.0, math.sqrt(MAX_PIXELS / math.prod(photo.size)))
    size = max(1, round(photo.size[0] * shrink)), max(1, round(photo.size[1] * shrink))
    tensors = {"photo": photo.at_size(size), "mask": resize(_alpha(mask.values), size)}
    if mask.void is not None:
        tensors["void"] = resize(mask.void * np.uint8(255), size)
    write_tensors(path, tensors)
    return path.stat().st_size


def _alpha(values: Pixels) -> Pixels:
    """Keep soft alpha, less a JPEG's noise at either end. Cut any other mask at one half."""
    if np.count_nonzero(np.bincount(values.ravel())) > MAX_GRADES:
        return np.asarray(cv2.addWeighted(values, 255 / 243, values, 0, -6 * 255 / 243), np.uint8)
    return (values > SALIENT_ABOVE) * np.uint8(255)
