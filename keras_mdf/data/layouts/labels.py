"""What every reader of labels is given, and what it returns."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...stage.errors import MDFError
from ...stage.images.decoding import is_image_name
from ...stage.listing import find_files
from ..masks import Salient
from ..names import MASK_WORDS, PREVIEW_WORDS, Index, parts_within, split_among
from ..pairs import Pair
from ..splits import Group
from ..text import read_json


@dataclass(frozen=True)
class Labels:
    form: str
    meaning: str
    """What is salient, in words."""
    pairs: list[Pair]
    lone: dict[Path, str] = field(default_factory=dict)
    """Files that make no pair, and why. They matter only if they fall into a split."""
    missing: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    """The splits that the labels themselves declare."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    """A folder to read, listed once. The fields are those of `read_folder`."""

    path: Path
    masks: Path | None
    salient: Salient
    needs_photos: bool
    blank_allowed: bool

    @staticmethod
    def at(
        path: Path, masks: Path | None, salient: Salient, needs_photos: bool, blank_allowed: bool
    ) -> Folder:
        if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
            path = path.parent
        elif path.is_file() and path.suffix.lower() == ".json":
            home = path.absolute().parent
            path, masks = home.parent if home.name.lower() == "annotations" else home, path
        if not path.is_dir():
            raise MDFError(f"{path}: no such folder")
        if masks and not masks.exists():
            raise MDFError(f"{masks}: no such folder or file")
        return Folder(path, masks, salient, needs_photos, blank_allowed)

    @cached_property
    def files(self) -> list[Path]:
        return find_files(self.path, lambda name: True)

    @cached_property
    def label_files(self) -> list[Path]:
        if self.masks is None:
            return self.files
        return [self.masks] if self.masks.is_file() else find_files(self.masks, lambda name: True)

    @cached_property
    def photos(self) -> list[Path]:
        """The images, but for previews."""
        return [
            path
            for path in self.files
            if is_image_name(path.name) and not any(map(PREVIEW_WORDS.search, self.above(path)))
        ]

    @cached_property
    def index(self) -> Index:
        masks_apart = [
            path for path in self.photos if not any(map(MASK_WORDS.search, self.above(path)))
        ]
        return Index(self.path, masks_apart or self.photos)

    @property
    def documents(self) -> dict[Path, Any]:
        """What each JSON file holds."""
        return self._parsed[0]

    @property
    def broken_documents(self) -> dict[Path, str]:
        return self._parsed[1]

    def above(self, path: Path) -> tuple[str, ...]:
        """Return the names of the folders between ours, or that of the masks, and a file."""
        within_masks = self.masks is not None and self.masks in path.parents
        return parts_within(path, self.masks if self.masks and within_masks else self.path)[:-1]

    def names(self, photos: Iterable[Path], groups: Iterable[Group] = ()) -> dict[Path, str]:
        """Name each photo as `predict` would, given the folder that holds its split."""
        declared = {photo: group.split for group in groups for photo in group.photos}
        by_split: dict[str | None, list[Path]] = {}
        for photo in photos:
            split = declared.get(photo) or split_among(self.above(photo))
            by_split.setdefault(split, []).append(photo)
        names = {}
        for held in by_split.values():
            home = os.path.commonpath([photo.absolute().parent for photo in held])
            stems = [
                photo.absolute().relative_to(home).with_suffix("").as_posix() for photo in held
            ]
            suffixed = len(set(stems)) < len(stems)
            for photo, stem in zip(held, stems, strict=True):
                names[photo] = stem + photo.suffix * suffixed
        return names

    @cached_property
    def _parsed(self) -> tuple[dict[Path, Any], dict[Path, str]]:
        documents, broken = {}, {}
        for path in self.label_files:
            if path.suffix.lower() == ".json":
                try:
                    documents[path] = document = read_json(path)
                except MDFError as error:
                    broken[path] = str(error)
                    continue
                if isinstance(document, dict) and document.get("imageData"):
                    document["imageData"] = True  # thousands of photos would fill the memory
        return documents, broken
