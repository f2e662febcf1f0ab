import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..stage.errors import MDFError
from ..stage.support.arguments import OVERWRITE, Option
from ..stage.support.files import PathLike
from .data import DATA, OUT
from .evaluate import SCORING, loader, scoring_set
from .task import task

OPTIONS = {
    "options": (
        replace(DATA, help="Folders of photos and labels, or public sets' names.", many=True),
        replace(OUT, help="The folder for the table, as Markdown, CSV and LaTeX, and the curves."),
        Option("--model", Path, "A model to score. Repeatable.", "MODEL", many=True),
        Option(
            "--maps",
            str,
            "Maps to score, in a subfolder named after each set. Repeatable.",
            "NAME=DIR",
            many=True,
        ),
        Option(
            "--metrics",
            str,
            "The table's columns, with commas between, named as `evaluate` prints them.",
            "NAMES",
        ),
        OVERWRITE,
    ),
    **SCORING,
}


@task(OPTIONS)
def compare(
    data: PathLike | Sequence[PathLike],
    model: PathLike | Sequence[PathLike] | Mapping[str, PathLike] = (),
    *,
    maps: Mapping[str, PathLike] | None = None,
    metrics: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Score several models and folders of maps on the same photos of several data sets.

    Args:
        data: A data set, as `evaluate` takes it, or a list of them.
        model: A model or a list of them; or a mapping from the name in the table to each.
        maps: A mapping from the name in the table to a folder of maps.
        metrics: The table's columns, such as ["max_f", "mae"]. By default, the usual ones for
            each set's kind of masks.

    Returns:
        A row for each set and model: `data`, `model`, and what `evaluate` returns. For each
        column, `max_f_p` or the like is the p of a paired t-test against the best on that set.

    Example:
        >>> keras_mdf.compare(["my-photos", "my-test-set"], ["fast", "my-model"], out="comparison")
    """
    from ..evaluation import comparison

    def named(paths: PathLike | Sequence[PathLike]) -> dict[str, PathLike]:
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        comparison.require_distinct(names := comparison.short_names(listed))
        return dict(zip(names, listed, strict=True))

    columns = None if metrics is None else comparison.metric_keys(metrics)
    sets, models = named(data), model if isinstance(model, Mapping) else named(model)
    folders = {name: Path(folder) for name, folder in (maps or {}).items()}
    if not sets or not (models or folders):
        raise MDFError("a comparison needs a data set, and at least one model or folder of maps")
    if (masks := options["masks"]) and len(sets) > 1:
        raise MDFError(f"{masks}: one folder of masks cannot serve {len(sets)} data sets")
    comparison.require_distinct([*models, *folders])
    return comparison.compare(
        {name: scoring_set(path, models, options) for name, path in sets.items()},
        {name: loader(path, options) for name, path in models.items()},
        folders,
        columns,
        Path(out) if out else None,
        overwrite,
    )
