"""Photos matched with their masks by name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..stage.errors import MDFError, name_some
from ..stage.images.decoding import find_images, upright_size
from ..stage.images.photos import Photo, read_photo
from ..stage.support.files import folded, sha256
from ..stage.support.fingerprints import fingerprint
from ..stage.support.parallel import parallel_map
from .masks import Convention, Graded, Mask

MASK_ENDING = re.compile(r"[-_. ](mask|gt|label|seg|segmentation|alpha|matte)$")

type NamedFiles = list[tuple[str, Path]]


@dataclass(frozen=True)
class Pair:
    """A photo and its mask file. Each other form of labels is a subclass, in `layouts`."""

    name: str
    """The photo's path within its folder, without the extension."""
    photo: Path
    mask: Path
    """The file that holds the labels. Like `photo`, it is for messages: use the methods to read."""
    convention: Convention = field(default=Graded(), compare=False, kw_only=True)

    def read_photo(self) -> Photo:
        return read_photo(self.photo)

    def read_mask(self) -> Mask:
        """Return the mask, which has the photo's shape but may have another size."""
        return self.convention.read(self.mask)

    def content(self) -> str:
        """Return a fingerprint of all that `read_photo` and `read_mask` depend on."""
        return fingerprint(sha256(self.photo), sha256(self.mask), self.convention)

    def size(self) -> tuple[int, int]:
        """Return the photo's (height, width), without decoding it."""
        return upright_size(self.photo)

    def mask_size(self) -> tuple[int, int]:
        return upright_size(self.mask)


class Pairing(NamedTuple):
    pairs: list[Pair]
    lone: dict[Path, str]
    """The files that make no pair, and why."""


def named_images(folder: Path) -> NamedFiles:
    if not folder.is_dir():
        raise MDFError(f"{folder}: no such folder")
    return [
        (path.relative_to(folder).with_suffix("").as_posix(), path) for path in find_images(folder)
    ]


def pair_folders(photos: Path, masks: Path, ignored: Collection[Path] = ()) -> Pairing:
    """Pair the two folders' files. They may be one folder, or one may lie within the other."""
    in_photos, in_masks = (
        [item for item in named_images(folder) if item[1] not in ignored]
        for folder in (photos, masks)
    )
    if photos.samefile(masks):
        in_masks = _masks_among(in_photos)
    if photos.samefile(masks) or masks.resolve().is_relative_to(photos.resolve()):
        in_photos = _without(in_photos, in_masks)
    elif photos.resolve().is_relative_to(masks.resolve()):
        in_masks = _without(in_masks, in_photos)
    return match(in_photos, in_masks)


def match(photos: NamedFiles, masks: NamedFiles) -> Pairing:
    """Pair named files: `cat.jpg` with `cat.png`, `cat_mask.png` or `cat.jpg.png`."""
    by_name: dict[str, NamedFiles] = defaultdict(list)
    for name, path in photos:
        by_name[folded(name)].append((name, path))
        by_name[folded(name + path.suffix)].append((name + path.suffix, path))

    found: dict[Path, Pair] = {}
    lone_masks = {}
    # Where an archive holds a stray JPEG beside a PNG mask, the PNG is the mask.
    for mask_name, mask in sorted(masks, key=lambda item: item[1].suffix.lower() != ".png"):
        key = folded(mask_name)
        candidates = by_name.get(key) or by_name.get(MASK_ENDING.sub("", key), [])
        candidates = [item for item in candidates if item[0] == mask_name] or candidates
        if len(candidates) > 1:
            raise MDFError(f"{mask}: fits both {candidates[0][1]} and {candidates[1][1]}")
        if not candidates:
            lone_masks[mask] = f"{mask} has no photo"
            continue
        name, photo = candidates[0]
        if photo not in found:
            found[photo] = Pair(name, photo, mask)
        elif not _is_jpeg_copy(mask, found[photo].mask):
            raise MDFError(f"{photo}: has two masks, {found[photo].mask} and {mask}")
    pairs = sorted(found.values(), key=lambda pair: pair.name)
    lone_photos = {path: f"{path} has no mask" for _, path in photos if path not in found}
    return Pairing(pairs, lone_photos | lone_masks)


def same_shape(size: Sequence[int], other: Sequence[int]) -> bool:
    """Whether one size could be the other resized, allowing for rounding."""
    slack = max(size[0] + size[1], other[0] + other[1])
    return abs(size[0] * other[1] - size[1] * other[0]) <= max(slack, 0.01 * size[0] * other[1])


def shape_problem(pair: Pair) -> str | None:
    """Return why the two files cannot belong together, judging by their headers."""
    try:
        photo, mask = pair.size(), pair.mask_size()
    except MDFError as error:
        return str(error)
    if same_shape(photo, mask):
        return None
    return f"{pair.mask}: is {mask[1]}x{mask[0]}, but {pair.photo.name} is {photo[1]}x{photo[0]}"


def check_shapes(pairs: Iterable[Pair]) -> None:
    if problems := [problem for problem in parallel_map(shape_problem, pairs) if problem]:
        raise MDFError(name_some(problems, 3))


def _is_jpeg_copy(path: Path, original: Path) -> bool:
    is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
    return is_jpeg and original.suffix.lower() == ".png" and path.stem == original.stem


def _without(named: NamedFiles, others: NamedFiles) -> NamedFiles:
    taken = {path.resolve() for _, path in others}
    return [item for item in named if item[1].resolve() not in taken]


def _masks_among(named: NamedFiles) -> NamedFiles:
    """In a mixed folder, masks end in `_mask` or the like, or else they are the PNG files."""
    masks = [item for item in named if MASK_ENDING.search(folded(item[0]))]
    return masks or [item for item in named if item[1].suffix.lower() == ".png"]
