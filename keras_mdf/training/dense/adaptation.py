"""The backbone's low-rank updates, the head and the refiner, trained together on whole photos."""

import math
from collections.abc import Iterator

import numpy as np
from keras import ops
from numpy.random import Generator

from ...network.backbones.base import Tensor
from ...network.dense.grid import coarse_logits, paint_cells
from ...stage.dense.predictor import NO_BOX
from ...stage.support.arrays import Floats, Tensors
from ...stage.support.parallel import parallel_map
from ...store.models import ModelState
from ..loop import Phase, train
from ..losses import map_loss
from ..muon import Muon
from ..pipelines import Epoch, epoch_of
from ..precision import computing_in, training_precision
from ..task import History, Task
from .dataset import Batch, WholePhotos, stacked
from .samples import Sample, Size

MIN_PHOTOS = 240  # in an epoch, which goes through a small data set several times
MIN_THIN_PHOTOS = 520  # thin objects cover few pixels, so they need more steps
CELL_LOSS = 0.3  # keeps the head's own scores a usable map, as a model on regions needs
EDGE_REACH = 16
BOXED = 0.25  # the share of scenes in which a box chooses the subject
OWN_DETAIL_SHARE = 3  # batches at the model's working size, for each at an extra one

type Arrays = tuple[Tensors, np.ndarray]


def adapt(state: ModelState, photos: WholePhotos, task: Task) -> tuple[ModelState, History]:
    """Train on grid cells. The backbone's updates train too, if the schedule adapts."""
    schedule = photos.schedule.for_fine_tuning() if photos.familiar else photos.schedule
    if not schedule.adapt_epochs:
        return state, []
    training, validation, size = photos.training, photos.validation, schedule.batch_size
    count = max(len(training.samples), MIN_THIN_PHOTOS if training.thin else MIN_PHOTOS)
    steps = math.ceil(count / size)
    details = [state.settings.detail] * OWN_DETAIL_SHARE + [*schedule.extra_detail]

    boxed = BOXED if state.settings.box_input and not training.thin else 0

    def as_arrays(scenes: list[tuple[Sample, Floats]]) -> Arrays:
        samples, boxes = zip(*scenes, strict=True)
        inputs = {"photos": stacked([one.photo for one in samples], size)}
        if state.settings.box_input:
            inputs["boxes"] = stacked(boxes, size)
        return inputs, stacked([one.target() for one in samples], size)

    def plain(batch: Batch) -> Arrays:
        return as_arrays(
            [(validation.samples[n].read().resized(batch[0]), NO_BOX) for n in batch[1]]
        )

    def scene(number: int, frame: Size, random: Generator) -> tuple[Sample, Floats]:
        if random.random() < boxed:
            return training.boxed(number, frame, random)
        return training.varied(number, frame, random), NO_BOX

    checks = list(validation.in_order(size, state.settings.detail))
    example = plain(checks[0])

    def epoch(number: int) -> Epoch:
        def varied(job: tuple[int, Batch]) -> Arrays:
            step, (frame, numbers) = job
            random = np.random.default_rng([schedule.seed, number, step])
            return as_arrays([scene(n, frame, random) for n in numbers])

        def generate() -> Iterator[Arrays]:
            order = np.random.default_rng([schedule.seed, number])
            return parallel_map(varied, enumerate(training.shuffled(steps, size, details, order)))

        return epoch_of(generate, steps, example)

    def loss(targets: Tensor, outputs: tuple[Tensor, Tensor]) -> Tensor:
        cells, logits = outputs
        chances = 1e-4 + (1 - 2e-4) * paint_cells(cells)
        of_cells = map_loss(targets, ops.log(chances / (1 - chances)))
        return map_loss(targets, logits, 0 if training.thin else EDGE_REACH) + CELL_LOSS * of_cells

    model = task.build(state, on_photos=True)
    adapted = model.backbone, model.box_encoder
    phase = Phase(
        "adaptation" if schedule.adapt else "grid",
        [model.head, model.refiner, *filter(None, adapted if schedule.adapt else ())],
        lambda inputs, _: coarse_logits(model, **inputs),
        loss,
        schedule.adapt_epochs,
        epoch,
        lambda: epoch_of(lambda: parallel_map(plain, checks), len(checks), example),
        schedule.learning_rate,
        Muon,
    )
    with computing_in(training_precision(), model.backbone, *model.refiner.convolutions.values()):
        history = train(model, phase, task)
    return state.with_weights_of(model), history
