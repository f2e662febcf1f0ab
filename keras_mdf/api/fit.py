from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..presets import PresetName
from ..stage.support.arguments import OVERWRITE, Option
from ..stage.support.files import PathLike
from ..training.fitted import Fitted
from .data import DATA, FOR_TRAINING, training_data, without_data_options
from .task import task
from .training_options import CHOICES, PRESET, PYTHON_ONLY

if TYPE_CHECKING:
    import keras

MODEL_OUT = (
    Option(
        "--out",
        Path,
        "The model folder to write. Its report goes beside it.",
        "MODEL",
        required=True,
    ),
    replace(OVERWRITE, help="Replace a model that is already there."),
)
INIT = Option(
    "--init",
    str,
    "Fine-tune a model folder, `fast`, `accurate`, or the preset's `shipped` one.",
    "MODEL",
)
OPTIONS = {"options": (DATA, *MODEL_OUT, PRESET, INIT), "data": FOR_TRAINING, **CHOICES}


@task(OPTIONS | PYTHON_ONLY)
def fit(
    data: PathLike,
    out: PathLike,
    *,
    preset: PresetName | None = None,
    init: PathLike | None = None,
    weights: PathLike | keras.Model | None = None,
    callbacks: Sequence[keras.callbacks.Callback] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Fitted:
    """Train a model on photos and their labels. An interrupted run resumes when it is run again.

    Args:
        weights: The backbone's file, or a `keras.Model` to serve as the backbone.
        callbacks: Keras callbacks. Each phase is one training run to them, and
            `self.params["phase"]` names it.

    Returns:
        The model folder's `Path`. It also has the validation `scores`, those of `init` as
        `start_scores`, those that training reached as `new_scores`, and the epochs' `history`.

    Example:
        >>> model = keras_mdf.fit("my-photos", out="my-model", init="shipped")
        >>> model.scores["max_f"] - model.start_scores["max_f"]
    """
    from ..store.folders import claim
    from ..training.plan import choose

    plan = choose(preset, init, weights, **without_data_options(options))
    callbacks = list(callbacks or ())
    with claim(Path(out), "model", overwrite):
        chosen = training_data(data, options, plan.schedule)
        from ..training import fit as training  # after the checks, as it loads Keras

        return training.fit(chosen, plan, Path(out), overwrite, callbacks)
