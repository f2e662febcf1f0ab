from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from keras_mdf_export.choices import Format, Precision

from ..stage.batch.options import DETAIL
from ..stage.support.arguments import OVERWRITE, Option
from ..stage.support.files import PathLike
from ..store.result_path import ResultPath
from .data import OUT
from .task import task

if TYPE_CHECKING:
    from ..runtime.agreement import Difference

OPTIONS = {
    "options": (
        Option("model", Path, "A model folder, `fast` or `accurate`. [default: fast]", "MODEL"),
        Option(
            "--format",
            get_args(Format),
            "For TF Serving, or for an ONNX runtime.",
            default="onnx",
            required=True,
        ),
        replace(OUT, help="The folder to write. A SavedModel joins one there as its next version."),
        Option("--standalone", bool, "One graph, with no Python around it.", default=False),
        Option("--precision", get_args(Precision), "That of an ONNX file.", default="float32"),
        DETAIL,
        replace(OVERWRITE, help="Replace an earlier bundle."),
    )
}


class Exported(ResultPath):
    """The path of a bundle, with the result of its check."""

    difference: Difference
    """The `largest` and the `mean` difference between its maps and those of Keras."""


@task(OPTIONS)
def export(
    model: PathLike | None = None, format: Format = "onnx", *, out: PathLike, **options: Any
) -> Exported:
    """Write a bundle to deploy, and check it against Keras. On a mismatch, nothing is left.

    Returns:
        The bundle's `Path`. It also has the `difference` of its maps from those of Keras.

    Example:
        >>> bundle = keras_mdf.export("my-model", format="onnx", out="bundle")
        >>> keras_mdf.load(bundle).predict("photo.jpg")  # float32 (H, W)
    """
    from keras_mdf_export.bundle import export as write_bundle

    return Exported.at(Path(out), write_bundle(model, out, format, **options))
