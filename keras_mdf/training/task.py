"""What every phase of one training run is given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import keras

from ..network.regions.model import MDF
from ..presets import Schedule
from ..runtime.sources import graph_code
from ..stage.manifest import Manifest
from ..stage.predictor import Runner
from ..stage.support.files import remove
from ..stage.support.fingerprints import fingerprint
from ..store.cache import cache_folder, lock
from ..store.models import ModelState
from ..version import __version__
from .data import TrainingData

type History = list[dict[str, Any]]
"""The `phase`, `epoch`, `loss` and `val_loss` of each epoch."""


@dataclass(frozen=True)
class Task:
    data: TrainingData
    schedule: Schedule
    checkpoints: Path
    callbacks: Sequence[keras.callbacks.Callback] = ()
    start: Manifest | None = None
    """Of the model that is fine-tuned, if one is."""
    start_iou: float = 0.0
    """That model's, on the validation photos."""
    detail_given: bool = True
    """If not, the working size may rise to suit thin masks."""

    def build(self, state: ModelState, on_photos: bool = False) -> MDF:
        """Seed first, so that a resumed run builds the very model that an unbroken one does."""
        keras.utils.set_random_seed(self.schedule.seed)
        return state.build(on_photos)


class Trained(NamedTuple):
    """What a route returns."""

    state: ModelState
    history: History
    runner: Runner
    """Runs the state's graphs, for validation."""


@contextmanager
def checkpoint_folder(*identity: Any) -> Iterator[Path]:
    """Yield the folder for a run's checkpoints. It outlives a failure, so the run can resume."""
    folder = cache_folder("runs") / fingerprint(__version__, graph_code(), *identity)
    with lock(folder):
        folder.mkdir(exist_ok=True)
        yield folder
        remove(folder)
