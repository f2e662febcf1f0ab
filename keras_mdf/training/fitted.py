"""What `fit` returns. This module does not load Keras."""

from pathlib import Path
from typing import Any


class Fitted(Path):
    """The path of a trained model's folder, with the results of its training."""

    scores: dict[str, float]
    """On the validation photos, with the keys that `evaluate` gives."""
    start_scores: dict[str, float] | None
    """Those of the model that was fine-tuned, if one was."""
    new_scores: dict[str, float]
    """Those of the model that training made. They differ from `scores` if the start was kept."""
    history: list[dict[str, Any]]
    """The `phase`, `epoch`, `loss` and `val_loss` of each epoch."""

    @classmethod
    def at(cls, folder: Path, *results: Any) -> Fitted:
        fitted = cls(folder)
        fitted.scores, fitted.start_scores, fitted.new_scores, fitted.history = results
        return fitted

    @property
    def folder(self) -> Path:
        return Path(self)

    def with_segments(self, *segments: Any) -> Any:
        """A path that is made from this one, such as `model / "x"`, is a plain one."""
        return Path(*segments)
