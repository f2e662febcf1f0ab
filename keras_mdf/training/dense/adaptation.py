"""The backbone's low-rank updates, the head and the refiner, trained together on whole photos."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from ...network.backbones.base import Tensor
from ...network.regions.model import MDF, paint_cells
from ...network.resampling import resize
from ...presets import Schedule
from ...stage.settings import CELL
from ...stage.support.parallel import parallel_map
from ..loop import History, optimiser, train
from ..losses import map_loss
from ..muon import OrthogonalSteps
from ..pipelines import Epoch, epoch_of
from ..precision import computing_in, training_precision
from .dataset import Album, Batch, stacked
from .samples import Shot

LEAST_PHOTOS = 240  # an epoch goes through a small data set several times
LEAST_THIN_PHOTOS = 520  # few of their pixels teach anything
CELL_LOSS = 0.3  # keeps the cells' scores a map of their own, which regions can start from
EDGE_REACH = 16
OWN_DETAIL_SHARE = 3  # batches at the model's working size, for each at an extra one


class WholeNetwork(keras.Model):
    """Maps working-size photos to logits. A `teacher`'s maps count as much as the masks."""

    def __init__(self, model: MDF, edge_reach: int, teacher: MDF | None = None) -> None:
        super().__init__()
        self.model, self.edge_reach, self.teacher, self.built = model, edge_reach, teacher, True

    def call(self, photos: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.draw_grid(photos)

    def compute_loss(
        self, x: Tensor, y: Tensor, y_pred: Any, sample_weight: None = None, training: bool = True
    ) -> Tensor:
        cells, logits = y_pred
        loss = map_loss(y, logits, self.edge_reach)
        if self.teacher is not None and training:
            loss = (loss + map_loss(255 * self._taught(x), logits, self.edge_reach)) / 2
        chances = 1e-4 + (1 - 2e-4) * paint_cells(cells)
        return ops.mean(loss + CELL_LOSS * map_loss(y, ops.log(chances / (1 - chances))))

    def _taught(self, photos: Tensor) -> Tensor:
        assert self.teacher is not None
        _, height, width, _ = ops.shape(photos)
        ours, theirs = self.model.settings.detail, self.teacher.settings.detail
        size = (side // CELL * theirs // ours * CELL for side in (height, width))
        _, logits = self.teacher.draw_grid(resize(ops.cast(photos, "float32"), *size))
        return ops.stop_gradient(resize(ops.sigmoid(logits)[..., None], height, width)[..., 0])


def epoch_steps(photos: Album, schedule: Schedule) -> int:
    least = LEAST_THIN_PHOTOS if photos.thin else LEAST_PHOTOS
    return math.ceil(max(len(photos.shots), least) / schedule.batch_size)


def train_whole_network(
    model: MDF,
    photos: Album,
    validation: Album,
    schedule: Schedule,
    checkpoint: Path,
    teacher: MDF | None = None,
) -> History:
    """Train on grid cells. The backbone's updates train too, if the schedule adapts."""
    steps, size = epoch_steps(photos, schedule), schedule.batch_size
    detail = model.settings.detail
    details = [detail] * OWN_DETAIL_SHARE + [*schedule.extra_detail]

    def as_arrays(shots: list[Shot]) -> tuple[np.ndarray, np.ndarray]:
        return (
            stacked([shot.photo for shot in shots], size),
            stacked([shot.target() for shot in shots], size),
        )

    def plain(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return as_arrays([validation.shots[n].read().resized(batch[0]) for n in batch[1]])

    checks = list(validation.in_order(size, detail))
    example = plain(checks[0])

    def epoch(number: int) -> Epoch:
        def varied(job: tuple[int, Batch]) -> tuple[np.ndarray, np.ndarray]:
            step, (frame, numbers) = job
            random = np.random.default_rng([schedule.seed, number, step])
            return as_arrays([photos.varied(n, frame, random) for n in numbers])

        def generate() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            order = np.random.default_rng([schedule.seed, number])
            return parallel_map(varied, enumerate(photos.shuffled(steps, size, details, order)))

        return epoch_of(generate, steps, example)

    with ExitStack() as scopes:
        if schedule.adapt:
            scopes.enter_context(model.backbone.adapting())
        for one in filter(None, (model, teacher)):
            heavy = one.backbone, *one.refiner.convolutions.values()
            scopes.enter_context(computing_in(training_precision(), *heavy))
        if teacher is not None:
            teacher.trainable = False
        model.refiner.trainable = True
        scopes.callback(setattr, model.refiner, "trainable", False)
        return train(
            WholeNetwork(model, 0 if photos.thin else EDGE_REACH, teacher),
            "adaptation" if schedule.adapt else "grid",
            optimiser(schedule.learning_rate, schedule.adapt_epochs * steps, OrthogonalSteps),
            schedule.adapt_epochs,
            epoch,
            lambda: epoch_of(lambda: parallel_map(plain, checks), len(checks), example),
            checkpoint,
        )
