"""What every reader of labels is given, and what it returns."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...stage.batch.earlier_outputs import is_prediction
from ...stage.errors import MDFError
from ...stage.images.decoding import is_image_name
from ...stage.support.files import folded
from ...stage.support.listing import find_files
from ..masks import Salient
from ..names import MASK_WORDS, PREVIEW_WORDS, Index, parts_within, split_among
from ..pairs import Pair
from ..splits import Group
from ..text import read_json
from ..yolo_config import SUFFIXES, YoloConfig, read_config

DETECTOR_RUNS = re.compile(r"(^|/)runs/(segment|detect|\w+-seg)(/|$)")  # YOLO's own outputs


class TwoSourcesError(MDFError):
    """Two files or folders could be the labels, and nothing says which is meant."""

    @classmethod
    def between(cls, first: Path, second: Path, labelled: object) -> TwoSourcesError:
        if first == second:
            return cls(f"{first} labels {labelled} twice, in different ways; keep one")
        return cls(
            f"both {first} and {second} label {labelled}; give the folder or JSON file that you "
            "mean as masks (--masks), or move the other away"
        )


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


class Folder:
    """A folder to read, listed once. The arguments are those of `read_folder`."""

    def __init__(
        self, path: Path, masks: Path | None, salient: Salient, photos: bool, blank_allowed: bool
    ) -> None:
        self.config: YoloConfig | None = None  # the YAML file, if the user named one
        if path.is_file() and path.suffix.lower() in SUFFIXES:
            self.config = read_config(Path(os.path.abspath(path)))
            path = self.config.home
        elif path.is_file() and path.suffix.lower() == ".json":
            home = path.absolute().parent
            path, masks = home.parent if home.name.lower() == "annotations" else home, path
        if not path.is_dir():
            raise MDFError(f"{path}: no such folder")
        if masks and not masks.exists():
            raise MDFError(f"{masks}: no such folder or file")
        if masks and masks.resolve().is_relative_to(path.resolve()):
            masks = path / masks.resolve().relative_to(path.resolve())  # spelled as in `files`
        self.path, self.masks, self.salient = path, masks, salient
        self.needs_photos, self.blank_allowed = photos, blank_allowed

        self.files = self.label_files = _without_detector_runs(path)
        if masks:
            self.label_files = [masks] if masks.is_file() else find_files(masks, bool)
        self.documents, self.broken_documents = _read_documents(self.label_files)
        images = [
            file
            for file in self.files
            if is_image_name(file.name) and not any(map(PREVIEW_WORDS.search, self.above(file)))
        ]
        self.predictions = self._predictions(images)
        self.photos = [image for image in images if image not in self.predictions]

    @cached_property
    def index(self) -> Index:
        masks_apart = [
            path for path in self.photos if not any(map(MASK_WORDS.search, self.above(path)))
        ]
        return Index(self.path, masks_apart or self.photos)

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

    def _predictions(self, images: Iterable[Path]) -> set[Path]:
        """Return what `predict` made of the photos here, unless it lies where masks are kept."""
        namesakes = defaultdict(list)
        for path in images:
            if not (self.masks and self.masks in path.parents):
                mask_folders = tuple(filter(MASK_WORDS.search, self.above(path)))
                namesakes[mask_folders, folded(path.name.partition(".")[0])].append(path)
        found: set[Path] = set()
        for paths in namesakes.values():
            if len(paths) > 1 and len(ours := set(filter(is_prediction, paths))) < len(paths):
                found |= ours
        return found


def _without_detector_runs(folder: Path) -> list[Path]:
    files = find_files(folder, bool)
    places = {path.parent for path in files}
    runs = {p for p in places if DETECTOR_RUNS.search(p.relative_to(folder).as_posix())}
    return [path for path in files if path.parent not in runs] if runs else files


def _read_documents(files: Iterable[Path]) -> tuple[dict[Path, Any], dict[Path, str]]:
    """Return what each JSON file holds, and why the others cannot be read."""
    documents, broken = {}, {}
    for path in files:
        if path.suffix.lower() == ".json":
            try:
                documents[path] = document = read_json(path)
            except MDFError as error:
                broken[path] = str(error)
                continue
            if isinstance(document, dict) and document.get("imageData"):
                # Thousands of embedded photos would fill the memory.
                document["imageData"] = hash(str(document["imageData"]))
    return documents, broken
