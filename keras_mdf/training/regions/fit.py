"""Training on regions, from cached features: head, coherence, fusion, refiner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...data.samples import Samples
from ...network.regions.model import MDF
from ...presets import Schedule
from ...progress import say
from ...runtime.graphs import refine_graph
from ...runtime.onnx_files import write_checked_graph
from ...stage.predictor import Graph
from ...stage.regions.coherence import Coherence
from ...stage.regions.fusion import Fusion
from ...stage.runners.onnx_runner import OnnxGraph
from ...stage.support.parallel import parallel_map
from ..data import TrainingData
from ..dense.samples import Shot, StoredShot
from ..estimate import region_seconds
from ..loop import History
from ..validation import Mapped
from .calibration import Scored, calibrate
from .empty_scenes import EmptyScenes
from .feature_cache import Entry, FeatureCache, Group
from .head import CachedScorer, adapt_head, beats_guessing, train_head
from .refiner import train_refiner, write_coarse_maps
from .samples import RegionSamples

EXTRA_SHARE = 3  # each extra working size sees a third of the photos


@dataclass
class RegionPhases:
    model: MDF
    schedule: Schedule
    train: list[Path]
    validation: list[Path]
    """Both are entries of the feature cache."""

    def train_head(self, run: Path, trained: bool) -> History:
        """A head that is `trained` already goes on gently, unless the task is new to it."""
        model, schedule = self.model, self.schedule
        samples = RegionSamples(model, self.train)
        if trained and beats_guessing(model, samples, schedule.seed):
            self.schedule = schedule = schedule.for_fine_tuning()
        else:
            if trained:  # unlearning is slow
                say("The head does worse than guessing on these masks, so it starts afresh")
                model.head.set_weights(type(model.head)(model.head.gain.shape[0]).get_weights())
            adapt_head(model, samples, schedule.seed)
        return train_head(
            model, samples, RegionSamples(model, self.validation), schedule, run / "head"
        )

    def finish(self, run: Path) -> tuple[Coherence, Fusion, History]:
        """Fit all that follows the head."""
        scorer = CachedScorer(self.model)
        parts = calibrate(score_entries(scorer, self.validation), self.model.settings)
        self._map = partial(scorer.map, *parts)
        if not self.model.settings.refiner:
            return *parts, []
        entries, count = self.train + self.validation, len(self.train)
        examples = write_coarse_maps(self.model, self._map, entries, run)
        history = train_refiner(
            self.model, examples[:count], examples[count:], self.schedule, run / "refiner"
        )
        self._map = partial(self._map, refine=self._refiner_in_onnx(scorer, run))
        return *parts, history

    @property
    def validation_shots(self) -> list[StoredShot]:
        return list(map(StoredShot.at, self.validation))

    def validation_maps(self) -> Iterator[Mapped]:
        """Yield the finished model's maps, at the working size."""

        def mapped(number: int) -> Mapped:
            entry = Entry(self.validation[number])
            return number, Shot(entry.sample.pixels, entry.sample.mask), self._map(entry)

        return parallel_map(mapped, range(len(self.validation)))

    def _refiner_in_onnx(self, scorer: CachedScorer, run: Path) -> Graph:
        """Training's kernels may be slow on single photos: see `runtime.onednn`."""
        entry = Entry(self.validation[0])
        inputs = {"photo": entry.sample.pixels, "coarse": self._map(entry)}
        inputs["hints"] = scorer.outputs(entry)["hints"]
        write_checked_graph(refine_graph(self.model), [inputs], path := run / "refine.onnx")
        return OnnxGraph(path, threads=1)


def cache_features(
    model: MDF, data: TrainingData, schedule: Schedule, *tests: Samples
) -> list[list[Path]]:
    """Return the cache entries to train on, those to validate on, and those of each of `tests`."""
    settings = model.settings
    own = data.samples(data.train, settings)
    empty = EmptyScenes(own, round(schedule.empty_scenes * len(own)), settings, schedule.seed)
    training: list[Samples] = [own, empty]
    for number, detail in enumerate(schedule.extra_detail):
        some = data.train[number % EXTRA_SHARE :: EXTRA_SHARE] or data.train
        training.append(data.samples(some, replace(settings, detail=detail)))
    groups = [Group(samples, schedule.regions_per_photo) for samples in training]
    groups.append(Group(data.samples(data.validation, settings), name="validation"))
    groups += [Group(test, name="test") for test in tests]
    seconds = region_seconds(model, sum(map(len, training)), schedule)
    entries = FeatureCache(model, schedule.seed).fill(groups, seconds)
    joined = [path for paths in entries[: len(training)] for path in paths]
    return [joined, *entries[len(training) :]]


def score_entries(scorer: CachedScorer, entries: Sequence[Path]) -> list[Scored]:
    def scored(entry: Entry) -> Scored:
        return Scored.of(scorer.levels(entry), entry.sample)

    return list(parallel_map(scored, map(Entry, entries)))
