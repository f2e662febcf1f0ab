"""Region samples for training: prepared once through TFDS, then read as often as needed."""

# Otherwise `inspect.signature` fails on the names that are imported only for type checking.
from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tensorflow_datasets as tfds

from keras_mdf.data.folders import DataSet
from keras_mdf.data.pairs import Pair
from keras_mdf.data.samples import SegmentedSample
from keras_mdf.data.sources import DataSource
from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.settings import Settings
from keras_mdf.stage.support.files import is_url, remove
from keras_mdf.stage.support.fingerprints import fingerprint
from keras_mdf.store.cache import cache_folder, lock

from .base import SaliencyBuilder, content_of, progress_bars
from .folder import SaliencyFolder
from .named import BENCHMARKS
from .records import SaliencyConfig, to_sample

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_mdf.network.regions.model import MDF


@dataclass(frozen=True)
class PreparedSamples:
    """A prepared split, or those of its photos that are in `names`."""

    builder: SaliencyBuilder
    split: str
    names: frozenset[str] | None = None

    def __len__(self) -> int:
        return len(self.names or ()) or int(self.builder.info.splits[self.split].num_examples)

    def __iter__(self) -> Iterator[SegmentedSample]:
        from keras_mdf.training.pipelines import without_autotuning

        wanted = tfds.decode.PartialDecoding(set(self.builder.info.features.keys()) - {"regions"})
        # One shard at a time keeps the order, and the memory, the same for any size of data.
        reading = tfds.ReadConfig(
            try_autocache=False,
            interleave_cycle_length=1,
            override_buffer_size=2**20,
            num_parallel_calls_for_decode=1,
        )
        records = self.builder.as_dataset(self.split, decoders=wanted, read_config=reading)
        for record in without_autotuning(records).as_numpy_iterator():
            if not self.names or record["name"].decode() in self.names:
                yield to_sample(record)


def region_samples(
    source: DataSource, data: DataSet, pairs: Sequence[Pair], settings: Settings
) -> PreparedSamples:
    """Return the region samples of some of `data`'s pairs, from `data prepare` if it made them."""
    if source.is_named:
        config = SaliencyConfig.of(settings, bool(data.missing))
        builder = BENCHMARKS[data.name](config=config, data_dir=source.data_dir)
        for split, content in builder.info.metadata.get("content", {}).items():
            held = data.splits.get(split, [])
            if set(pairs) <= set(held) and content == content_of(held):
                return PreparedSamples(builder, split, frozenset(pair.name for pair in pairs))
    return prepare_pairs(pairs, settings)


def prepare_pairs(pairs: Sequence[Pair], settings: Settings) -> PreparedSamples:
    """Return the pairs' samples, from the cache if these very files were prepared before."""
    config, cache = SaliencyConfig.of(settings), cache_folder("datasets")
    builder = SaliencyFolder({"train": pairs}, content_of(pairs), config, cache)
    return PreparedSamples(prepare(builder), "train")


def builder_for(source: DataSource, data: DataSet, config: SaliencyConfig) -> SaliencyBuilder:
    """Return the builder for a whole data set. Records made from other files are dropped."""
    splits = {split: pairs for split, pairs in data.splits.items() if pairs}
    content = {split: content_of(pairs) for split, pairs in splits.items()}
    if not source.is_named or source.salient is not None:
        return SaliencyFolder(splits, fingerprint(content), config, source.data_dir)
    builder = BENCHMARKS[data.name](config=config, data_dir=source.data_dir)
    builder.outdated = builder.info.metadata.get("content", content) != content
    return builder


def prepare(builder: SaliencyBuilder, **options: Any) -> SaliencyBuilder:
    """Prepare the builder with these `DownloadConfig` options, safely beside other processes."""
    import tensorflow as tf

    if builder.outdated:
        options["download_mode"] = tfds.GenerateMode.REUSE_CACHE_IF_EXISTS

    def run() -> None:
        with redirect_stdout(None), progress_bars(False):  # TFDS prints to standard output
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(**options))

    if is_url(builder.data_dir):
        run()
        return builder
    target = Path(builder.data_dir)
    target.parent.mkdir(parents=True, exist_ok=True)
    with lock(target):
        for abandoned in target.parent.glob("incomplete.*"):
            remove(abandoned)
        if target.exists():  # another process may have finished it since the builder was made
            builder.info.read_from_directory(target)
        try:
            run()
        except tf.errors.OpError as error:
            raise MDFError(f"{target}: could not be written: {error.message}") from error
    return builder


def region_dataset(
    model: MDF, builder: SaliencyBuilder, split: str = "train", **options: Any
) -> tf.data.Dataset:
    """Return batches of (descriptors, labels) for `model`, from a prepared `regions` builder.

    `options` are those of `keras_mdf.training.regions.samples.region_dataset`.
    """
    from keras_mdf.training.regions.samples import region_dataset as batches

    wanted = SaliencyConfig.of(model.settings)
    if builder.version.patch != wanted.data_version().patch:
        raise MDFError(f"{builder.data_dir}: this model needs records of the config {wanted.name}")
    return batches(model, PreparedSamples(builder, split), **options)
