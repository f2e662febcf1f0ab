"""One call for each task. Keywords are named as the command's flags are.

Each function imports what it needs when it runs, as Keras and TensorFlow take seconds to load.
This is the one module that may import from above: the exporter and the TFDS builders.
"""

# `inspect.signature` would evaluate lazy annotations, whose names are not imported until needed.
from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .runtime.guest import as_guest
from .stage.errors import MDFError

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from keras_mdf_export.choices import Format, Precision

    from .data.folders import DataSet
    from .data.masks import Salient
    from .data.pairs import Pair
    from .data.samples import Samples
    from .data.sources import DataSource
    from .network.regions.model import MDF
    from .presets import PresetName, Schedule
    from .runtime.agreement import Difference
    from .stage.settings import Settings
    from .stage.support.files import PathLike
    from .stage.support.hardware import Arithmetic, Device
    from .training.data import TrainingData
    from .training.fit import Fitted


@as_guest()
def fit(
    data: PathLike,
    out: PathLike,
    *,
    preset: PresetName | None = None,
    init: PathLike | None = None,
    weights: PathLike | keras.Model | None = None,
    overwrite: bool = False,
    split: str = "train",
    limit: int | None = None,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
    **choices: Any,
) -> Fitted:
    """Train a model on photos and their labels. An interrupted run resumes when it is run again.

    Args:
        data: A folder of photos and labels, a public set's name, or "demo".
        out: The model folder to write. The report of its training goes beside it.
        preset: The choice of parts to start from. By default, "fast".
        init: A model to fine-tune: a folder, "fast", "accurate", or "shipped" for the preset's.
        weights: The backbone's file, or a `keras.Model` to serve as the backbone.
        overwrite: Whether to replace a model that is already in `out`.
        split: The split to train on.
        limit: Use at most this many photos.
        masks, salient, allow_partial, manual_dir, data_dir: How to read `data`; see `evaluate`.
        **choices: Any other flag of `keras-mdf fit`, such as `epochs=3` or `adapt=False`. They
            are the fields of `Settings` and of `presets.Schedule`.

    Returns:
        A path, which `load`, `evaluate` and `export` take. It also has the `folder`, the
        validation `scores`, those of `init` as `start_scores`, those that training reached as
        `new_scores`, and the epochs' `history`.

    Example:
        >>> model = keras_mdf.fit("my-photos", out="my-model", init="shipped")
        >>> model.scores["max_f"] - model.start_scores["max_f"]
    """
    from .store.folders import claim
    from .training.plan import choose

    plan = choose(preset, init, weights, **choices)
    source = data_source(data, masks, salient, allow_partial, manual_dir, data_dir)
    with claim(Path(out), "model", overwrite):
        chosen = _training_data(source, split, limit, plan.schedule)
        from .training import fit as training

        return training.fit(chosen, plan, Path(out), overwrite)


@as_guest()
def region_dataset(
    model: MDF,
    data: PathLike,
    *,
    split: str = "train",
    limit: int | None = None,
    seed: int = 0,
    regions_per_photo: int = 0,
    **reading: Any,
) -> tf.data.Dataset:
    """Return batches for your own `model.fit` loop, less the photos that `finish` validates on.

    Args:
        model: The model whose head is to train. Its backbone's features are cached on disk.
        data, split, limit, seed: As in `fit`. Give `finish` the same.
        regions_per_photo: How many regions of each photo to crop; 0 is all. Pooling uses all.
        **reading: How to read `data`; see `evaluate`.

    Returns:
        float32 descriptors (N, `model.descriptor_width`) and labels (N, 2). Each pass is one
        epoch, drawn afresh.

    Example:
        >>> model.fit(keras_mdf.region_dataset(model, "my-photos"), epochs=2, shuffle=False)
    """
    from .presets import Schedule
    from .training.regions import samples as region_samples

    chosen = _training_data(data_source(data, **reading), split, limit, Schedule(seed=seed))
    samples = chosen.samples(chosen.train, model.settings)
    return region_samples.region_dataset(model, samples, seed, regions_per_photo)


