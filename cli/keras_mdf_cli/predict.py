from argparse import Namespace
from typing import Annotated

from typer import Argument, Exit, Option

from keras_mdf.stage.batch.options import HELP
from keras_mdf.stage.settings import OutputFormat

from . import options as shared
from .predicting import run_predict


def predict(
    inputs: Annotated[list[str], Argument(metavar="PHOTO_OR_CLIP...", help=HELP["inputs"])],
    out: Annotated[str, Option(metavar="DIR_OR_FILE", help=HELP["out"])],
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="MODEL",
            help="`fast`, `accurate`, a model folder or a bundle. [default: fast]",
        ),
    ] = None,
    output_format: Annotated[OutputFormat | None, Option("--format", help=HELP["format"])] = None,
    background: Annotated[
        str | None, Option(metavar="COLOUR|PICTURE|blur", help=HELP["background"])
    ] = None,
    crop: Annotated[bool, Option("--crop", help=HELP["crop"])] = False,
    margin: Annotated[float | None, Option(metavar="SHARE", help=HELP["margin"])] = None,
    file_type: Annotated[str | None, Option("--type", metavar="TYPE", help=HELP["type"])] = None,
    threshold: Annotated[float | None, Option(metavar="X", help=HELP["threshold"])] = None,
    grow: Annotated[int, Option(metavar="PIXELS", help=HELP["grow"])] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help=HELP["overwrite"])] = False,
    skip_existing: Annotated[bool, Option("--skip-existing", help=HELP["skip_existing"])] = False,
    detail: shared.Detail = None,
    device: shared.DeviceOption = "cpu",
    precision: shared.PrecisionOption = "auto",
    threads: Annotated[int | None, Option(metavar="N", help=HELP["threads"])] = None,
    server: Annotated[
        str | None,
        Option(metavar="URL", help="Run the graph on TF Serving: http://... or grpc://..."),
    ] = None,
    beam: shared.Beam = None,
) -> None:
    """Write a saliency map, a mask or a cut-out for each photo or clip.

    Example: keras-mdf predict photos --out out --background white --crop --type jpg
    """
    given = Namespace(
        inputs=inputs,
        out=out,
        model=model,
        format=output_format,
        background=background,
        crop=crop,
        margin=margin,
        type=file_type,
        threshold=threshold,
        grow=grow,
        overwrite=overwrite,
        skip_existing=skip_existing,
        detail=detail,
        device=device,
        precision=precision,
        threads=threads,
        server=server,
    )
    raise Exit(run_predict(given, beam))
