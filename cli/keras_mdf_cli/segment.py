from dataclasses import replace
from pathlib import Path
from typing import Any

import keras_mdf
from keras_mdf.api.data import OUT
from keras_mdf.api.training_options import PRESET
from keras_mdf.presets import PRESETS
from keras_mdf.stage.batch.options import DETAIL
from keras_mdf.stage.support.arguments import OVERWRITE, Option, command

OPTIONS = (
    Option("photo", Path, "The photo to draw on.", "PHOTO", required=True),
    OUT,
    Option("--model", Path, "Also draw each step of its work.", "MODEL"),
    PRESET,
    Option("--level", int, "The level of the region to draw.", "N", 12, minimum=1, maximum=15),
    Option("--x", float, "A point in it, as a share of the width.", "X", 0.5, minimum=0, maximum=1),
    Option("--y", float, "Likewise, of the height.", "Y", 0.5, minimum=0, maximum=1),
    DETAIL,
    OVERWRITE,
)


@command({"options": OPTIONS})
def segment(model: Path | None, preset: str | None, detail: int | None, **drawing: Any) -> None:
    """Draw a photo's 15 levels, and one region's three views; with a model, its steps too.

    Example: keras-mdf segment photo.jpg --model fast --out out
    """
    from keras_mdf.evaluation.drawing import draw_method
    from keras_mdf.progress import say

    if model and preset:
        raise keras_mdf.MDFError("give --model or --preset, not both")
    settings = PRESETS[preset or "fast"].settings
    method = (
        keras_mdf.load(model, detail=detail)
        if model
        else replace(settings, detail=detail or settings.detail)
    )
    for path in draw_method(method, **drawing):
        say(f"Wrote {path}")
