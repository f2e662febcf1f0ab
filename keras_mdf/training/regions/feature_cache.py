"""The frozen backbone's output for each photo, computed once and kept on disk."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.samples import Samples, SegmentedSample
from ...network.backbones.catalogue import declaration
from ...network.regions.model import MDF
from ...presets import Schedule
from ...progress import duration, say, track
from ...runtime import onednn
from ...runtime.agreement import FLOAT32_TOLERANCE, compare_runner
from ...runtime.devices import fastest_precision, has_gpu
from ...runtime.graphs import graph_function
from ...runtime.onnx_files import write_onnx_graph
from ...runtime.sources import graph_code
from ...stage.predictor import Graph
from ...stage.regions.table import Regions
from ...stage.regions.views import distinct_rows, graph_inputs
from ...stage.runners.onnx_runner import OnnxGraph
from ...stage.support.arrays import Integers
from ...stage.support.fingerprints import fingerprint
from ...stage.support.parallel import parallel_map, share_cores
from ...store.cache import cache_folder, made_once, require_space
from ...store.tensor_files import read_tensors, write_tensors
from ..data import TrainingData
from ..precision import computing_in
from .empty_scenes import EmptyScenes
from .targets import region_targets

# Raise it with any change to what an entry holds, or to the numbers that a backbone gives.
ENTRY_VERSION = 1
EXTRA_SHARE = 3  # each extra working size sees a third of the photos


@dataclass(frozen=True)
class Group:
    """Samples of which the same number of regions is wanted; 0 means all."""

    samples: Samples
    regions_per_photo: int = 0
    name: str = "training"


type Job = tuple[SegmentedSample, Path, Group]


class Entries(NamedTuple):
    training: list[Path]
    validation: list[Path]
    test: list[Path]


def cache_features(
    model: MDF, data: TrainingData, schedule: Schedule, test: Samples = ()
) -> Entries:
    settings = model.settings
    own = data.samples(data.train, settings)
    empty = EmptyScenes(own, round(schedule.empty_scenes * len(own)), settings, schedule.seed)
    training: list[Samples] = [own, empty]
    for number, detail in enumerate(schedule.extra_detail):
        some = data.train[number % EXTRA_SHARE :: EXTRA_SHARE] or data.train
        training.append(data.samples(some, replace(settings, detail=detail)))
    groups = [Group(samples, schedule.regions_per_photo) for samples in training]
    groups += (
        Group(data.samples(data.validation, settings), name="validation"),
        Group(test, name="test"),
    )
    *parts, validation, tests = FeatureCache(model, schedule.seed).fill(groups)
    return Entries([path for paths in parts for path in paths], validation, tests)


class FeatureCache:
    """An entry is one file: a sample, its targets, and the backbone's features for it.

    Its name is a hash of all that those depend on, so runs can share it.
    """

    def __init__(self, model: MDF, seed: int) -> None:
        self.model, self.seed = model, seed
        self.folder = cache_folder("features")
        self.settings = settings = model.settings
        self.pooled = settings.method.one_pass
        # onnxruntime is the faster on a transformer, and TensorFlow on convolutions.
        self.on_onnx = self.pooled and declaration(settings.backbone).transformer and not has_gpu()
        can_mix = model.backbone.mixed_layers() and not self.on_onnx
        self.precision = fastest_precision() if can_mix else "float32"
        layers = settings.backbone, settings.layer, settings.tune, settings.pixels
        views = settings.features, None if self.pooled else settings.views
        updates = [variable.numpy() for variable in model.backbone.adapted_variables().values()]
        self.encoder_key = fingerprint(
            model.backbone.sha256, layers, views, self.precision, ENTRY_VERSION, *updates
        )

    def fill(self, groups: Sequence[Group]) -> list[list[Path]]:
        """Return each group's entries, computing the missing ones after saying what they cost."""
        entries = [[self._path(sample, group) for sample in group.samples] for group in groups]
        if not (missing := sum(map(_count_absent, entries))):
            say("The features are cached")
            return entries
        workers, threads = share_cores(missing)
        encode = self._encoder(threads)
        seconds, size = self._try_each(encode, groups, entries)
        # TensorFlow spreads even one photo over every core.
        say(
            f"Expecting about {duration(seconds / (workers if self.on_onnx else 1))} for features, "
            f"and {size / 1e9:.2f} GB of disk in {self.folder}"
        )
        require_space(self.folder, size)

        for group, paths in zip(groups, entries, strict=True):
            if count := _count_absent(paths):
                jobs = _absent(group, paths)
                written = parallel_map(lambda job: self._write(encode, *job), jobs, workers)
                for _ in track(written, f"Features of {group.name} photos", count):
                    pass
        return entries

    def _try_each(
        self, encode: Graph, groups: Sequence[Group], entries: Sequence[list[Path]]
    ) -> tuple[float, float]:
        """Write each group's first entries, and return the seconds and bytes that all will take."""

        def timed(job: Job) -> float:
            started = time.monotonic()
            self._write(encode, *job)
            return time.monotonic() - started

        seconds = size = 0.0
        for group, paths in zip(groups, entries, strict=True):
            if count := _count_absent(paths):
                tries = 1 if seconds else 2  # the very first only warms up
                trial = list(itertools.islice(_absent(group, paths), tries))
                seconds += min(map(timed, trial)) * count
                size += trial[0][1].stat().st_size * (count - len(trial))
        return seconds, size

    def _encoder(self, threads: int | None) -> Graph:
        graph = graph_function(self.model, "encode")
        if not self.on_onnx:
            with computing_in(self.precision, *self.model.backbone.mixed_layers()):
                return graph.on_arrays(self.pooled and onednn.is_slow_on_single_photos())

        def write(draft: Path) -> None:
            write_onnx_graph(graph, draft)
            difference = compare_runner(self.model, {"encode": OnnxGraph(draft)})
            difference.require_within(FLOAT32_TOLERANCE)

        path = cache_folder("graphs") / f"{fingerprint(self.encoder_key, graph_code())}.onnx"
        return OnnxGraph(made_once(path, write), threads)

    def _path(self, sample: SegmentedSample, group: Group) -> Path:
        sampled = group.regions_per_photo and not self.pooled
        draw = (group.regions_per_photo, self.seed) if sampled else None
        content: tuple[np.ndarray, ...]
        content = sample.pixels, sample.mask, sample.regions.labels, sample.regions.levels
        content += () if sample.void is None else (sample.void,)
        return (
            self.folder
            / f"{fingerprint(self.encoder_key, self.settings.loss, draw, *content)}.safetensors"
        )

    def _write(self, encode: Graph, sample: SegmentedSample, path: Path, group: Group) -> None:
        rows, _ = distinct_rows(sample.regions, self.settings)
        fractions, importance = region_targets(sample, self.settings)
        if not self.pooled and 0 < group.regions_per_photo < np.count_nonzero(importance):
            generator = np.random.default_rng(int(path.stem, 16))
            drawn = generator.choice(
                len(rows), group.regions_per_photo, False, importance / importance.sum()
            )
            rows, fractions, importance = rows[drawn], fractions[drawn], np.ones(len(drawn))
        inputs = graph_inputs(sample.pixels, sample.regions, rows, self.settings)
        entry = encode(inputs) | (inputs if self.pooled else {})
        entry |= {name: _to_half(entry[name]) for name in ("features", "weights") if name in entry}
        entry |= {
            "photo": sample.pixels,
            "mask": sample.mask,
            "labels": _narrow(sample.regions.labels),
            "levels": _narrow(sample.regions.levels),
            "fractions": fractions,
            "importance": importance,
        }
        if sample.void is not None:
            entry["void"] = sample.void * np.uint8(255)
        write_tensors(path, entry)


class Entry:
    """An entry read whole."""

    def __init__(self, path: Path) -> None:
        self.tensors = read_tensors(path)
        self.sample = read_sample(path)


def read_sample(path: Path) -> SegmentedSample:
    entry = read_tensors(path, ["photo", "mask", "labels", "levels", "void"])
    regions = Regions(entry["labels"].astype(np.int32), entry["levels"].astype(np.int32))
    void = entry["void"] > 0 if "void" in entry else None
    return SegmentedSample(entry["photo"], entry["mask"], regions, void)


def _absent(group: Group, paths: list[Path]) -> Iterator[Job]:
    pairs = zip(group.samples, paths, strict=True)
    return ((sample, path, group) for sample, path in pairs if not path.exists())


def _count_absent(paths: list[Path]) -> int:
    return sum(not path.exists() for path in paths)


def _to_half(values: np.ndarray) -> np.ndarray:
    return values.clip(-65504, 65504).astype(np.float16)


def _narrow(labels: Integers) -> Integers:
    return labels.astype(np.min_scalar_type(int(labels.max())))
