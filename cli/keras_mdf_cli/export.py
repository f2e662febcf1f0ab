from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from keras_mdf_export.choices import Format, Precision

from . import options as shared
from .startup import load_tensorflow


def export(
    bundle_format: Annotated[
        Format, Option("--format", help="For TF Serving, or for an ONNX runtime.")
    ],
    out: shared.Out,
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="[default: the shipped model]")
    ] = None,
    standalone: Annotated[
        bool, Option("--standalone", help="One graph, with no Python around it.")
    ] = False,
    precision: Annotated[
        Precision, Option(help="How an ONNX file stores its weights.")
    ] = "float32",
    detail: shared.Detail = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a bundle to deploy, and check it against Keras.

    Exporting a SavedModel to the same folder again adds the next version.

    Example: keras-mdf export my-model --format onnx --out bundle
    """
    load_tensorflow()
    from keras_mdf.progress import say
    from keras_mdf_export.bundle import export as write_bundle

    difference = write_bundle(
        model,
        out,
        bundle_format,
        standalone=standalone,
        precision=precision,
        detail=detail,
        overwrite=overwrite,
    )
    say(f"Wrote {out}")
    print(f"Largest difference from Keras: {difference.largest:.2g} (mean {difference.mean:.2g})")
