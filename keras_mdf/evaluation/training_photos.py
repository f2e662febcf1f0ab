"""Keeping a model's own training photos out of its scores, or else saying that they are in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..data.folders import DataSet
from ..data.names import SPLIT_NAMES
from ..data.pairs import Pair
from ..data.splits import WHOLE
from ..progress import say
from ..stage.support.parallel import parallel_map
from ..store.lineage import Lineage, photo_id, plain_name


class TrainingPhotos:
    """Which of a data set's pairs each of several named models has trained on."""

    def __init__(self, models: Mapping[str, Lineage], data: DataSet) -> None:
        self.models, self.data = models, data
        self.ids: dict[Pair, str | None] = {}
        self.left_out = 0

    def choose(
        self, pairs: Sequence[Pair], split: str, limit: int | None, threads: int | None
    ) -> list[Pair]:
        """Return the pairs that no model trained on. If `split` trains, or none is left, all."""
        trained = frozenset().union(*(model.trained for model in self.models.values()))
        if trained:
            self.ids = dict(zip(pairs, parallel_map(_readable_id, pairs, threads), strict=True))
        unseen = [pair for pair in pairs if self.ids.get(pair) not in trained]
        if SPLIT_NAMES.get(split, split) in ("train", WHOLE) or not unseen:
            unseen = list(pairs)
        self.left_out, chosen = len(pairs) - len(unseen), unseen[:limit]
        for name in self.models:
            if line := self._notice(name, pairs, chosen):
                say(f"{self.data.name}: {line}")
        return chosen

    def record(self, name: str, scored: Sequence[Pair]) -> dict[str, Any]:
        """Return the counts for a result. The count is None where the model cannot tell."""
        model = self.models.get(name, Lineage())
        count = self._count(model.trained, scored)
        return {
            "training_photos": None if not count and self._unlisted(model, scored) else count,
            "training_photos_left_out": self.left_out,
        }

    def _notice(self, name: str, pairs: Sequence[Pair], chosen: Sequence[Pair]) -> str | None:
        model, warning = self.models[name], "so its scores may be too high"
        if count := self._count(model.trained, chosen):
            return f"{name} trained on {count} of the {len(chosen)} photos scored, {warning}"
        if unlisted := self._unlisted(model, chosen):
            return f"{name} trained on {unlisted} and does not record on which photos, {warning}"
        if self.left_out and (count := self._count(model.trained, pairs)):
            return (
                f"leaving out the {count} photos that {name} trained on; of the {len(chosen)} "
                f"scored, it was validated on {self._count(model.held_out, chosen)}"
            )
        return None

    def _count(self, ids: frozenset[str], pairs: Sequence[Pair]) -> int:
        return sum(self.ids.get(pair) in ids for pair in pairs)

    def _unlisted(self, model: Lineage, pairs: Sequence[Pair]) -> str | None:
        """Return a data set of the model's that, to judge by name and split, holds any of these."""
        for name, split in sorted(model.unlisted):
            trained_split = SPLIT_NAMES.get(split, split)
            shared = set(pairs) & {
                pair
                for key, held in self.data.splits.items()
                if WHOLE in (key, trained_split) or key == trained_split
                for pair in held
            }
            # The set may be part of this one, as `DUTS-TR/DUTS-TR-Image` is of `duts`.
            folders = {folder for pair in shared for folder in pair.photo.parts[-3:-1]}
            names = {Path(self.data.name).resolve().name, *folders}
            if shared and plain_name(name) in map(plain_name, names):
                return f"a data set named {name}"
        return None


def _readable_id(pair: Pair) -> str | None:
    with suppress(OSError):  # named when the photo is scored
        return photo_id(pair.photo)
    return None
