import os
from pathlib import Path
from typing import Any

from ..stage.batch.options import RUNNING, THREADS
from ..stage.errors import MDFError
from ..stage.support.arguments import OVERWRITE, Option
from ..stage.support.files import PathLike
from ..stage.support.hardware import Arithmetic, Device
from .data import DATA, FOR_SCORING, data_source
from .task import task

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
    split: str = "test",
    limit: int | None = None,
    detail: int | None = None,
    device: Device = "cpu",
    precision: Arithmetic = "auto",
    threads: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Score a model, or a folder of anyone's maps, against a data set's masks.

    Photos that the model trained on are left out of any split but "train" and "all".

    Returns:
        Means over the photos, from 0 to 1, such as `max_f`, `mae`, `iou` and `outline_f`; the
        count of `images`; and whether the set was `partial`, with the count of what was `missing`.
        `training_photos` counts the scored photos that the model trained on, or is None if it may
        have and cannot tell; `training_photos_left_out` counts those passed over.

    Example:
        >>> keras_mdf.evaluate("my-test-set", model="my-model")["max_f"]
    """
    from ..evaluation.evaluate import ScoringSet, predicted_maps
    from .load import load

    if model and maps:
        raise MDFError("give a model or maps, not both")
    if maps:
        refuse_model_options(detail, device, precision)
    source = data_source(data, **reading)
    name = os.fspath(model or "fast")
    models = {} if maps else {name: model}
    chosen = ScoringSet(source, split, limit, not maps, models, threads)
    map_of = chosen.stored_maps(Path(maps)) if maps else None
    if report:
        from ..evaluation.report import REPORT_FILES, write_report
        from ..store.output_folders import OutputFolder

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


def refuse_model_options(detail: int | None, device: Device, precision: Arithmetic) -> None:
    if (detail, device, precision) != (None, "cpu", "auto"):
        raise MDFError("detail, device and precision apply to a model, not to stored maps")
