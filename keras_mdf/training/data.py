"""What training is given to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..data.pairs import Pair
from ..data.samples import Samples
from ..stage.settings import Settings


@dataclass(frozen=True)
class TrainingData:
    train: list[Pair]
    validation: list[Pair]
    record: dict[str, Any]
    """What the model's manifest should say of this data."""
    samples: Callable[[Sequence[Pair], Settings], Samples]
    """Segments pairs into region samples. A grid model never calls it."""
