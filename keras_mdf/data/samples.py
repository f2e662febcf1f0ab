"""One photo at the working size, with its mask and its regions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..stage.images.photos import Photo, resize
from ..stage.regions.segmentation import segment
from ..stage.regions.table import Regions
from ..stage.settings import Segmentation, working_size
from ..stage.support.arrays import Pixels


@dataclass(frozen=True)
class SegmentedSample:
    pixels: Pixels
    mask: Pixels
    """0 to 255, soft where it was resized."""
    regions: Regions
    void: NDArray[np.bool_] | None = None
    """(H, W): pixels that no loss counts."""


class Samples(Protocol):
    """Samples that can be read more than once, always in the same order. A list will do."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[SegmentedSample]: ...


def make_sample(
    photo: Photo,
    mask: NDArray[Any],
    segmentation: Segmentation,
    detail: int,
    void: NDArray[np.bool_] | None = None,
) -> SegmentedSample:
    """`mask` is True or non-zero where the photo is salient."""
    size = working_size(*photo.size, detail)
    pixels = photo.at_size(size)
    solid = (mask != 0).view("uint8") * 255
    if void is not None:
        void = resize(void * np.uint8(255), size) > 127
    return SegmentedSample(pixels, resize(solid, size), segment(pixels, segmentation), void)
