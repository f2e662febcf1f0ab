"""What DATA means: a folder, the name of a public set, or the built-in scenes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..progress import say, track
from ..stage.errors import MDFError, name_some
from ..stage.support.files import PathLike
from ..stage.support.parallel import parallel_map, share_cores
from ..store.cache import cache_folder, made_once
from .folders import DataSet, read_folder
from .masks import SALIENT_ABOVE, Salient
from .pairs import Pair, shape_problem
from .scenes import write_demo
from .splits import WHOLE

DEMO = "demo"


@dataclass(frozen=True)
class DataSource:
    """DATA, and the options that say how to read it."""

    name: PathLike
    masks: Path | None = None
    manual_dir: Path | None = None
    data_dir: str | None = None
    allow_partial: bool = False
    salient: Salient = None
    find_named: Callable[[DataSource, str, bool], DataSet] | None = None
    """`keras_mdf_tfds.find_named`. The builders lie above this package, so it is handed in."""

    @property
    def is_named(self) -> bool:
        name = str(self.name)
        return name.isidentifier() and name != DEMO and not Path(name).is_dir()

    def find(
        self,
        split: str = WHOLE,
        *,
        validation: bool = False,
        photos: bool = True,
        blank_allowed: bool = False,
    ) -> DataSet:
        """Return the data set, unchecked, and say how it was read. See `read_folder`.

        Of a named set, only `split` is fetched, and if asked its validation split.
        """
        if self.is_named and self.find_named:
            data = self.find_named(self, split, validation)
        elif str(self.name) == DEMO and not Path(DEMO).is_dir():
            folder = made_once(cache_folder("datasets") / "demo-1", write_demo)
            data = DataSet(DEMO, read_folder(folder, salient=self.salient).splits)
        else:
            data = read_folder(
                Path(self.name),
                self.masks,
                self.salient,
                photos=photos,
                blank_allowed=blank_allowed,
            )
        for note in data.notes:
            say(note)
        return data

    def accept(self, data: DataSet) -> dict[str, Any]:
        """Refuse a partial copy unless it was allowed, and return what results should record."""
        if not self.allow_partial:
            data.require_complete()
        elif data.missing:
            say(f"Using a partial copy: {name_some(data.missing, 3)}")
        return {"partial": bool(data.missing), "missing": len(data.missing)}

    def checked(self, data: DataSet) -> DataSet:
        """Read every pair, and return the set with the faulty ones noted for `accept`."""
        return data.without(_problems(data.split(WHOLE)))

    def for_scoring(
        self, split: str = "test", *, photos: bool = True
    ) -> tuple[list[Pair], DataSet]:
        """Return a split's pairs, sorted by name, and their data set, to hand to `accept`.

        Labelling tools often write no test split. The validation split then stands in.
        """
        data = self.find(split, photos=photos)
        if split == "test" and not data.splits.get("test") and data.splits.get("validation"):
            say(f"{data.name} has no test split, so its validation split is scored")
            split = "validation"
        return sorted(data.split(split), key=lambda pair: pair.name), data

    def for_training(
        self, split: str, seed: int, limit: int | None, max_validation: int
    ) -> tuple[list[Pair], list[Pair], dict[str, Any], DataSet]:
        """Return (train, validation, the manifest's record, their set). Every pair can be read."""
        data = self.find(split, validation=True)
        checked: set[Pair] = set()
        while True:  # a pair that drops out makes room for another, which is checked in turn
            if not self.allow_partial:
                data.require_complete()
            train, validation = data.for_training(split, seed, limit, max_validation)
            fresh = [pair for pair in train + validation if pair not in checked]
            if not (problems := _problems(fresh)):
                break
            checked.update(fresh)
            data = data.without(problems)
        record = {"name": Path(data.name).resolve().name, "split": split, "limit": limit}
        record |= {"public": self.is_named} | self.accept(data)
        if not any(pair.read_mask().values.max() > SALIENT_ABOVE for pair in train):
            raise MDFError(f"{train[0].mask}: it and every other training mask is empty")
        if not any(map(_shows_object, validation)):
            moved = _some_with_objects(train, len(validation))
            train = [pair for pair in train if pair not in moved]
            validation = [*moved, *validation][:max_validation]
            remedy = f"{len(moved)} of the training photos join them"
            say(
                "No validation photo has both an object and background, so "
                + (remedy if moved else "they cannot tell a better model from a worse one")
            )
        return train, validation, record, data


def _shows_object(pair: Pair) -> bool:
    values = pair.read_mask().values
    return bool(values.min() <= SALIENT_ABOVE < values.max())


def _some_with_objects(train: Sequence[Pair], limit: int) -> list[Pair]:
    """Return a fifth of the pairs that show an object, up to `limit`, but never the only one."""
    found = list(islice(filter(_shows_object, train), 5 * limit))
    return found[: max(1, len(found) // 5)] if len(found) > 1 else []


def _problems(pairs: Sequence[Pair]) -> dict[Pair, str]:
    def problem(pair: Pair) -> str | None:
        try:
            pair.read_photo(), pair.read_mask()
        except MDFError as error:
            return str(error)
        return shape_problem(pair)

    workers, _ = share_cores(len(pairs))
    found = track(parallel_map(problem, pairs, workers), "Checking", len(pairs))
    return {pair: cause for pair, cause in zip(pairs, found, strict=True) if cause}
