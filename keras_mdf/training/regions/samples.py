"""Cached photos flattened into batches of region samples, with tf.data."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from ...data.samples import Samples
from ...network.backbones.base import Tensor
from ...network.regions.model import MDF
from ...stage.errors import MDFError
from ...stage.support.arrays import Integers, Tensors
from ...store.tensor_files import read_rows, read_tensors
from ..pipelines import as_epoch
from .feature_cache import FeatureCache, Group
from .targets import labels

SAMPLES_PER_VISIT = 32  # few, so that a batch mixes many photos without a shuffle buffer
VISITS_PER_BATCH = 8
MIN_VISITS = 256  # a small data set is gone through several times an epoch
BATCH_SIZE = SAMPLES_PER_VISIT * VISITS_PER_BATCH


def region_dataset(
    model: MDF, samples: Samples, seed: int = 0, regions_per_photo: int = 0
) -> tf.data.Dataset:
    """Return one epoch of (descriptors, labels) batches, drawn afresh on each pass.

    The backbone's features are computed first, unless they are cached.
    """
    (entries,) = FeatureCache(model, seed).fill([Group(samples, regions_per_photo)])
    return RegionSamples(model, entries).dataset(np.random.default_rng(seed))


class RegionSamples:
    """Draws regions from cache entries, each as often as the loss weighs it."""

    def __init__(self, model: MDF, entries: Sequence[Path]) -> None:
        self.model, self.pooled = model, model.settings.method.one_pass
        self.visits: list[Path] = []
        for path in entries:
            useful = int(np.count_nonzero(read_tensors(path, ["importance"])["importance"]))
            # Each crop cost a pass of its own, so an epoch makes room for all of them.
            self.visits += [path] * (
                min(useful, 1) if self.pooled else math.ceil(useful / SAMPLES_PER_VISIT)
            )
        if not self.visits:
            raise MDFError("no region is at least 70% salient or 70% background; are these masks?")
        self.batches = math.ceil(max(len(self.visits), MIN_VISITS) / VISITS_PER_BATCH)

    def dataset(
        self, seed: Sequence[int] | np.random.Generator, batches: int | None = None
    ) -> tf.data.Dataset:
        """Return one epoch of (descriptors, labels). The same seed gives the same batches."""
        batches = batches or self.batches

        def visits() -> Iterator[Tensors]:
            generator = np.random.default_rng(seed)
            for index in np.resize(
                generator.permutation(len(self.visits)), batches * VISITS_PER_BATCH
            ):
                yield self._visit(self.visits[index], generator)

        signature = {
            name: tf.TensorSpec([None] * (value.ndim - 1) + [value.shape[-1]], value.dtype)
            for name, value in next(visits()).items()
        }
        if self.pooled:
            signature["weights"] = tf.TensorSpec([None, None], tf.float16)

        def describe(visit: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
            return self.model.method.describe(visit), visit["targets"]

        def flatten(descriptors: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
            return tf.reshape(descriptors, (BATCH_SIZE, self.model.descriptor_width)), tf.reshape(
                targets, (BATCH_SIZE, 2)
            )

        return as_epoch(
            tf.data.Dataset.from_generator(visits, output_signature=signature)
            .map(tf.autograph.experimental.do_not_convert(describe), num_parallel_calls=2)
            .batch(VISITS_PER_BATCH)
            .map(tf.autograph.experimental.do_not_convert(flatten)),
            batches,
        )

    def _visit(self, path: Path, generator: np.random.Generator) -> Tensors:
        table = read_tensors(path, ["fractions", "importance"])
        rows = _draw(table["importance"], generator)
        visit = {"targets": labels(table["fractions"][rows], self.model.settings.loss)}
        if self.pooled:
            entry = read_tensors(path, ["features", "summary", "weights", "neighbourhoods"])
            return (
                visit | entry | {name: entry[name][rows] for name in ("weights", "neighbourhoods")}
            )
        picks = read_tensors(path, ["picks"])["picks"][rows]
        own_order = np.arange(picks.size, dtype=np.int32).reshape(picks.shape)
        return visit | {"features": read_rows(path, "features", picks.ravel()), "picks": own_order}


def _draw(importance: np.ndarray, generator: np.random.Generator) -> Integers:
    """Sample at even steps through the summed importance, which repeats as little as it can."""
    ends = np.cumsum(importance)
    steps = (np.arange(SAMPLES_PER_VISIT) + generator.random()) / SAMPLES_PER_VISIT
    return np.searchsorted(ends, steps * ends[-1], side="right").clip(max=len(ends) - 1)
