"""What `fit` returns. This module does not load Keras."""

from typing import Any

from ..store.result_path import ResultPath


class Fitted(ResultPath):
    """The path of a trained model's folder, with the results of its training."""

    scores: dict[str, float]
    """On the validation photos, with the keys that `evaluate` gives."""
    start_scores: dict[str, float] | None
    """Those of the model that was fine-tuned, if one was."""
    new_scores: dict[str, float]
    """Those of the model that training made. They differ from `scores` if the start was kept."""
    history: list[dict[str, Any]]
    """The `phase`, `epoch`, `loss` and `val_loss` of each epoch."""
