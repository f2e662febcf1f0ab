"""Training the outline pass on the model's real errors, in tiles that lie on the outline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from ...progress import track
from ...runtime.graphs import keras_runner
from ...stage.dense.outline import MAX_STEP, TILE, UNUSED, first_input, later_input, near_outline
from ...stage.images.photos import Photo, resize
from ...stage.manifest import make_predictor
from ...stage.support.arrays import Floats, Tensors, to_bytes
from ...stage.support.parallel import parallel_map
from ...store.models import ModelState
from ...store.tensor_files import read_tensors, write_tensors
from ..loop import Phase, train
from ..losses import map_loss
from ..muon import Muon
from ..pipelines import Epoch, epoch_of
from ..precision import computing_in, training_precision
from ..task import History, Task
from .dataset import Dataset, WholePhotos
from .samples import Sample, Size

MIN_SCENES = 160
MIN_THIN_VISITS = 1000  # every pixel of a thin object depends on this pass
TILES_PER_VISIT, TILES_PER_STRIP = 16, 4
POINTS_KEPT = 512
STEPS = (0.85, MAX_STEP + 0.2)  # from the working size to a scene's
NEARLY_RIGHT = 0.2  # the share of scenes whose map imitates the input of a later pass
COMPOSITE_GAIN = 1.5  # more composites than in adaptation, as only their outlines are exact
LEARNING_RATE_GAIN = 2
EDGE_REACH = 4


def train_outline_pass(
    state: ModelState, photos: WholePhotos, task: Task
) -> tuple[ModelState, History]:
    schedule, thin = photos.schedule, photos.training.thin
    if not (state.settings.outline and schedule.outline_epochs):
        return state, []
    if task.start and task.start.settings.outline and not thin:
        schedule = schedule.for_fine_tuning()
    model = task.build(state)
    with computing_in(training_precision(), *model.backbone.mixed_layers()):
        predictor = make_predictor(
            state.settings, state.coherence, state.fusion, keras_runner(model)
        )

    def first_map(sample: Sample) -> Floats:
        return first_input(predictor.coarse_map(Photo(sample.photo)), state.settings.settle)

    count = max(len(photos.training.samples), MIN_SCENES * (2 if thin else 1))
    scenes, checks = _scenes(photos, count, state.settings.detail, first_map, task.checkpoints)
    if not scenes:  # the model draws no outline at all
        return state.with_weights_of(model), []
    size = schedule.batch_size

    def epoch(paths: Sequence[Path], visits: int, *seed: int) -> Epoch:
        steps = math.ceil(visits / size)
        order = np.resize(np.random.default_rng(seed).permutation(len(paths)), (steps, size))

        def batch(step: int) -> tuple[Tensors, np.ndarray]:
            random = np.random.default_rng([*seed, step])
            return _strips([_tiles(paths[index], random) for index in order[step]])

        return epoch_of(lambda: parallel_map(batch, range(steps)), steps, batch(0))

    phase = Phase(
        "outline",
        [model.outliner],
        lambda inputs, _: model.outliner(inputs),
        lambda targets, logits: map_loss(targets, logits, 0 if thin else EDGE_REACH),
        schedule.outline_epochs,
        lambda n: epoch(scenes, max(count, MIN_THIN_VISITS if thin else 0), schedule.seed, n),
        lambda: epoch(checks or scenes, max(len(checks), 16), schedule.seed),
        LEARNING_RATE_GAIN * schedule.learning_rate,
        Muon,
    )
    with computing_in(training_precision(), *model.outliner.convolutions.values()):
        history = train(model, phase, task)
    return state.with_weights_of(model), history


def _scenes(
    photos: WholePhotos,
    count: int,
    detail: int,
    first_map: Callable[[Sample], Floats],
    folder: Path,
) -> tuple[list[Path], list[Path]]:
    """Write scenes to train and to validate on, and return those whose map has an outline."""
    training = replace(photos.training, composites=COMPOSITE_GAIN * photos.training.composites)
    seed, checks = photos.schedule.seed, photos.validation.samples
    order = training.shuffled(count, 1, [detail], np.random.default_rng(seed))

    def write(number: int) -> Path | None:
        if (path := folder / f"scene-{number}").exists():
            return path
        if number >= count:
            sample = checks[number - count].read()
            return _write_scene(path, sample, first_map(sample))
        random, (frame, (photo,)) = np.random.default_rng([seed, number, 1]), order[number]
        sample = _scene(training, photo, frame, random)
        if random.random() < NEARLY_RIGHT and not training.thin:
            return _write_scene(path, sample, later_input(_nearly_right(sample, random)))
        return _write_scene(path, sample, first_map(sample))

    total = count + len(checks)
    paths = list(track(parallel_map(write, range(total)), "Outline scenes", total))
    return list(filter(None, paths[:count])), list(filter(None, paths[count:]))


def _scene(training: Dataset, number: int, frame: Size, random: Generator) -> Sample:
    """Return an augmented photo that is up to a few times the size of `frame`.

    A photo is never enlarged by much. It then fills only part of the scene, where the model makes
    fresh errors although it has trained on that photo.
    """
    if training.thin:  # at the photo's own size, so that the pass learns their true width
        own = math.sqrt(math.prod(training.samples[number].size) / math.prod(frame))
        scale = float(np.clip(own, *STEPS))
    else:
        scale = math.exp(random.uniform(*np.log(STEPS)))
    size = round(frame[0] * scale), round(frame[1] * scale)
    return training.varied(number, size, random, random.uniform(0.85, 1.4))


def _nearly_right(sample: Sample, random: Generator) -> Floats:
    """Return the mask at half size, with its outline wandering by a pixel or so."""
    half: Size = (sample.size[0] // 2, sample.size[1] // 2)
    noise = random.normal(0, random.uniform(0.3, 1), (half[0] // 8 + 1, half[1] // 8 + 1, 2))
    places = np.indices(half) + np.moveaxis(resize(noise, half), -1, 0)
    rows, columns = np.ascontiguousarray(places, np.float32)
    mask = resize(sample.mask, half)
    moved = cv2.remap(mask, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(moved, (0, 0), random.uniform(0.4, 1)) * np.float32(1 / 255)


def _write_scene(path: Path, sample: Sample, saliency: Floats) -> Path | None:
    """Store the part of a photo around its map's outline, if the map has one."""
    coarse = to_bytes(np.asarray(cv2.resize(saliency, sample.size[::-1]), np.float32))
    if not len(points := near_outline(coarse)):
        return None
    points = points[:: math.ceil(len(points) / POINTS_KEPT)]
    (top, left), (bottom, right) = points.min(axis=0), points.max(axis=0) + 2 * TILE
    scene: Tensors = {"points": points - (top, left)}
    images: Tensors = {"photo": sample.photo, "coarse": coarse, "target": sample.target()}
    for name, image in images.items():
        padded = cv2.copyMakeBorder(image, TILE, TILE, TILE, TILE, cv2.BORDER_REPLICATE)
        scene[name] = padded[top:bottom, left:right]
    write_tensors(path, scene)
    return path


