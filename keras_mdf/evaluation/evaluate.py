"""A model's maps, or a folder of anyone's, scored against a data set's masks."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ..data.pairs import Pair, shape_problem
from ..data.sources import DataSource
from ..data.splits import WHOLE
from ..data.survey import random_sample
from ..progress import track
from ..stage.errors import MDFError, explain
from ..stage.images.finish import Finish
from ..stage.images.photos import Photo
from ..stage.images.pictures import finished_pixels
from ..stage.predictor import Predictor
from ..stage.support.arrays import Pixels, to_bytes
from ..stage.support.files import PathLike
from ..stage.support.parallel import cores, parallel_map, share_cores
from ..store.lineage import Lineage
from ..store.model_folder import locate
from .matting import is_matte
from .metrics import MAX_PIXELS, MapScore, Scores, score_map
from .stored_maps import StoredMaps
from .training_photos import TrainingPhotos

type MapSource = Callable[[Pair], Pixels]
PIXELS_AT_ONCE = 2 * MAX_PIXELS
SAMPLED_MASKS = 9
MIN_MATTE_SHARE = 1 / 3  # a set of mattes also has subjects with hard edges


def evaluate(pairs: Sequence[Pair], map_of: MapSource, workers: int | None = None) -> Scores:
    scored = parallel_map(lambda pair: _score(pair, map_of), pairs, workers)
    return Scores(list(track(scored, "Scoring", len(pairs))))


def predicted_maps(method: Predictor | MapSource) -> MapSource:
    if not isinstance(method, Predictor):
        return method
    return lambda pair: to_bytes(method.predict(pair.read_photo()))


class ScoringSet:
    """The pairs of a data set on which maps are scored. Every model is scored on the same ones.

    A pair that cannot be scored is an error, or where a partial copy is allowed, drops out.
    Photos that any of the named `models` trained on are left out. `threads` is for all photos.
    """

    def __init__(
        self,
        source: DataSource,
        split: str,
        limit: int | None,
        photos: bool,
        models: Mapping[str, PathLike | None] | None = None,
        threads: int | None = None,
    ) -> None:
        self.source = source
        pairs, self.data = source.for_scoring(split, photos=photos)
        lineages = {name: Lineage.read(locate(path)) for name, path in (models or {}).items()}
        self._training_photos = TrainingPhotos(lineages, self.data)
        self.pairs = self._training_photos.choose(pairs, split, limit, threads)
        self.inputs = [path for pair in self.pairs for path in (pair.photo, pair.mask)]
        problems = zip(self.pairs, parallel_map(shape_problem, self.pairs, threads), strict=False)
        self._leave_out({pair: cause for pair, cause in problems if cause} if photos else {})
        fit_in_memory = max(1, PIXELS_AT_ONCE // max(map(_pixel_count, self.pairs)))
        self.workers = min(share_cores(len(self.pairs))[0], fit_in_memory, threads or len(pairs))
        self.threads = (threads or cores()) // self.workers

    @cached_property
    def has_mattes(self) -> bool:
        """Whether the masks are true alpha mattes, judging by a sample."""
        mattes = []
        for pair in random_sample(self.pairs, SAMPLED_MASKS):
            with suppress(MDFError):  # reported when that pair is scored
                mattes.append(is_matte(pair.read_mask().values))
        return any(mattes) and sum(mattes) >= MIN_MATTE_SHARE * len(mattes)

    def stored_maps(self, folder: Path) -> MapSource:
        stored = StoredMaps(folder, self.pairs, self.data.split(WHOLE))
        self.inputs += stored.paths.values()
        self._leave_out(stored.missing)
        return stored

    def score(self, method: Predictor | MapSource, label: str = "Scoring") -> dict[Pair, MapScore]:
        problems: dict[Pair, str] = {}
        mattes = self.has_mattes

        def attempt(pair: Pair) -> MapScore | None:
            try:
                return _score(pair, method, mattes)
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

    def records(self, *models: str) -> list[dict[str, Any]]:
        """Return what each model's result should say of the photos that it was scored on."""
        of_data = self.source.accept(self.data)
        return [of_data | self._training_photos.record(name, self.pairs) for name in models]

    def _leave_out(self, problems: Mapping[Pair, str]) -> None:
        self.data = self.data.without(problems)
        self.pairs = [pair for pair in self.pairs if pair not in problems]
        if not self.source.allow_partial:
            self.data.require_complete()
        if not self.pairs:
            causes = "; ".join(self.data.missing[:2])
            raise MDFError(f"{self.data.name}: has no photo that can be scored: {causes}")


def _score(pair: Pair, method: Predictor | MapSource, mattes: bool = False) -> MapScore:
    """Against a matte, a model's alpha is that of its cut-out, and a stored map is its own."""
    if mattes and isinstance(method, Predictor):
        saliency, alpha = _map_and_alpha(method, pair.read_photo())
    else:
        saliency = alpha = predicted_maps(method)(pair)
    return score_map(saliency, pair.read_mask().values, alpha=alpha if mattes else None)


def _map_and_alpha(predictor: Predictor, photo: Photo) -> tuple[Pixels, Pixels]:
    saliency = predictor.predict(photo)
    cutout = finished_pixels(
        photo.as_displayed().in_srgb(), saliency, predictor.finishing(Finish("cutout"))
    )
    return to_bytes(saliency), cutout[..., 3].copy()


def _pixel_count(pair: Pair) -> int:
    with suppress(MDFError):  # stored maps are scored even if the photo cannot be read
        return math.prod(pair.size())
    return 1
