"""Which photos are for training, validation and testing. Test photos never train."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from ..stage.errors import MDFError, name_some
from ..stage.images.decoding import is_image_name
from ..stage.support.files import folded, sha256
from .names import SPLIT_NAMES, Index, parts_within, split_named
from .text import read_list

WHOLE = "all"
ORDER = ("train", "validation", "test")
LIST_SUFFIXES = (".txt", ".lst", ".csv")
HEADING = re.compile(r"(^|[\t,;])\W*(image|img|photo|file|name|path|id)[a-z_ ]*([\t,;\"]|$)", re.I)


class Group(NamedTuple):
    """The photos that one folder or file gives to a split."""

    source: str
    split: str
    photos: frozenset[Path]
    absent: tuple[str, ...] = ()
    """A message for each listed name that fits no photo."""


class Splits(NamedTuple):
    of_photo: dict[Path, str]
    """Photos that are left out have no entry."""
    missing: list[str]
    notes: list[str]


def assign(folder: Path, photos: Collection[Path], declared: Sequence[Group]) -> Splits:
    """Split the photos as lists or label files declare, and otherwise by their folders' names."""
    groups = list(declared)
    held_out = {photo for group in groups if group.split != "train" for photo in group.photos}
    listed = {group.split for group in groups}
    for group in _folder_groups(folder, photos):
        if group.split not in listed and (rest := group.photos - held_out):
            groups.append(group._replace(photos=rest))
    groups, passed_over = _one_for_each_split(folder, groups)
    for first, second in combinations(groups, 2):
        if shared := sorted(photo.name for photo in first.photos & second.photos):
            raise MDFError(
                f"{folder}: {first.source} and {second.source} both hold {name_some(shared)}; "
                "a photo may be in only one split"
            )

    of_photo = {photo: group.split for group in groups for photo in group.photos}
    unclaimed = [photo for photo in photos if photo not in of_photo]
    if not any(group.split == "train" for group in groups):
        barred = {photo for group in passed_over for photo in group.photos}
        of_photo |= {photo: "train" for photo in unclaimed if photo not in barred}
        unclaimed = [photo for photo in unclaimed if photo in barred]
    if set(of_photo.values()) == {"train"} and len(groups) < 2 and not unclaimed:
        of_photo = dict.fromkeys(of_photo, WHOLE)
    missing = [line for group in groups for line in group.absent]
    return Splits(of_photo, missing, left_out(folder, unclaimed, "in no split"))


def left_out(folder: Path, photos: Iterable[Path], cause: str) -> list[str]:
    """Return one line that names the photos, by their folders where there are many."""
    by_folder = defaultdict(list)
    for photo in sorted(photos):
        by_folder["/".join(parts_within(photo, folder)[:-1])].append(photo.name)
    places = [
        f"{place or '.'}/ ({name_some(names, 2)})" for place, names in sorted(by_folder.items())
    ]
    return [f"Left out, {cause}: {name_some(places, 8)}"] if places else []


def list_groups(folder: Path, files: Iterable[Path], photos: Collection[Path]) -> list[Group]:
    """Read lists such as `val.txt`, from VOC's folder for them, or else the topmost ones."""
    by_folder = defaultdict(list)
    for path in files:
        exact = path.stem.lower() in SPLIT_NAMES
        if path.suffix.lower() in LIST_SUFFIXES[: 2 + exact] and split_named(path.stem):
            by_folder[path.parent].append(path)
    if not by_folder:
        return []
    rank = {place: (place.name != "Segmentation", len(place.parts)) for place in by_folder}
    best = min(rank.values())
    index, groups = Index(folder, photos), []
    for path in (path for place in by_folder if rank[place] == best for path in by_folder[place]):
        group = read_group(path, str(split_named(path.stem)), index, photos)
        group = group._replace(source="/".join(parts_within(path, folder)))
        # A file such as `train_log.txt`, which names no photo, is not a list.
        if group.photos or (group.absent and path.stem.lower() in SPLIT_NAMES):
            groups.append(group)
    return groups


