"""A data set's folder: its labels, in whichever form they have, and its splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..stage.errors import MDFError, name_some
from .layouts import read_labels
from .layouts.cutouts import lend_textures
from .layouts.labels import Folder
from .masks import Salient
from .names import SPLIT_NAMES, Index
from .pairs import Pair
from .splits import ORDER, WHOLE, assign, copies, left_out, list_groups

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class DataSet:
    name: str
    splits: dict[str, list[Pair]]
    """`train`, `validation` and `test`, or the single split `all`."""
    missing: list[str] = field(default_factory=list)
    """What a partial copy lacks, one line a problem."""
    notes: list[str] = field(default_factory=list)
    """How it was read, and what was left out."""

    def require_complete(self) -> None:
        if self.missing:
            raise MDFError(
                f"{self.name}: incomplete: {name_some(self.missing)}; to use what is there, "
                "allow partial data (in TFDS, choose a config that ends in _partial)"
            )

    def without(self, faulty: Mapping[Pair, str]) -> DataSet:
        """Return the set less these pairs, with the cause of each added to `missing`."""
        splits = {
            split: [pair for pair in pairs if pair not in faulty]
            for split, pairs in self.splits.items()
        }
        return replace(self, splits=splits, missing=[*faulty.values(), *self.missing])

    def split(self, name: str) -> list[Pair]:
        """Return a split. A data set without splits returns all of its pairs."""
        key = SPLIT_NAMES.get(name, name)
        if WHOLE in self.splits or key == WHOLE:
            return [pair for pairs in self.splits.values() for pair in pairs]
        if not self.splits.get(key):
            there = ", ".join(key for key, pairs in self.splits.items() if pairs)
            raise MDFError(f"{self.name}: has no {name} split, only {there}")
        return self.splits[key]

    def for_training(
        self, split: str, seed: int, limit: int | None, max_validation: int
    ) -> tuple[list[Pair], list[Pair]]:
        """Return (train, validation): the data set's own validation split, else a seeded one."""
        generator = np.random.default_rng(seed)

        def drawn(pairs: list[Pair]) -> list[Pair]:
            return [pairs[index] for index in generator.permutation(len(pairs))]

        train = drawn(self.split(split))[:limit]
        own = self.splits.get("validation", [])
        if own and not set(own) & set(train):
            count = max_validation if limit is None else min(max_validation, max(2, limit // 5))
            return train, drawn(own)[:count]
        if len(train) < 2:
            raise MDFError(f"{self.name}: training needs at least 2 photos, not {len(train)}")
        wanted = max(round(VALIDATION_SHARE * len(train)), min(8, len(train) // 5), 1)
        held_out = min(wanted, max_validation)
        return train[held_out:], train[:held_out]


def read_folder(
    path: Path,
    masks: Path | None = None,
    salient: Salient = None,
    *,
    photos: bool = True,
    blank_allowed: bool = False,
) -> DataSet:
    """Read a folder of photos and labels, or a file of labels with the photos around it.

    `masks` is the folder or file of labels, where it lies elsewhere. Without `photos`, masks
    alone will do, and each stands in for its photo. `blank_allowed` accepts masks that are nearly
    all empty or full.
    """
    folder = Folder(path, masks, salient, photos, blank_allowed)
    labels = read_labels(folder)
    everything = [pair.photo for pair in labels.pairs] + list(labels.lone)
    label_files = {pair.mask for pair in labels.pairs} | set(labels.lone)
    lists = [file for file in folder.files if file not in label_files]
    groups = labels.groups
    if folder.config and not groups:
        groups = folder.config.groups(everything, Index(folder.path, everything))
    groups = groups or list_groups(folder.path, lists, everything)
    assigned = assign(folder.path, everything, groups)

    splits = {
        split: lend_textures(pairs)
        for split in (*ORDER, WHOLE)
        if (pairs := [pair for pair in labels.pairs if assigned.of_photo.get(pair.photo) == split])
    }
    missing = labels.missing + assigned.missing
    missing += [cause for file, cause in labels.lone.items() if file in assigned.of_photo]
    if not splits:
        raise MDFError(f"{path}: no photo is usable: {name_some(missing, 3)}")
    data = DataSet(str(path), splits, missing)
    if photos:  # two masks may be alike by chance
        copied = copies({split: [pair.photo for pair in splits[split]] for split in splits})
        data = data.without({p: copied[p.photo] for p in labels.pairs if p.photo in copied})
    counts = ", ".join(f"{split} {len(pairs)}" for split, pairs in data.splits.items())
    reading = f"{path} ({labels.form}; {counts}): {labels.meaning}"
    ours = left_out(folder.path, folder.predictions, "written by predict")
    return replace(data, notes=[reading, *labels.notes, *assigned.notes, *ours])