@as_guest()
def finish(
    model: MDF,
    data: PathLike,
    out: PathLike,
    *,
    overwrite: bool = False,
    split: str = "train",
    limit: int | None = None,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
    **schedule: Any,
) -> Fitted:
    """Fit the parts that follow a head that you have trained, and save the whole as a model.

    Those are coherence and fusion, and the refiner and outline pass if the settings have them.

    Args:
        model: A model from `build_model` or `load_model`, after your own `model.fit`.
        **schedule: Fields of `presets.Schedule`, such as `seed` or `refiner_epochs`.

    The other arguments, and the result, are as in `fit`.

    Example:
        >>> keras_mdf.load(keras_mdf.finish(model, "my-photos", out="mine"))
    """
    from .store.folders import claim
    from .training import fit as training
    from .training.plan import choose

    settings = asdict(model.settings) | {"segmentation": model.settings.region_method}
    if fixed := sorted(settings.keys() & schedule):
        raise MDFError(f"{fixed[0]} is one of the model's settings, which finishing cannot change")
    plan = choose(**settings | {"second_look": None, "settle": None}, **schedule)
    source = data_source(data, masks, salient, allow_partial, manual_dir, data_dir)
    with claim(Path(out), "model", overwrite):
        chosen = _training_data(source, split, limit, plan.schedule)
        return training.finish(model, chosen, plan, Path(out), overwrite)


@as_guest()
def evaluate(
    data: PathLike,
    model: PathLike | None = None,
    *,
    maps: PathLike | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
    split: str = "test",
    limit: int | None = None,
    detail: int | None = None,
    device: Device = "cpu",
    precision: Arithmetic = "auto",
    threads: int | None = None,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
) -> dict[str, Any]:
    """Score a model, or a folder of anyone's maps, against a data set's masks.

    Args:
        data: A folder of photos and labels, a public set's name, or "demo".
        model: A model folder, a bundle, or the name of a shipped model. By default, `fast`.
        maps: A folder of maps named like the photos, to score in place of a model's.
        report: A folder for curves, each photo's scores, and the best and worst cases.
        overwrite: Whether the report may replace files that are in its way.
        split: The split to score, or "all". Photos that the model trained on are left out of any
            but "train" and "all".
        limit: Score only this many photos, the first by name.
        detail, device, precision: How the model runs; see `load`.
        threads: How many threads score in all. By default, one for each core.
        masks: The folder of masks, where it lies outside `data`.
        salient: The grey values, ids, colours or class names that mark the object.
        allow_partial: Whether to go on without photos whose files are missing or damaged.
        manual_dir: Where a public set's archive or unpacked folder lies.
        data_dir: TFDS's folder.

    Returns:
        Means over the photos, from 0 to 1, such as `max_f`, `mae`, `iou` and `outline_f`; the
        count of `images`; and whether the set was `partial`, with the count of what was `missing`.
        `training_photos` counts the scored photos that the model trained on, or is None if it may
        have and cannot tell; `training_photos_left_out` counts those passed over.

    Example:
        >>> keras_mdf.evaluate("my-test-set", model="my-model")["max_f"]
    """
    from .evaluation.evaluate import ScoringSet, predicted_maps
    from .runtime.loading import load

    if model and maps:
        raise MDFError("give a model or maps, not both")
    if maps:
        _refuse_model_options(detail, device, precision)
    source = data_source(data, masks, salient, allow_partial, manual_dir, data_dir)
    name = os.fspath(model or "fast")
    models = {} if maps else {name: model}
    chosen = ScoringSet(source, split, _checked_limit(limit), not maps, models, threads)
    map_of = chosen.stored_maps(Path(maps)) if maps else None
    if report:
        from .evaluation.report import REPORT_FILES, write_report
        from .store.output_folders import OutputFolder

        output = OutputFolder(Path(report), "evaluate", overwrite, chosen.inputs)
        output.check(REPORT_FILES)
    map_of = map_of or predicted_maps(
        load(model, detail=detail, device=device, precision=precision, threads=chosen.threads)
    )
    scores = chosen.kept(chosen.score(map_of))
    summary = scores.summary() | chosen.record() | chosen.training_record(name)
    if report:
        with output.writing() as draft:
            write_report(draft, chosen.pairs, scores, map_of, summary)
    return summary


