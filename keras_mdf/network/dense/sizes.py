"""Sizes that are plain numbers where a shape is fixed, as JAX needs, and tensors elsewhere."""

from typing import Any

import numpy as np
from keras import ops

from ...stage.settings import CELL, MAX_ELONGATION
from ..backbones.base import Tensor
from ..resampling import resize


def size_of(images: Tensor) -> Tensor:
    """Return the height and width of a batch, as a pair of floats."""
    sides = ops.shape(images)[1:3]
    if all(isinstance(side, int) for side in sides):
        return np.array(sides, "float32")
    return ops.cast(ops.stack(sides), "float32")


def math_for(*values: Tensor) -> Any:
    """Return NumPy if none of the values is a tensor, so that a result stays a plain number."""
    return ops if any(map(ops.is_tensor, values)) else np


def integers(pair: Tensor) -> tuple[Tensor, Tensor]:
    if not ops.is_tensor(pair):
        return int(pair[0]), int(pair[1])
    pair = ops.cast(pair, "int32")
    return pair[0], pair[1]


def working_photos(photos: Tensor, detail: Tensor) -> Tensor:
    """Resize float photos to the stage's `working_size`."""
    size = size_of(photos)
    xp = math_for(size, detail)
    stretch = xp.sqrt(xp.clip(size[0] / size[1], 1 / MAX_ELONGATION, float(MAX_ELONGATION)))
    cells = xp.round(xp.stack([detail * stretch, detail / stretch]))
    return resize(photos, *integers(CELL * cells))
