from pathlib import Path
from typing import Annotated

from typer import Option

import keras_mdf

from . import options as shared
from .printing import print_facts


def evaluate(
    data: shared.Data,
    model: shared.Model = None,
    maps: Annotated[
        Path | None, Option(metavar="DIR", help="Score these maps in place of a model's.")
    ] = None,
    as_json: shared.Json = False,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write curves, a CSV and a contact sheet.")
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
    """Score a model, or a folder of anyone's maps, against masks.

    Example: keras-mdf evaluate my-test-set --model my-model --report report
    """
    scores = keras_mdf.evaluate(
        data,
        model,
        maps=maps,
        report=report,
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
    if not as_json:
        remarks = "partial", "missing", "training_photos", "training_photos_left_out"
        scores = {
            name: "unknown" if value is None else value
            for name, value in scores.items()
            if name not in remarks or value != 0
        }
    print_facts(scores, as_json)
