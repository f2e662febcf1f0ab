from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import keras_mdf

from . import options as shared


def compare(
    data: Annotated[
        list[str], Argument(metavar="DATA...", help="Folders of photos and masks, or sets' names.")
    ],
    out: shared.Out,
    model: Annotated[
        list[Path] | None,
        Option("--model", metavar="MODEL", help="A model to score. Repeatable."),
    ] = None,
    maps: Annotated[
        list[str] | None,
        Option(metavar="NAME=DIR", help="Maps to score, in a subfolder for each DATA. Repeatable."),
    ] = None,
    overwrite: shared.Overwrite = False,
    masks: shared.Masks = None,
    salient: shared.Salient = None,
    split: shared.ScoredSplit = "test",
    manual_dir: shared.ManualDir = None,
    data_dir: shared.DataDir = None,
    allow_partial: shared.AllowPartial = False,
    limit: shared.ScoredLimit = None,
    detail: shared.Detail = None,
    device: shared.DeviceOption = "cpu",
    precision: shared.PrecisionOption = "auto",
    threads: shared.Threads = None,
) -> None:
    """Score several models and folders of maps on several sets, in one table.

    Example: keras-mdf compare my-test-set --model fast --maps U2-Net=u2net-maps --out comparison
    """
    from keras_mdf.evaluation.comparison import require_distinct
    from keras_mdf.evaluation.comparison_tables import markdown
    from keras_mdf.progress import say

    folders = [_named_folder(text) for text in maps or ()]
    require_distinct([name for name, _ in folders])
    rows = keras_mdf.compare(
        data,
        model or (),
        maps=dict(folders),
        out=out,
        overwrite=overwrite,
        split=split,
        limit=limit,
        detail=detail,
        device=device,
        precision=precision,
        threads=threads,
        masks=masks,
        salient=salient,
        allow_partial=allow_partial,
        manual_dir=manual_dir,
        data_dir=data_dir,
    )
    print(markdown(rows), end="")
    say(f"Wrote the tables and curves to {out}")


def _named_folder(text: str) -> tuple[str, Path]:
    """Read NAME=DIR, or DIR alone, which then bears its own name."""
    name, _, folder = text.partition("=")
    if name and folder:
        return name, Path(folder).expanduser()  # a shell leaves a ~ after = as it is
    return Path(text).absolute().name, Path(text)
