"""Training the outline pass on the model's real errors, in tiles that lie on the outline."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from keras import ops
from numpy.random import Generator

from ...network.backbones.base import Tensor
from ...network.outline import Outliner
from ...network.resampling import bilinear
from ...runtime.graphs import keras_runner
from ...stage.dense.outline import colours_in
from ...stage.dense.tiles import TILE, UNUSED, Tile, cut
from ...stage.manifest import make_predictor
from ...stage.support.arrays import Tensors
from ...stage.support.parallel import parallel_map
from ...store.models import ModelState
from ...store.tensor_files import read_tensors
from ..loop import Phase, train
from ..losses import gradient_loss, map_loss
from ..muon import Muon
from ..pipelines import Epoch, epoch_of
from ..precision import computing_in, training_precision
from ..task import History, Task
from .dataset import WholePhotos
from .outline_scenes import write_scenes

MIN_SCENES = 160
MIN_THIN_VISITS = 1000  # every pixel of a thin object depends on this pass
IMAGES_PER_VISIT = 4
SQUARE = 2 * TILE  # its side. A strip of two tiles, each this wide, has as many pixels.
LEARNING_RATE_GAIN = 2
EDGE_REACH = 4
GRADIENT_WEIGHT = 2.0


def train_outline_pass(
    state: ModelState, photos: WholePhotos, task: Task
) -> tuple[ModelState, History]:
    settings, schedule, thin = state.settings, photos.schedule, photos.training.thin
    if not (settings.outline and schedule.outline_epochs):
        return state, []
    if task.start and settings.has_outline_of(task.start.settings) and not thin:
        schedule = schedule.for_fine_tuning()
    model = task.build(state)
    count = max(len(photos.training.samples), MIN_SCENES * (2 if thin else 1))
    with computing_in(training_precision(), *model.backbone.mixed_layers()):
        predictor = make_predictor(settings, state.coherence, state.fusion, keras_runner(model))
        scenes, checks = write_scenes(
            photos, count, settings, predictor.coarse_map, task.checkpoints
        )
    if not scenes:  # the model draws no outline at all
        return state.with_weights_of(model), []
    size, soft = schedule.batch_size, settings.matting and not thin

    def epoch(paths: Sequence[Path], visits: int, *seed: int) -> Epoch:
        steps = math.ceil(visits / size)
        order = np.resize(np.random.default_rng(seed).permutation(len(paths)), (steps, size))

        def batch(step: int) -> tuple[Tensors, np.ndarray]:
            random = np.random.default_rng([*seed, step])
            visits = [_visit(paths[index], random) for index in order[step]]
            inputs = {name: np.stack([one[name] for one in visits], 1) for name in visits[0]}
            inputs = {name: one.reshape(-1, *one.shape[2:]) for name, one in inputs.items()}
            return inputs, inputs.pop("target")

        return epoch_of(lambda: parallel_map(batch, range(steps)), steps, batch(0))

    def loss(targets: Tensor, logits: Tensor) -> Tensor:
        total = map_loss(targets, logits, 0 if thin else EDGE_REACH)
        return total + GRADIENT_WEIGHT * gradient_loss(targets, logits) if soft else total

    phase = Phase(
        "outline",
        [model.outliner],
        lambda inputs, _: _as_predicted(model.outliner, inputs, size, soft),
        loss,
        schedule.outline_epochs,
        lambda n: epoch(scenes, max(count, MIN_THIN_VISITS if thin else 0), schedule.seed, n),
        lambda: epoch(checks or scenes, max(len(checks), 16), schedule.seed),
        LEARNING_RATE_GAIN * schedule.learning_rate,
        Muon,
    )
    with computing_in(training_precision(), *model.outliner.convolutions.values()):
        history = train(model, phase, task)
    return state.with_weights_of(model), history


def _as_predicted(outliner: Outliner, inputs: Tensors, visits: int, twice: bool) -> Tensor:
    """Return the logits of a batch of squares, run in each of the ways that prediction does.

    A visit's first two squares stay whole, as in the photo model. The others are each two of the
    stage's tiles, one above the other, and run side by side in a strip. With `twice`, the first
    square gets the pass's own map from half its size, as the later passes on a large photo do.
    """
    inputs = dict(inputs, coarse=ops.cast(inputs["coarse"], "float32") / 255)
    squares = {name: one[: 2 * visits] for name, one in inputs.items()}
    if twice:
        half = {name: _halved(one[:visits]) for name, one in squares.items()}
        first = bilinear(ops.stop_gradient(ops.sigmoid(outliner(half))), SQUARE, SQUARE)
        squares["coarse"] = ops.concatenate([first, squares["coarse"][visits:]])
    strips = {
        name: ops.concatenate(ops.split(one[2 * visits :], 2, 1), 2) for name, one in inputs.items()
    }
    return ops.concatenate(
        [outliner(squares), ops.concatenate(ops.split(outliner(strips), 2, 2), 1)]
    )


def _halved(images: Tensor) -> Tensor:
    images = ops.cast(images, "float32")
    rows = images[:, ::2] + images[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4


def _visit(path: Path, random: Generator) -> Tensors:
    """Return the squares of one scene, each with some of the outline in it."""
    scene = read_tensors(path)
    tile = partial(_tile, scene, scene.pop("points"), random)
    squares = [tile(SQUARE), tile(SQUARE)]
    for upper, lower in ((tile(TILE), tile(TILE)) for _ in range(IMAGES_PER_VISIT - 2)):
        squares.append({name: np.concatenate([upper[name], lower[name]]) for name in upper})
    step = -1 if random.random() < 0.5 else 1
    images = {name: np.stack([square[name][::step] for square in squares]) for name in scene}
    if "colours" in images and random.random() < 0.5:  # alpha does not depend on the hue
        order = random.permutation(3)
        images["photo"] = images["photo"].take(order, axis=-1)
        images["colours"] = images["colours"].take([*order, *order + 3], axis=-1)
    images["target"][:, :UNUSED] = images["target"][:, -UNUSED:] = -1
    images["target"][:, :, :UNUSED] = images["target"][:, :, -UNUSED:] = -1
    images["target"][2:, TILE - UNUSED : TILE + UNUSED] = -1
    return images


def _tile(scene: Tensors, points: np.ndarray, random: Generator, height: int) -> Tensors:
    row, column = points[random.integers(len(points))].tolist()
    size = scene["coarse"].shape
    # It may overhang the scene by a little, as the stage's tiles do.
    top = min(max(row - int(random.integers(UNUSED, height - UNUSED)), -12), size[0] - height + 24)
    left = min(
        max(column - int(random.integers(UNUSED, SQUARE - UNUSED)), -12), size[1] - SQUARE + 24
    )
    tile = Tile(top, left, SQUARE, height)
    return {
        name: colours_in(image, size, tile) if name == "colours" else cut(image, tile)
        for name, image in scene.items()
    }
