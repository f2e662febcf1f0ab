"""Training the outline pass on the model's real errors, in tiles that lie on the outline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from ...presets import Schedule
from ...progress import track
from ...stage.dense.outline import LARGEST_STEP, TILE, UNUSED, near_outline
from ...stage.images.photos import resize
from ...stage.support.arrays import Floats, Tensors, to_bytes
from ...stage.support.parallel import parallel_map
from ...store.tensor_files import read_tensors, write_tensors
from ..loop import History, optimiser, train
from ..losses import map_loss
from ..muon import OrthogonalSteps
from ..pipelines import Epoch, epoch_of
from ..precision import computing_in, training_precision
from ..sketchbook import Sketchbook
from ..sketcher import Sketcher
from .dataset import Album, Batch
from .samples import Shot, Size

LEAST_SCENES = 160
LEAST_THIN_VISITS = 1000  # a thin object is all outline
TILES_PER_VISIT, TILES_PER_STRIP = 16, 4
POINTS_KEPT = 512
STEPS = (0.85, LARGEST_STEP + 0.2)  # from the working size to a scene's
NEARLY_RIGHT = 0.2  # of the scenes: their map is as a large photo's is after a first pass
COMPOSITE_GAIN = 1.5  # their outlines are the only exact ones
LEARNING_RATE_GAIN = 2
EDGE_REACH = 4


def scene_count(photos: Album) -> int:
    return max(len(photos.shots), LEAST_SCENES * (2 if photos.thin else 1))


def epoch_visits(photos: Album) -> int:
    return max(scene_count(photos), LEAST_THIN_VISITS if photos.thin else 0)


def train_outline_pass(
    sketcher: Sketcher, photos: Album, validation: Sketchbook, schedule: Schedule, folder: Path
) -> History:
    folder.mkdir(exist_ok=True)
    photos = replace(photos, composites=COMPOSITE_GAIN * photos.composites)
    if not (done := folder / "done").exists():
        _write_scenes(sketcher, photos, schedule.seed, folder)
        done.touch()
    scenes = sorted(folder.glob("scene-*"), key=lambda path: int(path.name.partition("-")[2]))
    checks = [
        path
        for number, shot, sketch in validation
        if _write_scene(path := folder / f"validation-{number}", shot, sketch)
    ]
    if not scenes:  # the model draws no outline at all
        return []

    size, outliner = schedule.batch_size, sketcher.model.outliner
    steps = math.ceil(epoch_visits(photos) / size)

    def epoch(paths: Sequence[Path], count: int, *seed: int) -> Epoch:
        order = np.resize(np.random.default_rng(seed).permutation(len(paths)), (count, size))

        def batch(step: int) -> tuple[Tensors, np.ndarray]:
            random = np.random.default_rng([*seed, step])
            return _strips([_tiles(paths[index], random) for index in order[step]])

        return epoch_of(lambda: parallel_map(batch, range(count)), count, batch(0))

    rate, outliner.trainable = LEARNING_RATE_GAIN * schedule.learning_rate, True
    edge_reach = 0 if photos.thin else EDGE_REACH
    with computing_in(training_precision(), *outliner.convolutions.values()):
        history = train(
            outliner,
            "outline",
            optimiser(rate, schedule.outline_epochs * steps, OrthogonalSteps),
            schedule.outline_epochs,
            lambda number: epoch(scenes, steps, schedule.seed, number),
            lambda: epoch(checks or scenes, math.ceil(max(len(checks), 16) / size), schedule.seed),
            folder / "checkpoint",
            lambda targets, logits: map_loss(targets, logits, edge_reach),
        )
    outliner.trainable = False
    return history


def _write_scenes(sketcher: Sketcher, photos: Album, seed: int, folder: Path) -> None:
    """Map varied photos from copies that are up to a few times smaller, as prediction does.

    A photo is never enlarged by much. It then fills only part of the frame, where the model makes
    fresh errors although it has trained on that photo.
    """
    size, detail = sketcher.batch_size, sketcher.model.settings.detail
    count = math.ceil(scene_count(photos) / size)
    batches = photos.shuffled(count, size, [detail], np.random.default_rng(seed))

    def shoot(job: tuple[int, Batch]) -> tuple[list[Shot], list[np.ndarray]]:
        step, (frame, numbers) = job
        random, shots = np.random.default_rng([seed, step, 1]), []
        for number in numbers:
            if photos.thin:  # at the photo's own size, as the pass learns how wide they are
                own = math.sqrt(math.prod(photos.shots[number].size) / math.prod(frame))
                scale = float(np.clip(own, *STEPS))
            else:
                scale = math.exp(random.uniform(*np.log(STEPS)))
            scene = round(frame[0] * scale), round(frame[1] * scale)
            shots.append(photos.varied(number, scene, random, random.uniform(0.85, 1.4)))
        return shots, [resize(shot.photo, frame) for shot in shots]

    def sketched() -> Iterator[tuple[Shot, Floats]]:
        for shots, small in parallel_map(shoot, enumerate(batches)):
            yield from zip(shots, sketcher.sketch(small), strict=True)

    def write(job: tuple[int, tuple[Shot, Floats]]) -> None:
        number, (shot, sketch) = job
        random = np.random.default_rng([seed, number, 2])
        if random.random() < NEARLY_RIGHT and not photos.thin:
            sketch = _nearly_right(shot, random)
        _write_scene(folder / f"scene-{number}", shot, sketch)

    for _ in track(parallel_map(write, enumerate(sketched())), "Outline scenes", count * size):
        pass


def _nearly_right(shot: Shot, random: Generator) -> Floats:
    """Return the mask at half size, with its outline wandering by a pixel or so."""
    half: Size = (shot.size[0] // 2, shot.size[1] // 2)
    noise = random.normal(0, random.uniform(0.3, 1), (half[0] // 8 + 1, half[1] // 8 + 1, 2))
    places = np.moveaxis(np.indices(half)[::-1], 0, -1) + resize(noise, half)
    moved = cv2.remap(
        resize(shot.mask, half),
        np.ascontiguousarray(places, np.float32),
        np.empty(0),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.GaussianBlur(moved, (0, 0), random.uniform(0.4, 1)) * np.float32(1 / 255)


def _write_scene(path: Path, shot: Shot, sketch: Floats) -> bool:
    """Store the part of a photo around its map's outline. Return whether there is one."""
    coarse = to_bytes(np.asarray(cv2.resize(sketch, shot.size[::-1]), np.float32))
    if not len(points := near_outline(coarse)):
        return False
    points = points[:: math.ceil(len(points) / POINTS_KEPT)]
    (top, left), (bottom, right) = points.min(axis=0), points.max(axis=0) + 2 * TILE
    scene: Tensors = {"points": points - (top, left)}
    images: Tensors = {"photo": shot.photo, "coarse": coarse, "target": shot.target()}
    for name, image in images.items():
        padded = cv2.copyMakeBorder(image, TILE, TILE, TILE, TILE, cv2.BORDER_REPLICATE)
        scene[name] = padded[top:bottom, left:right]
    write_tensors(path, scene)
    return True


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
