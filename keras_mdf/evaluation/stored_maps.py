"""A folder of anyone's saliency maps: which file is each photo's, and what its values mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..data.paint import without_profile
from ..data.pairs import MASK_ENDING, Pair, named_images, same_shape
from ..stage.errors import MDFError
from ..stage.images.decoding import decode
from ..stage.images.deep import to_eight_bits
from ..stage.support.arrays import Pixels
from ..stage.support.files import folded

SEPARATOR = re.compile(r"[-_. ]|$")
USUAL_SUFFIX = re.compile(r"([-_. ](sal|saliency|pred|prediction|map|mask|seg|alpha|matte))*")
MAX_TINT = 16  # channels that differ by no more are grey with compression noise
MAX_CLASS_ID = 15  # no saliency method is as dark as this on every photo


class Candidate(NamedTuple):
    suffix: str
    """What follows the photo's name in the file's."""
    path: Path


class StoredMaps:
    """The maps of `pairs`. `all_pairs` is the whole set, so that no photo takes another's map."""

    def __init__(self, folder: Path, pairs: Sequence[Pair], all_pairs: Sequence[Pair]) -> None:
        self.paths = _find_maps(folder, pairs, all_pairs)
        self.missing = {
            pair: f"{pair.name} has no map in {folder}" for pair in pairs if pair not in self.paths
        }
        if not self.paths:
            raise MDFError(f"{folder}: holds no map named like a mask, such as {pairs[0].name}.png")
        self._all_within = cache(self._scan)

    def __call__(self, pair: Pair) -> Pixels:
        path = self.paths[pair]
        values = _read_grey(path)
        _check_shape(path, values.shape, pair.mask_size())

        # One dark map means that little was found. The scale changes only if all are dark.
        def within(limit: int) -> bool:
            return bool(values.max() <= limit) and self._all_within(limit)

        if within(1):
            return (values * 255).astype(np.uint8)
        if within(MAX_CLASS_ID) and pair.read_mask().values.any():
            raise MDFError(
                f"{path}: no map here has a value above {MAX_CLASS_ID}, as if they were class ids; "
                "save them with values from 0 to 255"
            )
        if values.dtype == np.uint8 or within(255):
            return values.astype(np.uint8, copy=False)
        return to_eight_bits(values, white=65535)

    def _scan(self, limit: int) -> bool:
        for path in self.paths.values():
            with suppress(MDFError):  # reported when that map is scored
                if _read_grey(path).max() > limit:
                    return False
        return True


def _read_grey(path: Path) -> NDArray[Any]:
    """Return a map's 8-bit or 16-bit values, or a cut-out's alpha."""
    image = decode(path)
    if image.mode.startswith("I;16") or (image.mode == "L" and not image.has_transparency_data):
        return np.asarray(image)
    photo = without_profile(image)
    # A uniform alpha belongs to an overlay, and is not the map.
    if photo.alpha is not None and (np.ptp(photo.alpha) or not photo.alpha.any()):
        return photo.alpha
    red, green, blue = np.moveaxis(photo.pixels, -1, 0)
    if max(cv2.absdiff(red, green).max(), cv2.absdiff(blue, green).max()) > MAX_TINT:
        raise MDFError(f"{path}: is in colour, like a heat map or a photo; save the map in grey")
    return np.ascontiguousarray(green)


def _check_shape(path: Path, size: tuple[int, ...], mask: tuple[int, int]) -> None:
    """Many networks squash each photo to a square, so a square map fits any mask."""
    if size[0] != size[1] and (size == mask[::-1] or not same_shape(size, mask)):
        raise MDFError(
            f"{path}: is {size[1]}x{size[0]}, but its mask is {mask[1]}x{mask[0]}; "
            "a map must have the mask's proportions, or be square"
        )


def _find_maps(folder: Path, pairs: Sequence[Pair], all_pairs: Sequence[Pair]) -> dict[Pair, Path]:
    """A map has its photo's name, with a usual suffix or else with the folder's commonest."""
    candidates = _candidates(folder, all_pairs)
    uses = Counter(one.suffix for named in candidates.values() for one in named)
    suffixes = set(filter(USUAL_SUFFIX.fullmatch, uses))
    suffixes = suffixes or {suffix for suffix in uses if uses[suffix] == max(uses.values())}

    found: dict[Path, Pair] = {}
    for pair in pairs:
        fitting = [one for name in _names(pair) for one in candidates.get(name, ())]
        if path := _only_map(pair, [one for one in fitting if one.suffix in suffixes]):
            if path in found:
                raise MDFError(f"{path}: fits both {found[path].photo} and {pair.photo}")
            found[path] = pair
    return {pair: path for path, pair in found.items()}


def _candidates(folder: Path, pairs: Sequence[Pair]) -> dict[str, list[Candidate]]:
    """Return the folder's images, each under the longest photo's name with which it begins."""
    names = {name for pair in pairs for name in _names(pair)}
    photos = {pair.photo.absolute() for pair in pairs if pair.photo != pair.mask}
    candidates = defaultdict(list)
    for name, path in named_images(folder):
        name = folded(name)
        ends = [found.start() for found in SEPARATOR.finditer(name)]
        if (ends := [end for end in ends if name[:end] in names]) and path.absolute() not in photos:
            candidates[name[: ends[-1]]].append(Candidate(name[ends[-1] :], path))
    return candidates


def _names(pair: Pair) -> set[str]:
    name = folded(pair.name)
    # Where there are no photos, the pairs bear the masks' names, such as `cat_mask`.
    bare = MASK_ENDING.sub("", name) if pair.photo == pair.mask else name
    return {name, bare, name + folded(pair.photo.suffix)}


def _only_map(pair: Pair, fitting: list[Candidate]) -> Path | None:
    paths = sorted(one.path for one in fitting)
    if len({one.suffix for one in fitting}) == 1:  # they differ only in case or format
        paths = [path for path in paths if path.name.startswith(Path(pair.name).name)] or paths
        paths = [path for path in paths if path.suffix.lower() == ".png"] or paths
    if len(paths) > 1:
        raise MDFError(f"{pair.name}: has two maps, {paths[0]} and {paths[1]}; move one away")
    return paths[0] if paths else None
