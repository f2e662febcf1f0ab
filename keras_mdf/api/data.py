"""The options that say how to read a data set, and the data that they lead to."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..presets import Schedule
from ..stage.settings import Settings
from ..stage.support.arguments import Option
from ..stage.support.files import PathLike

if TYPE_CHECKING:
    from ..data.folders import DataSet
    from ..data.pairs import Pair
    from ..data.samples import Samples
    from ..data.sources import DataSource
    from ..training.data import TrainingData

DATA = Option(
    "data", str, "A folder of photos and labels, a set's name, or `demo`.", "DATA", required=True
)
OUT = Option("--out", Path, "The folder to write.", "DIR", required=True)
MASKS = Option("--masks", Path, "The masks, where they lie outside the data's folder.", "DIR")
SALIENT = Option(
    "--salient", str, "The grey values, ids, colours or class names of the object.", "VALUES"
)
SET_FOLDERS = (
    Option("--manual-dir", Path, "Where a public set's archive or unpacked folder lies.", "DIR"),
    Option("--data-dir", str, "TFDS's folder. [default: ~/tensorflow_datasets]", "DIR"),
)
ALLOW_PARTIAL = Option(
    "--allow-partial", bool, "Go on without missing or damaged files.", default=False
)
READING = (MASKS, SALIENT, *SET_FOLDERS, ALLOW_PARTIAL)
FOR_TRAINING = (
    Option("--split", str, "The split to train on.", default="train"),
    Option("--limit", int, "Use at most this many photos.", "N", minimum=1),
    *READING,
)
SCORED_LIMIT = Option(
    "--limit", int, "Score only this many photos, the first by name.", "N", minimum=1
)
FOR_SCORING = (
    Option("--split", str, "The split to score, or `all`.", default="test"),
    SCORED_LIMIT,
    *READING,
)


def data_source(data: PathLike, **options: Any) -> DataSource:
    """Return the data set, to be read as those of `options` that are in `READING` say."""
    from ..data.sources import DataSource

    reading = {one.name: options.get(one.name, one.default) for one in READING}
    for name, kind in (("masks", Path), ("manual_dir", Path), ("data_dir", os.fspath)):
        reading[name] = kind(reading[name]) if reading[name] else None
    return DataSource(os.fspath(data), find_named=_find_named, **reading)


def without_data_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `options` that are not in `FOR_TRAINING`."""
    names = {one.name for one in FOR_TRAINING}
    return {name: value for name, value in options.items() if name not in names}


def training_data(data: PathLike, options: Mapping[str, Any], schedule: Schedule) -> TrainingData:
    from ..training.data import TrainingData

    source = data_source(data, **options)
    train, validation, record, found = source.for_training(
        options["split"], schedule.seed, options["limit"], schedule.validation_photos
    )
    return TrainingData(train, validation, record, partial(region_samples, source, found))


# These two put off importing the builders, which is slow, and which most tasks do not need.
def region_samples(
    source: DataSource, data: DataSet, pairs: Sequence[Pair], settings: Settings
) -> Samples:
    import keras_mdf_tfds

    return keras_mdf_tfds.region_samples(source, data, pairs, settings)


def _find_named(source: DataSource, split: str, validation: bool) -> DataSet:
    import keras_mdf_tfds

    return keras_mdf_tfds.find_named(source, split, validation)
