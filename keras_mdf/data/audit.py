"""How hard a data set is, by HKU-IS's three tests, and what is wrong in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..progress import track
from ..stage.errors import MDFError
from ..stage.images.decoding import is_image_name
from ..stage.images.photos import resize
from ..stage.images.sheet import thumbnail_size
from ..stage.support.arrays import Pixels
from ..stage.support.fingerprints import fingerprint
from ..stage.support.parallel import parallel_map
from .masks import SALIENT_ABOVE
from .pairs import Pair

LOW_CONTRAST = 0.7
BINS_PER_CHANNEL = 8
MIN_OBJECT_AREA = 0.001  # of the photo's area; smaller specks are slips of the brush
SURROUND = 0.05  # of the photo's longer side
MAX_SIDE = 1024


@dataclass(frozen=True)
class Traits:
    objects: int
    touches_border: bool
    contrast: float | None
    """None where there is no object, or nothing around it."""


def traits(pixels: Pixels, salient: np.ndarray) -> Traits:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(salient.view(np.uint8), connectivity=8)
    objects = [
        labels == n
        for n in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= MIN_OBJECT_AREA * salient.size)
    ]
    colours = (pixels // (256 // BINS_PER_CHANNEL)) @ BINS_PER_CHANNEL ** np.arange(3)
    reach = np.ones((2 * max(1, round(SURROUND * max(salient.shape))) + 1,) * 2, np.uint8)
    contrasts = []
    for inside in objects:
        around = (cv2.dilate(inside.view(np.uint8), reach) > 0) & ~salient
        if around.any():
            contrasts.append(chi_square(colours[inside], colours[around]))
    on_border = any(inside[[0, -1]].any() or inside[:, [0, -1]].any() for inside in objects)
    return Traits(len(objects), on_border, min(contrasts, default=None))


def chi_square(first: np.ndarray, second: np.ndarray) -> float:
    """Return the distance of two sets of colour bins: 0 if alike, 1 if they share no colour."""
    a, b = (
        np.bincount(bins, minlength=BINS_PER_CHANNEL**3) / len(bins) for bins in (first, second)
    )
    return float(np.sum((a - b) ** 2 / np.maximum(a + b, 1e-12)) / 2)


def audit(pairs: Sequence[Pair], unpaired: Sequence[str]) -> dict[str, Any]:
    problems: dict[str, list[Any]] = {kind: [] for kind in ("unreadable", "empty", "mis_sized")}
    copies = defaultdict(list)

    def inspect(pair: Pair) -> Traits | None:
        try:
            photo, mask = pair.read_photo(), pair.read_mask().values
        except MDFError as error:
            problems["unreadable"].append(str(error))
            return None
        copies[fingerprint(photo.pixels)].append(str(pair.photo))
        named = str(pair.mask if is_image_name(pair.mask.name) else pair.photo)
        if mask.shape != photo.size:
            problems["mis_sized"].append(named)
        if mask.max() <= SALIENT_ABOVE:
            problems["empty"].append(named)
        size = thumbnail_size(photo.size, min(MAX_SIDE, max(photo.size)))
        return traits(photo.at_size(size), resize(mask, size) > SALIENT_ABOVE)

    found = list(filter(None, track(parallel_map(inspect, pairs), "Auditing", len(pairs))))
    problems["duplicates"] = [sorted(names) for names in copies.values() if len(names) > 1]
    problems = {"unpaired": [*unpaired]} | problems
    return _shares(found) | {kind: sorted(items) for kind, items in problems.items()}


def _shares(found: Sequence[Traits]) -> dict[str, Any]:
    def mean(values: Sequence[float]) -> float | None:
        return round(float(np.mean(values)), 4) if values else None

    tests = {
        "several_objects": [item.objects > 1 for item in found],
        "touches_border": [item.touches_border for item in found],
        "low_contrast": [
            item.contrast is not None and item.contrast < LOW_CONTRAST for item in found
        ],
    }
    tests["any_of_the_three"] = list(map(any, zip(*tests.values(), strict=True)))
    contrast = mean([item.contrast for item in found if item.contrast is not None])
    return (
        {"photos": len(found)}
        | {name: mean(passed) for name, passed in tests.items()}
        | {"mean_contrast": contrast}
    )
