"""Named arrays on disk, as safetensors: nothing in such a file can run."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from ..stage.support.arrays import Tensors
from ..stage.support.files import write_bytes


def write_tensors(path: Path, tensors: Tensors) -> None:
    write_bytes(path, save({name: np.asarray(value, order="C") for name, value in tensors.items()}))


def read_tensors(path: Path, names: Iterable[str] | None = None) -> Tensors:
    """Return the file's arrays, or those of `names` that it has."""
    with safe_open(path, "numpy") as file:
        held = file.keys()
        return {name: file.get_tensor(name) for name in names or held if name in held}


def read_shapes(path: Path) -> dict[str, list[int]]:
    with safe_open(path, "numpy") as file:
        held = file.keys()
        return {name: list(file.get_slice(name).get_shape()) for name in held}


def read_shape(path: Path, name: str) -> list[int]:
    return read_shapes(path)[name]


def read_rows(path: Path, name: str, rows: Iterable[int]) -> np.ndarray:
    """Return some rows of one array, without reading the rest."""
    with safe_open(path, "numpy") as file:
        array = file.get_slice(name)
        return np.concatenate([array[int(row) : int(row) + 1] for row in rows])