def _tiles(path: Path, random: Generator) -> Tensors:
    """Return tiles of one scene, each with some of the outline in it."""
    scene = read_tensors(path)
    points = random.choice(scene.pop("points"), TILES_PER_VISIT)
    top, left = (points + random.integers(UNUSED, TILE - UNUSED, points.shape)).T
    tiles: Tensors = {}
    upside_down = random.random() < 0.5
    for name, image in scene.items():
        window: Any = (TILE, TILE, *image.shape[2:])
        cut = sliding_window_view(image, window)[top, left].reshape(-1, *window)
        tiles[name] = cut[:, ::-1] if upside_down else cut
    return tiles


def _strips(visits: list[Tensors]) -> tuple[Tensors, np.ndarray]:
    """Lay the tiles side by side, as the stage does."""

    def joined(name: str) -> np.ndarray:
        tiles = np.concatenate([visit[name] for visit in visits])
        if name == "target":
            tiles[:, :UNUSED] = tiles[:, -UNUSED:] = -1
            tiles[:, :, :UNUSED] = tiles[:, :, -UNUSED:] = -1
        rows = tiles.reshape(-1, TILES_PER_STRIP, *tiles.shape[1:]).swapaxes(1, 2)
        return rows.reshape(len(rows), TILE, -1, *tiles.shape[3:])

    coarse = joined("coarse") * np.float32(1 / 255)
    return {"photo": joined("photo"), "coarse": coarse}, joined("target")
