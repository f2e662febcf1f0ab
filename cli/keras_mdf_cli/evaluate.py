from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from keras_mdf import MDFError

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
    masks: shared.Masks = None,
    split: Annotated[str, Option(help="The split to score, or `all`.")] = "test",
    manual_dir: shared.ManualDir = None,
    data_dir: shared.DataDir = None,
    allow_partial: shared.AllowPartial = False,
    limit: Annotated[int | None, Option(min=1, help="Score the first photos by name.")] = None,
    detail: shared.Detail = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Score a model, or a folder of anyone's maps, against masks.

    Example: keras-mdf evaluate my-test-set --model my-model --report report
    """
    from keras_mdf import load
    from keras_mdf.data.pairs import check_shapes
    from keras_mdf.evaluation import evaluate as scoring
    from keras_mdf.stage.parallel import share_cores

    from .sources import DataSource

    if model and maps:
        raise MDFError("give --model or --maps, not both")
    source = DataSource(data, masks, manual_dir, data_dir, allow_partial)
    found = source.find(split, photos=maps is None)
    pairs = sorted(found.split(split), key=lambda pair: pair.name)[:limit]
    workers, threads = share_cores(len(pairs))
    map_of: scoring.MapSource
    if maps:
        map_of = stored = scoring.StoredMaps(maps, pairs)
        pairs, found = stored.pairs, replace(found, missing=found.missing + stored.missing)
    record = source.accept(found)
    if report:
        from keras_mdf.evaluation.report import REPORT_FILES, write_report
        from keras_mdf.stage.batch import refuse_overwriting

        inputs = [path for pair in pairs for path in (pair.photo, pair.mask)]
        refuse_overwriting(
            [*inputs, *(stored.paths.values() if maps else ())],
            [report / name for name in REPORT_FILES],
        )
        report.mkdir(parents=True, exist_ok=True)
    if not maps:
        check_shapes(pairs)
        map_of = scoring.predicted_maps(load(model, detail=detail, device=device, threads=threads))

    scores = scoring.evaluate(pairs, map_of, workers)
    summary = scores.summary() | record
    if report:
        write_report(report, pairs, scores, map_of, summary)
    print_facts(summary if as_json or found.missing else scores.summary(), as_json)
