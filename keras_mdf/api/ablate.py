from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..presets import PresetName
from ..stage.support.arguments import OVERWRITE, Option, options_in
from ..stage.support.files import PathLike
from .data import (
    DATA,
    FOR_TRAINING,
    SCORED_LIMIT,
    data_source,
    region_samples,
    training_data,
    without_data_options,
)
from .task import task
from .training_options import PRESET, choices_named

if TYPE_CHECKING:
    import keras

OPTIONS = {
    "options": (
        DATA,
        Option("--out", Path, "The folder for ablation.csv and the curves.", "DIR", "ablation"),
        OVERWRITE,
        PRESET,
    ),
    "data": (
        *FOR_TRAINING,
        Option("--test", str, "Other data to score on.", "DATA"),
        Option("--test-split", str, "The split to score on.", "SPLIT", "test"),
        replace(SCORED_LIMIT, flag="--test-limit"),
    ),
    **choices_named(
        *("segmentation", "backbone", "weights", "pixels", "layer", "tune", "features", "detail"),
        *("seed", "epochs", "learning_rate", "validation_photos"),
        *("loss", "coherence", "fusion", "regions_per_photo"),
    ),
}


@task(OPTIONS | {"in Python only": options_in(choices_named("extra_detail", "empty_scenes"))})
def ablate(
    data: PathLike,
    out: PathLike = "ablation",
    *,
    preset: PresetName | None = None,
    weights: PathLike | keras.Model | None = None,
    overwrite: bool = False,
    test: PathLike | None = None,
    test_split: str = "test",
    test_limit: int | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Repeat the paper's studies of views, coherence and fusion.

    Data with no test split, and no `test`, is scored on its validation photos.

    Returns:
        A row for each variant: its `study`, its name as `variant`, and its scores.

    Example:
        >>> keras_mdf.ablate("msra_b", preset="paper", out="ablation")
    """
    from ..evaluation.evaluate import ScoringSet
    from ..evaluation.studies import STUDY_FILES, write_studies
    from ..progress import say
    from ..store.output_folders import OutputFolder
    from ..training.plan import choose

    plan = choose(preset, None, weights, adapt=False, **without_data_options(options))
    output = OutputFolder(Path(out), "ablate", overwrite)
    output.check(STUDY_FILES)
    source = data_source(data, **options)
    tester = data_source(test, **options | {"masks": None}) if test else source
    chosen = training_data(data, options, plan.schedule)
    is_partial = chosen.record["partial"]
    if test or test_split != "test" or source.find(test_split).splits.get(test_split):
        tests = ScoringSet(tester, test_split, test_limit, photos=True)
        is_partial |= tester.accept(tests.data)["partial"]
        samples = region_samples(tester, tests.data, tests.pairs, plan.settings)
    else:
        say("No test split: scoring on the validation photos, which flatters the fitted parts")
        samples = chosen.samples(chosen.validation[:test_limit], plan.settings)

    from ..training.regions import ablation

    studies = ablation.ablate(chosen, samples, plan)
    with output.writing() as draft:
        return write_studies(draft, studies, is_partial)