@as_guest()
def compare(
    data: PathLike | Sequence[PathLike],
    model: PathLike | Sequence[PathLike] | Mapping[str, PathLike] = (),
    *,
    maps: Mapping[str, PathLike] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    split: str = "test",
    limit: int | None = None,
    detail: int | None = None,
    device: Device = "cpu",
    precision: Arithmetic = "auto",
    threads: int | None = None,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
) -> list[dict[str, Any]]:
    """Score several models and folders of maps on the same photos of several data sets.

    Args:
        data: A data set, as `evaluate` takes it, or a list of them.
        model: A model or a list of them; or a mapping from the name in the table to each.
        maps: A mapping from a name to a folder of maps, with a subfolder named after each set.
        out: A folder for the table, in Markdown, CSV and LaTeX, and each set's curves.

    The other arguments are as in `evaluate`.

    Returns:
        A row for each set and model: `data`, `model`, and what `evaluate` returns. `max_f_p` and
        the like give the p of a paired t-test against the best on that set.

    Example:
        >>> keras_mdf.compare(["ECSSD", "DUTS-TE"], ["fast", "my-model"], out="comparison")
    """
    from .evaluation import comparison
    from .evaluation.evaluate import ScoringSet
    from .runtime.loading import load

    def named(paths: PathLike | Sequence[PathLike]) -> dict[str, PathLike]:
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        comparison.require_distinct(names := comparison.short_names(listed))
        return dict(zip(names, listed, strict=True))

    def scoring_set(path: PathLike) -> ScoringSet:
        source = data_source(path, masks, salient, allow_partial, manual_dir, data_dir)
        return ScoringSet(source, split, _checked_limit(limit), bool(models), models, threads)

    def loader(path: PathLike) -> comparison.Loader:
        return lambda threads: load(
            path, detail=detail, device=device, precision=precision, threads=threads
        )

    sets, models = named(data), model if isinstance(model, Mapping) else named(model)
    folders = {name: Path(folder) for name, folder in (maps or {}).items()}
    if not sets or not (models or folders):
        raise MDFError("a comparison needs a data set, and at least one model or folder of maps")
    if masks and len(sets) > 1:
        raise MDFError(f"{masks}: one folder of masks cannot serve {len(sets)} data sets")
    if not models:
        _refuse_model_options(detail, device, precision)
    comparison.require_distinct([*models, *folders])
    return comparison.compare(
        {name: scoring_set(path) for name, path in sets.items()},
        {name: loader(path) for name, path in models.items()},
        folders,
        Path(out) if out else None,
        overwrite,
    )


@as_guest()
def ablate(
    data: PathLike,
    out: PathLike = "ablation",
    *,
    preset: PresetName | None = None,
    weights: PathLike | keras.Model | None = None,
    overwrite: bool = False,
    split: str = "train",
    limit: int | None = None,
    test: PathLike | None = None,
    test_split: str = "test",
    test_limit: int | None = None,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
    **choices: Any,
) -> list[dict[str, Any]]:
    """Repeat the paper's studies of views, coherence and fusion.

    Args:
        out: The folder for `ablation.csv`, and for each study's curves.
        test: The data to score on. By default `data`'s test split, or else its validation photos.
        test_split: The split to score on.
        test_limit: Score only this many photos, the first by name.

    The other arguments are as in `fit`.

    Returns:
        A row for each variant: its `study`, its name as `variant`, and its scores.

    Example:
        >>> keras_mdf.ablate("msra_b", preset="paper", out="ablation")
    """
    from .evaluation.evaluate import ScoringSet
    from .evaluation.studies import STUDY_FILES, study_rows, write_studies
    from .progress import say
    from .store.output_folders import OutputFolder
    from .training.plan import choose

    plan = choose(preset, None, weights, adapt=False, **choices)
    output = OutputFolder(Path(out), "ablate", overwrite)
    output.check(STUDY_FILES)
    source = data_source(data, masks, salient, allow_partial, manual_dir, data_dir)
    tester = (
        data_source(test, None, salient, allow_partial, manual_dir, data_dir) if test else source
    )
    chosen = _training_data(source, split, limit, plan.schedule)
    is_partial = chosen.record["partial"]
    if test or test_split != "test" or source.find(test_split).splits.get(test_split):
        tests = ScoringSet(tester, test_split, _checked_limit(test_limit), photos=True)
        is_partial |= tests.record()["partial"]
        samples = _region_samples(tester, tests.data, tests.pairs, plan.settings)
    else:
        say("No test split: scoring on the validation photos, which flatters the fitted parts")
        samples = chosen.samples(chosen.validation[: _checked_limit(test_limit)], plan.settings)

    from .training.regions import ablation

    studies = ablation.ablate(chosen, samples, plan)
    rows = [row | {"partial": is_partial} for row in study_rows(studies)]
    with output.writing() as draft:
        write_studies(draft, studies, rows)
    return rows


