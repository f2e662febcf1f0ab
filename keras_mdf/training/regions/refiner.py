"""Training the edge refiner on windows of whole maps."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...network.backbones.base import Tensor
from ...network.dense.grid import paint_cells, score_cells
from ...network.regions.model import MDF
from ...progress import track
from ...runtime.tracing import GraphFunction
from ...stage.settings import CELL
from ...stage.support.arrays import Floats, Tensors, to_bytes
from ...stage.support.parallel import parallel_map
from ...store.tensor_files import read_tensors, write_tensors
from ..dense.samples import Sample
from ..loop import Phase, train
from ..losses import map_loss
from ..pipelines import Epoch, epoch_of
from ..task import History, Task
from .feature_cache import Entries, Entry

WINDOW_CELLS = 12
BATCH_SIZE = 8
MIN_BATCHES = 12
LEARNING_RATE_GAIN = 2  # over the head's
GRID_EVERY = 4  # this often a photo gives a grid map, so that one refiner serves both kinds

type Example = tuple[Path, Path]
"""A cache entry, and the file with its coarse map."""


def _write_coarse_maps(
    model: MDF, fused_map: Callable[[Entry], Floats], entries: Sequence[Path], folder: Path
) -> list[Example]:
    def grid_map(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        cells = score_cells(model, inputs["features"][None], inputs["summary"][None])
        return {"coarse": paint_cells(cells)[0]}

    score_grid = GraphFunction(grid_map, model.method.encoded_layouts).on_arrays()
    examples = [
        (path, folder / f"coarse-{number}.safetensors") for number, path in enumerate(entries)
    ]

    def write(number: int) -> None:
        path, target = examples[number]
        if target.exists():
            return
        entry = Entry(path)
        if number % GRID_EVERY == GRID_EVERY - 1:
            coarse = score_grid(entry.tensors)["coarse"]
        else:
            coarse = fused_map(entry)
        write_tensors(target, {"coarse": to_bytes(coarse)})

    for _ in track(parallel_map(write, range(len(entries))), "Coarse maps", len(entries)):
        pass
    return examples


def train_refiner(
    model: MDF, fused_map: Callable[[Entry], Floats], entries: Entries, task: Task
) -> History:
    examples = _write_coarse_maps(
        model, fused_map, entries.training + entries.validation, task.checkpoints
    )
    training, validation = examples[: len(entries.training)], examples[len(entries.training) :]
    batches = max(math.ceil(len(training) / BATCH_SIZE), MIN_BATCHES)
    schedule, checks = task.schedule, math.ceil(len(validation) / BATCH_SIZE)
    phase = Phase(
        "refiner",
        [model.refiner],
        lambda inputs, _: model.refiner(inputs),
        map_loss,
        schedule.refiner_epochs,
        lambda epoch: _windows(training, [schedule.seed, epoch], batches, augment=True),
        lambda: _windows(validation, [schedule.seed], checks, augment=False),
        LEARNING_RATE_GAIN * schedule.learning_rate,
        keep_best=True,
    )
    return train(model, phase, task)


def _windows(
    examples: Sequence[Example], seed: Sequence[int], batches: int, augment: bool
) -> Epoch:
    def generate() -> Iterator[tuple[Tensors, np.ndarray]]:
        generator = np.random.default_rng(seed)
        for numbers in np.resize(generator.permutation(len(examples)), (batches, BATCH_SIZE)):
            windows = [_window(examples[number], generator, augment) for number in numbers]
            batch = {name: np.stack([window[name] for window in windows]) for name in windows[0]}
            masks = batch.pop("mask")
            yield batch | {"coarse": batch["coarse"] / np.float32(255)}, masks

    return epoch_of(generate, batches, next(generate()))


def _window(example: Example, generator: np.random.Generator, augment: bool) -> Tensors:
    arrays = read_tensors(example[0], [*Sample._fields, "features"]) | read_tensors(example[1])
    arrays["mask"] = Sample(arrays["photo"], arrays["mask"], arrays.pop("void", None)).target()
    top, left = (
        generator.integers(max(side - WINDOW_CELLS, 0) + 1) for side in arrays["features"].shape[:2]
    )
    window = {}
    for name, array in arrays.items():
        unit = 1 if name == "features" else CELL
        side = WINDOW_CELLS * unit
        part = array[top * unit : top * unit + side, left * unit : left * unit + side]
        window[name] = np.full(
            (side, side, *array.shape[2:]), -1 if name == "mask" else 0, array.dtype
        )
        window[name][: part.shape[0], : part.shape[1]] = part
    # Never mirrored: a cell's features tell where in the cell an outline runs.
    if augment and generator.random() < 0.5:  # an edge is an edge in any colours
        window["photo"] = window["photo"][..., generator.permutation(3)]
    return window
