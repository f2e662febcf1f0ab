"""A model's maps, or a folder of anyone's, scored against a data set's masks."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..data.masks import read_map
from ..data.pairs import Pair, match, named_images, shape_problem
from ..data.sources import DataSource
from ..progress import track
from ..stage.arrays import Pixels, to_bytes
from ..stage.errors import MDFError, explain
from ..stage.parallel import cores, parallel_map, share_cores
from ..stage.predicts import Predicts
from .metrics import MOST_PIXELS, MapScore, Scores, score_map

type MapSource = Callable[[Pair], Pixels]
PIXELS_AT_ONCE = 2 * MOST_PIXELS


def evaluate(pairs: Sequence[Pair], map_of: MapSource, workers: int | None = None) -> Scores:
    scored = parallel_map(lambda pair: _score(pair, map_of), pairs, workers)
    return Scores(list(track(scored, "Scoring", len(pairs))))


def predicted_maps(predictor: Predicts) -> MapSource:
    return lambda pair: to_bytes(predictor.predict(pair.read_photo()))


class StoredMaps:
    """The maps in a folder, found by the names of the photos."""

    def __init__(self, folder: Path, pairs: Sequence[Pair]) -> None:
        maps = named_images(folder)
        photos = [(pair.name, pair.photo) for pair in pairs]
        by_photo = {found.photo: found.mask for found in match(photos, maps).pairs}
        # Where there are no photos, the pairs bear the masks' names, such as `cat_mask`.
        by_mask = {found.mask: found.photo for found in match(maps, photos).pairs}
        found = by_mask | by_photo
        self.paths = {pair: found[pair.photo] for pair in pairs if pair.photo in found}
        self.missing = {
            pair: f"{pair.name} has no map in {folder}" for pair in pairs if pair not in self.paths
        }
        if not self.paths:
            raise MDFError(f"{folder}: holds no map named like a mask, such as {pairs[0].name}.png")

    def __call__(self, pair: Pair) -> Pixels:
        return read_map(self.paths[pair])


class ScoringSet:
    """The pairs of a data set on which maps are scored. Every model is scored on the same ones.

    A pair that cannot be scored is an error, or where a partial copy is allowed, drops out.
    """

    def __init__(self, source: DataSource, split: str, limit: int | None, photos: bool) -> None:
        self.source = source
        self.pairs, self.data = source.for_scoring(split, limit, photos=photos)
        self.inputs = [path for pair in self.pairs for path in (pair.photo, pair.mask)]
        problems = zip(self.pairs, parallel_map(shape_problem, self.pairs), strict=False)
        self._leave_out({pair: cause for pair, cause in problems if cause} if photos else {})
        fit_in_memory = max(1, PIXELS_AT_ONCE // max(map(_pixel_count, self.pairs)))
        self.workers = min(share_cores(len(self.pairs))[0], fit_in_memory)
        self.threads = cores() // self.workers

    def stored_maps(self, folder: Path) -> MapSource:
        stored = StoredMaps(folder, self.pairs)
        self.inputs += stored.paths.values()
        self._leave_out(stored.missing)
        return stored

    def score(self, map_of: MapSource, label: str = "Scoring") -> dict[Pair, MapScore]:
        problems: dict[Pair, str] = {}

        def attempt(pair: Pair) -> MapScore | None:
            try:
                return _score(pair, map_of)
            except MDFError as error:
                if not self.source.allow_partial:
                    raise
                problems[pair] = explain(error)
                return None

        found = track(parallel_map(attempt, self.pairs, self.workers), label, len(self.pairs))
        scored = {pair: score for pair, score in zip(self.pairs, found, strict=True) if score}
        self._leave_out(problems)
        return scored

    def kept(self, scored: Mapping[Pair, MapScore]) -> Scores:
        """Return the scores of the pairs that have not dropped out since."""
        return Scores([scored[pair] for pair in self.pairs])

    def record(self) -> dict[str, Any]:
        return self.source.accept(self.data)

    def _leave_out(self, problems: Mapping[Pair, str]) -> None:
        self.data = self.data.without(problems)
        self.pairs = [pair for pair in self.pairs if pair not in problems]
        if not self.source.allow_partial:
            self.data.require_complete()
        if not self.pairs:
            causes = "; ".join(self.data.missing[:2])
            raise MDFError(f"{self.data.name}: has no photo that can be scored: {causes}")


def _score(pair: Pair, map_of: MapSource) -> MapScore:
    return score_map(map_of(pair), pair.read_mask().values)


def _pixel_count(pair: Pair) -> int:
    with suppress(MDFError):  # stored maps are scored even if the photo cannot be read
        return math.prod(pair.size())
    return 1
