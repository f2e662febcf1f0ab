"""The values in a sample of a set's masks, from which a convention is decided."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..stage.errors import MDFError, name_some
from .masks import spelled
from .paint import Colour, Paint

MAX_MASKS = 100
MIN_MASKS = 12  # read even if they exceed MAX_PIXELS
MAX_PIXELS = 200_000_000
MAX_SIDE = 640
MAX_VALUES = 512  # of one mask; a JPEG has thousands of rare colours
FAINT = 32
NOISE = 8  # how far compression moves a flat area


class Histogram(NamedTuple):
    """One mask's values. A colour is the number 0xRRGGBB."""

    shares: dict[int, float]
    solid: dict[int, float]
    """The shares of the values that fill areas, unlike those on a soft edge."""
    soft: bool


@dataclass(frozen=True)
class Survey:
    paints: list[Paint]

    @cached_property
    def coloured(self) -> bool:
        return 4 * sum(paint.coloured for paint in self._painted) > len(self._painted)

    @cached_property
    def histograms(self) -> list[Histogram]:
        return [_histogram(self._codes(paint), paint.lossy) for paint in self.paints]

    @cached_property
    def shares(self) -> Counter[int]:
        return mean_shares([histogram.shares for histogram in self.histograms])

    @cached_property
    def border(self) -> Counter[int]:
        return mean_shares([_shares(border_of(self._codes(paint))) for paint in self.paints])

    @property
    def soft(self) -> bool:
        return 4 * sum(histogram.soft for histogram in self.histograms) > len(self._painted)

    def mostly(self, test: Callable[[Paint], bool]) -> bool:
        """Whether the test holds for most of the masks that are not blank."""
        return 2 * sum(map(test, self._painted)) > len(self._painted)

    def colour(self, value: int) -> Colour:
        return tuple(value.to_bytes(3)) if self.coloured else (min(value, 255),) * 3

    def listing(self) -> str:
        return name_some(
            [
                f"{spelled(self.colour(value)) if self.coloured else value} ({share:.1%})"
                for value, share in self.shares.most_common()
            ],
            10,
        )

    @cached_property
    def _painted(self) -> list[Paint]:
        return [paint for paint in self.paints if paint.coloured or np.ptp(paint.grey)]

    def _codes(self, paint: Paint) -> NDArray[Any]:
        return paint.rgb @ np.array([2**16, 2**8, 1], np.int32) if self.coloured else paint.grey


def survey[Item](masks: Sequence[Item], read: Callable[[Item], Paint]) -> Survey:
    """Read masks from all over the set. A damaged one is passed over here, and named when used."""
    paints: list[Paint] = []
    problems, pixels = [], 0
    for mask in random_sample(masks, MAX_MASKS):
        try:
            paint = read(mask)
        except MDFError as error:
            problems.append(str(error))
            continue
        paints.append(paint.subsampled(MAX_SIDE))
        pixels += paint.grey.size
        if pixels > MAX_PIXELS and len(paints) >= MIN_MASKS:
            break
    if not paints:
        raise MDFError(name_some(problems, 3))
    return Survey(paints)


def random_sample[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Return up to `count` items from all over, the same each time."""
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))[:count]]


def border_of(plane: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def mean_shares(each: Iterable[Mapping[int, float]]) -> Counter[int]:
    each = list(each)
    total: Counter[int] = Counter()
    for shares in each:
        total.update({value: share / len(each) for value, share in shares.items()})
    return total


def _shares(codes: NDArray[Any], size: int | None = None) -> dict[int, float]:
    if codes.dtype == np.uint8:
        counts = np.bincount(codes.ravel())
        values = np.flatnonzero(counts)
        counts = counts[values]
    else:
        values, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts)[:MAX_VALUES]
    shares = counts[common] / (size or codes.size)
    return dict(zip(values[common].tolist(), shares.tolist(), strict=True))


def _histogram(codes: NDArray[Any], lossy: bool) -> Histogram:
    shares = _shares(codes)
    plane = codes if codes.dtype == np.uint8 else codes.astype(np.float32)
    flat = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    inside = _shares(codes[flat], codes.size)
    thin = {value for value in shares if value and inside.get(value, 0) < shares[value] / 4}
    soft = sum(value > FAINT for value in thin) > 2 or (lossy and len(shares) > 2)
    noise = 0
    if soft and max(shares) > 2 * FAINT:  # a matte's background may be a little off black
        background = int(np.median(border_of(codes)))
        noise = NOISE + (background if background <= FAINT else 0)
    min_share = 0.02 * sum(share for value, share in shares.items() if value > noise)
    solid = {
        value: share
        for value, share in shares.items()
        if value > noise and share >= min_share and not (soft and value in thin)
    }
    return Histogram(shares, solid, soft)
