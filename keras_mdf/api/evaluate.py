import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..stage.batch.options import RUNNING, THREADS
from ..stage.errors import MDFError
from ..stage.support.arguments import OVERWRITE, Option
from ..stage.support.files import PathLike
from .data import DATA, FOR_SCORING, data_source
from .task import task

if TYPE_CHECKING:
    from ..evaluation.comparison import Loader
    from ..evaluation.evaluate import ScoringSet

MODEL = Option(
    "--model", Path, "A model folder, a bundle, `fast` or `accurate`. [default: fast]", "MODEL"
)
SCORING = {"data": FOR_SCORING, "running the network": (*RUNNING, THREADS)}
OPTIONS = {
    "options": (
        DATA,
        MODEL,
        Option("--maps", Path, "Score these maps, named like the photos, not a model's.", "DIR"),
        Option("--report", Path, "Write curves, each photo's scores and a contact sheet.", "DIR"),
        OVERWRITE,
    ),
    **SCORING,
}


@task(OPTIONS)
def evaluate(
    data: PathLike,
    model: PathLike | None = None,
    *,
    maps: PathLike | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model, or a folder of anyone's maps, against a data set's masks.

    Photos that the model trained on are left out of any split but "train" and "all".

    Returns:
        Means over the photos, from 0 to 1, such as `max_f`, `mae`, `iou` and `outline_f`; the
        count of `images`; and whether the set was `partial`, with the count of what was `missing`.
        `training_photos` counts the scored photos that the model trained on, or is None if it may
        have and cannot tell; `training_photos_left_out` counts those passed over. Where the masks
        are alpha mattes, the matting errors are added, such as `sad` and `edge_error`.

    Example:
        >>> keras_mdf.evaluate("my-test-set", model="my-model")["max_f"]
    """
    from ..evaluation.evaluate import predicted_maps

    if model and maps:
        raise MDFError("give a model or maps, not both")
    name = os.fspath(model or "fast")
    models = {} if maps else {name: model}
    chosen = scoring_set(data, models, options)
    stored = chosen.stored_maps(Path(maps)) if maps else None
    if report:
        from ..evaluation.report import REPORT_FILES, write_report
        from ..store.output_folders import OutputFolder

        output = OutputFolder(Path(report), "evaluate", overwrite, chosen.inputs)
        output.check(REPORT_FILES)
    method = stored or loader(model, options)(chosen.threads)
    scores = chosen.kept(chosen.score(method))
    summary = scores.summary() | chosen.records(name)[0]
    if report:
        with output.writing() as draft:
            write_report(draft, chosen.pairs, scores, predicted_maps(method), summary)
    return summary


def scoring_set(
    data: PathLike, models: Mapping[str, PathLike | None], options: Mapping[str, Any]
) -> ScoringSet:
    """Return the photos to score. Without `models`, stored maps are scored."""
    from ..evaluation.evaluate import ScoringSet

    if not models and any(options[one.name] != one.default for one in RUNNING):
        raise MDFError("detail, device and precision apply to a model, not to stored maps")
    source, split, limit = data_source(data, **options), options["split"], options["limit"]
    return ScoringSet(source, split, limit, bool(models), models, options["threads"])


def loader(model: PathLike | None, options: Mapping[str, Any]) -> Loader:
    from ..runtime.loading import load

    running = {one.name: options[one.name] for one in RUNNING}
    return lambda threads: load(model, threads=threads, **running)
