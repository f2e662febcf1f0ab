"""A YOLO data set's YAML file: its class names, and where each split lies."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from ..stage.errors import MDFError
from .names import SPLIT_NAMES, Index, split_among, split_named
from .splits import Group, read_group
from .text import read_yaml, reading

SUFFIXES = (".yaml", ".yml")
SPLIT_KEYS = ("train", "test", "val", "valid", "validation")


@dataclass(frozen=True)
class YoloConfig:
    file: Path
    names: dict[str, str]
    """The name of each class id."""
    places: dict[str, list[Path]]
    """Each split's folders of photos, or lists of them."""
    home: Path
    """The folder that holds every split."""
    has_key_points: bool

    def groups(self, photos: Collection[Path], index: Index) -> list[Group]:
        groups: list[Group] = []
        for key, places in self.places.items():
            held: set[Path] = set()
            absent: list[str] = []
            for place in places:
                if place.is_file():
                    listed = read_group(place, SPLIT_NAMES[key], index, photos)
                    held |= listed.photos
                    absent += listed.absent
                else:
                    held |= {photo for photo in photos if place in photo.parents}
            # Ultralytics demands `val`, so people point it at another split.
            repeated = held and any(held == group.photos for group in groups)
            if (held or absent) and not repeated:
                source = f"{self.file.name}'s {key}"
                groups.append(Group(source, SPLIT_NAMES[key], frozenset(held), tuple(absent)))
        return groups


def find_config(folder: Path, files: Iterable[Path]) -> YoloConfig | None:
    """Read the topmost YAML file that describes a data set, `data.yaml` before any other."""

    def rank(path: Path) -> tuple[int, bool]:
        return len(path.parts), path.stem != "data"

    for _, paths in groupby(
        sorted((p for p in files if p.suffix.lower() in SUFFIXES), key=rank), rank
    ):
        found = [
            read_config(path, folder)
            for path in paths
            if path.stem == "data" or _is_config(read_yaml(path))
        ]
        for other in found[1:]:
            if (other.names, other.places) != (found[0].names, found[0].places):
                raise MDFError(
                    f"{folder}: both {found[0].file} and {other.file} describe the data set; "
                    "give one of them as the data"
                )
        if found:
            return found[0]
    return None


def read_config(file: Path, within: Path | None = None) -> YoloConfig:
    """`within` is the folder that the user named, outside which no path is followed."""
    if not _is_config(document := read_yaml(file)):
        raise MDFError(f"{file}: not valid YOLO settings: it has neither names nor train")
    with reading(file, "YOLO settings"):
        if isinstance(names := document.get("names") or [], str):
            raise ValueError("names must be a list of the classes")
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        written = {
            key: [value] if isinstance(value, str) else value
            for key in SPLIT_KEYS
            if (value := document.get(key))
        }
        root, places = _locate(file, document.get("path") or ".", written, within)
    if written and not places and (within is None or "path" in document):
        first = PurePosixPath(document.get("path") or ".", next(iter(written.values()))[0])
        raise MDFError(f"{file}: none of its splits is there, such as {first}")
    homes = [_home(place, root) for held in places.values() for place in held] or [root]
    return YoloConfig(
        file,
        {str(number): str(name) for number, name in numbered},
        places,
        Path(os.path.commonpath(homes)),
        "kpt_shape" in document,
    )


def _is_config(document: Any) -> bool:
    return isinstance(document, dict) and (
        "names" in document or isinstance(document.get("train"), str | list)
    )


def _locate(
    file: Path, path: str, written: dict[str, list[str]], within: Path | None
) -> tuple[Path, dict[str, list[Path]]]:
    """Return the folder that `path:` means, and the places in it that exist."""
    for root in [*_existing(file.parent, path, within), file.parent]:
        places: dict[str, list[Path]] = {}
        for key, entries in written.items():
            for entry in entries:
                # The end of `valid/images` must not be taken for a plain `images`.
                split = split_among(_parts(entry)[-2:])
                fitting = (
                    place
                    for place in _existing(root, entry, within)
                    if split is None or split_among(place.parts[-2:]) == split
                )
                if place := next(fitting, None):
                    places.setdefault(key, []).append(place)
        if places:
            break
    return root, places


def _existing(root: Path, written: str, within: Path | None) -> list[Path]:
    """Return what a path may mean. It is often another machine's, so its ends are tried too."""
    parts = [part for part in _parts(written) if part.strip("./")]
    ends = [root.joinpath(*parts[start:]) for start in range(len(parts))]
    exact = Path(os.path.abspath(root.joinpath(*_parts(written))))
    if within is None:
        ends.insert(0, exact)
    elif exact.is_relative_to(top := os.path.abspath(within)):
        ends.insert(0, within / exact.relative_to(top))
    return [path for path in ends if os.path.exists(path)]


def _parts(written: str) -> tuple[str, ...]:
    return PurePosixPath(written.replace("\\", "/")).parts


def _home(place: Path, root: Path) -> Path:
    """Return the folder that holds a split's photos and its labels: `v2` for `v2/images/val`."""
    if place.is_file():
        return root
    if not place.is_relative_to(root):
        root = place.parent.parent
    parts = place.relative_to(root).parts[:-1]
    return root.joinpath(*takewhile(lambda name: name != "images" and not split_named(name), parts))
