"""One run of training: its phases in order, and the model that they leave."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import __version__
from ..network.regions.model import MDF
from ..presets import Schedule
from ..progress import say
from ..runtime.loading import graph_code, load
from ..stage.dense.second_look import wants_second_look
from ..stage.regions.coherence import Coherence
from ..stage.regions.fusion import Fusion
from ..stage.settings import Settings
from ..stage.support.files import remove
from ..stage.support.fingerprints import fingerprint
from ..store.cache import cache_folder, lock
from ..store.model_folder import read_model_manifest
from ..store.models import load_model
from .data import TrainingData
from .dense.adaptation import train_whole_network
from .dense.dataset import Album
from .dense.outline import train_outline_pass
from .dense.samples import StoredShot
from .estimate import announce_whole_photos
from .loop import History
from .sketchbook import Sketchbook
from .sketcher import Sketcher
from .validation import Trial

NEW_TASK_IOU = 0.4  # a starting model that scores less was made for another task


@dataclass
class Run:
    model: MDF
    schedule: Schedule
    data: TrainingData
    folder: Path
    photos: Album
    validation: Album
    init: Path | None = None
    history: History = field(default_factory=list)
    # A grid has one level, which needs neither of these.
    coherence: Coherence = field(default_factory=lambda: Coherence(strength=0.0))
    fusion: Fusion = field(default_factory=lambda: Fusion("least-squares", (1.0,)))
    _regions: Any = None

    def train_whole_network(self, teacher: Path | None) -> None:
        schedule = self._fresh_schedule
        if self.before and self.before.scores.summary()["iou"] >= NEW_TASK_IOU:
            schedule = schedule.for_fine_tuning()
        elif self.before:
            say("The starting model was made for another task, so it trains at the full rate")
            self.photos = replace(self.photos, composites=0.0)
        announce_whole_photos(self.model, self.photos, schedule)
        self.history += train_whole_network(
            self.model,
            self.photos,
            self.validation,
            schedule,
            self.folder / "adaptation",
            load_model(teacher) if teacher else None,
        )

    def train_on_regions(self, head: bool) -> None:
        """Train the `head` if asked, then coherence, fusion and the refiner."""
        from .regions.fit import RegionPhases, cache_features  # they need TensorFlow

        entries = cache_features(self.model, self.data, self.schedule)
        self._regions = phases = RegionPhases(self.model, self.schedule, *entries)
        if head:
            self.history += phases.train_head(self.folder, bool(self.init or self.history))
        self.coherence, self.fusion, history = phases.finish(self.folder)
        self.history += history

    def train_outline_pass(self) -> None:
        """Train it last, and keep it only if it draws better than guided upsampling."""
        schedule, settings = self._fresh_schedule, self.model.settings
        if self.init and read_model_manifest(self.init).settings.outline and not self.photos.thin:
            schedule = schedule.for_fine_tuning()
        self.history += train_outline_pass(
            self._sketcher, self.photos, self._sketchbook, schedule, self.folder / "outline"
        )
        redrawn, guided = (
            self._sketchbook.trial(
                replace(settings, outline=outline, second_look="never", settle=False),
                enlarging=True,
            ).scores.summary()["outline_f"]
            for outline in (True, False)
        )
        say(f"Outline F: {redrawn:.4f} with the outline pass, and {guided:.4f} without")
        if redrawn < guided:
            say("The outline pass is left out")
            self.model.settings = replace(settings, outline=False)

    @property
    def before(self) -> Trial | None:
        """The starting model, on the same pixels as the new one."""
        if self._regions is None:
            return self._before_on_photos
        return self._trial_of_start(self.scored_photos)

    def after(self) -> Trial:
        """The new model. Its second look and its settling are left out if they do harm."""
        settings = self.model.settings
        trial = self._trial(settings)
        if any(wants_second_look(shot.size, settings) for shot in self.validation.shots):
            trial = self._unless_better_without("The second look", trial, second_look="never")
        if settings.settle:
            trial = self._unless_better_without("Settling", trial, settle=False)
        return trial

    def _unless_better_without(self, step: str, trial: Trial, **change: Any) -> Trial:
        without = replace(self.model.settings, **change)
        plain = self._trial(without)
        if not trial.draws_worse_than(plain):
            return trial
        say(f"{step} lowers the IoU, so it is left out")
        self.model.settings = without
        return plain

    def _trial(self, settings: Settings) -> Trial:
        if self._regions is None:
            return self._sketchbook.trial(settings)
        return Trial.of(
            (number, shot, self._sketcher.draw(sketch, shot.photo, settings))
            for number, shot, sketch in self._regions.validation_maps()
        )

    @property
    def scored_photos(self) -> Album:
        if self._regions is None:
            return self.validation
        return replace(self.validation, shots=self._regions.validation_shots)

    @cached_property
    def _before_on_photos(self) -> Trial | None:
        return self._trial_of_start(self.validation)

    def _trial_of_start(self, album: Album) -> Trial | None:
        if self.init is None:
            return None
        settings = read_model_manifest(self.init).settings
        if settings.on_grid:  # in Keras, so that JAX alone can fine-tune it
            start = Sketcher(load_model(self.init), self.schedule.batch_size)
            return Sketchbook(start, album).trial(settings)
        predictor, shots = load(self.init), map(StoredShot.read, album.shots)
        return Trial.of((n, shot, predictor.predict(shot.photo)) for n, shot in enumerate(shots))

    @cached_property
    def _sketchbook(self) -> Sketchbook:
        """Of the validation photos. Only the outline pass may train after it is made."""
        return Sketchbook(self._sketcher, self.validation)

    @cached_property
    def _fresh_schedule(self) -> Schedule:
        """Training in steps keeps its seed, for the same validation photos, but needs new takes."""
        if self.init is None:
            return self.schedule
        start = int(read_model_manifest(self.init).weights_sha256[:7], 16)
        return replace(self.schedule, seed=self.schedule.seed + start)

    @cached_property
    def _sketcher(self) -> Sketcher:
        return Sketcher(self.model, self.schedule.batch_size)


@contextmanager
def run_folder(*identity: Any) -> Iterator[Path]:
    """Yield the folder for a run's checkpoints. It outlives a failure, so the run can resume."""
    folder = cache_folder("runs") / fingerprint(__version__, graph_code(), *identity)
    with lock(folder):
        folder.mkdir(exist_ok=True)
        yield folder
        remove(folder)