@dataclass(frozen=True)
class Exported:
    """A bundle. It is a path, so `load` and `evaluate` take it."""

    folder: Path
    difference: Difference
    """The `largest` and the `mean` difference between its maps and those of Keras."""

    def __fspath__(self) -> str:
        return str(self.folder)


@as_guest()
def export(
    model: PathLike | None = None,
    format: Format = "onnx",
    *,
    out: PathLike,
    standalone: bool = False,
    precision: Precision = "float32",
    detail: int | None = None,
    overwrite: bool = False,
) -> Exported:
    """Write a bundle to deploy, and check it against Keras. On a mismatch, nothing is left.

    Args:
        model: A model folder, or the name of a shipped model. By default, `fast`.
        format: "onnx", or "savedmodel" for TF Serving.
        out: The folder to write. A SavedModel joins an earlier one there as the next version.
        standalone: Whether to write one graph, from photo to map, with no Python around it.
        precision: "float32", or for ONNX also "float16" or "int8".
        detail: The working size, in place of the model's own.
        overwrite: Whether to replace an earlier bundle.

    Example:
        >>> bundle = keras_mdf.export("my-model", format="onnx", out="bundle")
        >>> keras_mdf.load(bundle).predict("photo.jpg")  # float32 (H, W)
    """
    from keras_mdf_export.bundle import export as write_bundle

    difference = write_bundle(
        model,
        out,
        format,
        standalone=standalone,
        precision=precision,
        detail=detail,
        overwrite=overwrite,
    )
    return Exported(Path(out), difference)


def data_source(
    data: PathLike,
    masks: PathLike | None = None,
    salient: Salient = None,
    allow_partial: bool = False,
    manual_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
) -> DataSource:
    """Return a data set with the options that say how to read it, which `evaluate` describes."""
    from .data.sources import DataSource

    return DataSource(
        os.fspath(data),
        masks=Path(masks) if masks else None,
        salient=salient,
        allow_partial=allow_partial,
        manual_dir=Path(manual_dir) if manual_dir else None,
        data_dir=os.fspath(data_dir) if data_dir else None,
        find_named=_find_named,
    )


def _find_named(source: DataSource, split: str, validation: bool) -> DataSet:
    from keras_mdf_tfds import find_named

    return find_named(source, split, validation)


def _region_samples(
    source: DataSource, data: DataSet, pairs: Sequence[Pair], settings: Settings
) -> Samples:
    from keras_mdf_tfds import region_samples

    return region_samples(source, data, pairs, settings)


def _training_data(
    source: DataSource, split: str, limit: int | None, schedule: Schedule
) -> TrainingData:
    from .training.data import TrainingData

    train, validation, record, found = source.for_training(
        split, schedule.seed, _checked_limit(limit), schedule.validation_photos
    )
    return TrainingData(train, validation, record, partial(_region_samples, source, found))


def _checked_limit(limit: int | None) -> int | None:
    if limit is not None and limit < 1:
        raise MDFError(f"limit must be at least 1, not {limit}")
    return limit


def _refuse_model_options(detail: int | None, device: Device, precision: Arithmetic) -> None:
    if (detail, device, precision) != (None, "cpu", "auto"):
        raise MDFError("detail, device and precision apply to a model, not to stored maps")
