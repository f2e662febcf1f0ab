"""What the names of folders and files say, and which file a written name refers to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path

from ..stage.images.decoding import is_image_name
from ..stage.support.files import folded

MASK_WORDS = re.compile(r"mask|^gt|gt$|gt[^a-z]|ground.?truth|label|annot|alpha|matte", re.I)
PHOTO_WORDS = re.compile(r"image|img|photo|picture|jpe?g|^im$|rgb", re.I)
PREVIEW_WORDS = re.compile(r"visuali[sz]|preview|overlay|(?:^|[-_ ])vi[sz]$", re.I)
SPLIT_NAMES = {
    "train": "train", "training": "train", "val": "validation", "valid": "validation",
    "validation": "validation", "dev": "validation", "eval": "validation",
    "test": "test", "testing": "test", "holdout": "test",
}  # fmt: skip
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
WORD_ENDING = re.compile(r"(set|data|dataset|list|annot|images?|imgs?|masks?|labels?)$")
ABBREVIATIONS = {"TR": "train", "TE": "test"}  # as in DUTS-TR
UPLOAD_FOLDER = re.compile(r"^(.*/)?data/upload/(\d+/)?")
UPLOAD_PREFIX = re.compile(r"^((?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__))+")  # but not a date


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """Return the split in a name such as `Training`, `val2017` or `instances_test`."""
    splits = {
        ABBREVIATIONS.get(word) or SPLIT_NAMES.get(WORD_ENDING.sub("", word.lower()))
        for word in WORD.findall(name)
    } - {None}
    return splits.pop() if len(splits) == 1 else None


def split_among(names: Iterable[str]) -> str | None:
    return next(filter(None, map(split_named, names)), None)


def parts_within(path: Path, folder: Path) -> tuple[str, ...]:
    """Return the path from `folder` on, or if it lies elsewhere, only its name."""
    depth = len(folder.parts)
    return path.parts[depth:] if path.parts[:depth] == folder.parts else path.parts[-1:]


def upload_name(name: str) -> str:
    """Return a file's name as Label Studio stores it: no punctuation, underscores for spaces."""
    return re.sub(r"[^-\w.]", "", unicodedata.normalize("NFD", name.strip()).replace(" ", "_"))


class Index:
    """Files, found by names as people and tools write them: with any folders and extension."""

    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        self.folders: dict[Path, list[str]] = {}
        for path in files:
            self.by_stem[folded(path.stem)].append(path)
            self.folders[path] = _without_generic(map(folded, parts_within(path, folder)[:-1]))
        self.present = {folders[-1] for folders in self.folders.values() if folders}
        self.listed: set[str] = set()

    def listing(self, names: Iterable[str]) -> Index:
        """Return an index in which none of these names matches a file in another name's folder."""
        index = copy(self)
        index.listed = {folder for name in names for folder in _parse(name)[0][-1:]}
        return index

    def find(self, name: str, split: str | None = None, near: Path | None = None) -> Path | None:
        """Return the one file that fits best. Ties go to one `near`, then to one in `split`."""
        written, last = _parse(name)
        candidates = _named(self.by_stem, last)
        if not candidates and (UPLOAD_PREFIX.match(last) or UPLOAD_FOLDER.match(name)):
            candidates = _named(self._by_upload_stem, upload_name(UPLOAD_PREFIX.sub("", last)))
        ranked = defaultdict(list)
        for path in candidates:
            folders = self.folders[path]
            shared = min(len(folders), len(written))
            agree = folders[len(folders) - shared :] == written[len(written) - shared :]
            # A folder may have been renamed, but not if both names are in use side by side.
            moved = written and folders[-1:] != written[-1:]
            if moved and (written[-1] in self.present or self.listed.intersection(folders[-1:])):
                continue
            # Tools write paths from another machine, which will do where the name is unique.
            clash = {split_among(folders), split_among(written[-2:])} - {None}
            if agree or (len(candidates) == 1 and len(clash) < 2):
                is_near = near is not None and near in path.parents
                exact = folded(path.name) == last
                ranked[shared, is_near, split_among(folders) == split, exact].append(path)
        if not ranked:
            return None
        # `a.jpg` is chosen over `old/a.jpg`, but `day1/a.jpg` not over `day2/late/a.jpg`.
        best, *others = sorted(ranked[max(ranked)], key=lambda path: len(self.folders[path]))
        tied = any(not set(self.folders[best]) < set(self.folders[path]) for path in others)
        return None if tied else best

    @cached_property
    def _by_upload_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = defaultdict(list)
        for stem, paths in self.by_stem.items():
            found[upload_name(stem)] += paths
        return found


def _parse(name: str) -> tuple[list[str], str]:
    """Return a written path's folders and its file name."""
    *folders, last = UPLOAD_FOLDER.sub("", folded(name).strip().replace("\\", "/")).split("/")
    return _without_generic(folders), last


def _named(by_stem: dict[str, list[Path]], name: str) -> list[Path]:
    stem = name.rpartition(".")[0] if is_image_name(name) else ""
    return by_stem.get(stem) or by_stem.get(name, [])


def _without_generic(folders: Iterable[str]) -> list[str]:
    """Drop the folders that differ between a photo and its labels."""
    generic = ("", ".", "..", "images", "jpegimages", "labels", "masks", "annotations")
    return [folder for folder in folders if folder not in generic]