def read_group(path: Path, split: str, index: Index, photos: Collection[Path]) -> Group:
    """A line is a photo's name or path, maybe among other columns, or a folder of photos."""
    found: set[Path] = set()
    absent = []
    in_folder = defaultdict(list)
    for photo in photos:
        in_folder[folded(photo.parent.name)].append(photo)
    lines = [line for line in read_list(path) if not line.startswith("sep=")]  # a hint for Excel
    index = index.listing(lines)
    for number, line in enumerate(lines):
        matches = (index.find(guess, split) for guess in _names_in(line))
        if match := next(filter(None, matches), None):
            found.add(match)
        elif folded(line) in in_folder:
            found.update(in_folder[folded(line)])
        elif line.strip(",; ") and not (number == 0 and HEADING.search(line)):
            absent.append(f"{path} lists {line}, which fits no photo, or several")
    return Group(path.name, split, frozenset(found), tuple(absent))


def _names_in(line: str) -> list[str]:
    """Return what may be the photo's name in a line of a list, the likeliest first."""
    cells = [name for cell in re.split(r"[\t,;]", line) if (name := cell.strip("\"' "))]
    files = [cell for cell in cells if is_image_name(cell.rpartition("/")[2])]
    before_second_file = re.sub(r"(\.\w{3,4})\s.*", r"\1", line)
    # A number before a file's name is a row number, as pandas writes them.
    first = [cell for cell in cells[:1] if not (files and cell.isdecimal())]
    guesses = [line, *first, *files, before_second_file, *([] if files else line.split()[:1])]
    return [guess.strip("\"' ") for guess in guesses]


def copies(splits: Mapping[str, Sequence[Path]]) -> dict[Path, str]:
    """Return each photo that has a copy in a later split, with a line that says so."""
    by_size = defaultdict(list)
    for split in reversed(ORDER):
        for photo in splits.get(split, ()):
            with suppress(OSError):  # named when it is read
                by_size[photo.stat().st_size].append((split, photo))
    found = {}
    for alike in by_size.values():
        if len({split for split, _ in alike}) > 1:
            first: dict[str, tuple[str, Path]] = {}
            for split, photo in alike:
                with suppress(OSError):
                    other_split, other = first.setdefault(sha256(photo), (split, photo))
                    if other_split != split:
                        found[photo] = f"{photo} is in both {split} and {other_split}, as {other}"
    return found


def _folder_groups(folder: Path, photos: Collection[Path]) -> list[Group]:
    named: dict[str, set[Path]] = defaultdict(set)
    others = set()
    for photo in photos:
        folders = parts_within(photo, folder)[:-1]
        if names := [name for name in folders if split_named(name)]:
            exact = [name for name in names if name.lower() in SPLIT_NAMES]
            named[(exact or names)[0]].add(photo)
        else:
            others.add(folders)
    groups = [
        Group(f"{name}/", str(split_named(name)), frozenset(held))
        for name, held in sorted(named.items())
    ]
    # A single split-like name may be a subject (`train`, `test_tube`) or the name of the whole set.
    if len(groups) == 1 and (groups[0].split == "train" or not _is_exact(groups[0])):
        return groups if 0 < len(others) < 3 else []
    return groups


def _is_exact(group: Group) -> bool:
    return Path(group.source).stem.lower() in SPLIT_NAMES


def _one_for_each_split(folder: Path, groups: Sequence[Group]) -> tuple[list[Group], list[Group]]:
    """Return (chosen, passed over): `test` is chosen over `test_old`, but not over `testing`."""
    chosen = []
    for split in ORDER:
        rivals = [group for group in groups if group.split == split]
        rivals = [group for group in rivals if _is_exact(group)] or rivals
        if len({group.photos for group in rivals}) > 1:
            raise MDFError(
                f"{folder}: both {rivals[0].source} and {rivals[1].source} could be the {split} "
                "split; merge them, or rename one"
            )
        chosen += rivals[:1]
    return chosen, [group for group in groups if group not in chosen]
