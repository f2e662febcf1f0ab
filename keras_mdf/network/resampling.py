"""Resizing and blurring.

These take sizes that are known only at run time, and convert to ONNX with the right numbers,
which TensorFlow's area and antialiased resizing do not.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from keras import ops

type Tensor = Any

FEW_CHANNELS = (1, 3)


def positions(count: Tensor) -> Tensor:
    return ops.cast(ops.arange(count, dtype="int32"), "float32")


def overlaps(starts: Tensor, ends: Tensor, count: Tensor) -> Tensor:
    """Return (..., count): how much of each unit step from 0 lies within each span."""
    steps = positions(count)
    shared = ops.minimum(ends[..., None], steps + 1) - ops.maximum(starts[..., None], steps)
    return ops.maximum(shared, 0.0)


def resize_weights(old: Tensor, new: Tensor) -> Tensor:
    """Return (new, old) weights: area averaging where it shrinks, and bilinear elsewhere."""
    scale = ops.cast(old, "float32") / ops.cast(new, "float32")
    centres, reach = (positions(new) + 0.5) * scale, ops.maximum(scale, 1.0) / 2
    weights = overlaps(centres - reach, centres + reach, old)
    return weights / ops.sum(weights, axis=1, keepdims=True)


def resample(images: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Apply (new, old) weights along each side of (N, H, W, C) `images`."""
    count, height, width, channels = ops.shape(images)
    new_height, new_width = ops.shape(rows)[0], ops.shape(columns)[0]
    shorter = ops.matmul(rows, ops.reshape(images, (count, height, width * channels)))
    shorter = ops.reshape(shorter, (count, new_height, width, channels))
    if images.shape[-1] not in FEW_CHANNELS:
        return ops.matmul(columns, shorter)
    # Products that are a few channels wide are slow, so the channels move out of the way.
    flat = ops.reshape(ops.transpose(shorter, (0, 1, 3, 2)), (-1, width))
    resized = ops.matmul(flat, ops.transpose(columns))
    return ops.transpose(
        ops.reshape(resized, (count, new_height, channels, new_width)), (0, 1, 3, 2)
    )


def resize(images: Tensor, height: Tensor, width: Tensor) -> Tensor:
    _, old_height, old_width, _ = ops.shape(images)
    return resample(images, resize_weights(old_height, height), resize_weights(old_width, width))


def resize_maps(maps: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """Like `resize`, for (N, H, W)."""
    return resize(maps[..., None], height, width)[..., 0]


def bilinear(maps: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """Enlarge (N, H, W) maps. Unlike `resize`, its time is linear in the pixels."""
    return ops.image.resize(maps[..., None], (height, width), data_format="channels_last")[..., 0]


def enlarge(planes: Tensor, factor: int) -> Tensor:
    """Enlarge (N, C, H, W) bilinearly. onnxruntime's own resizing takes several times as long."""
    count, channels, height, width = ops.shape(planes)
    # The weights of a sample and of its two neighbours, for each new pixel that the sample covers.
    offsets = (np.arange(factor) + 0.5) / factor - 0.5
    weights = np.maximum(1 - np.abs(offsets[:, None] - (-1, 0, 1)), 0).astype("float32")
    padded = ops.concatenate([planes[..., :1], planes, planes[..., -1:]], axis=3)
    threes = ops.stack([padded[..., :-2], planes, padded[..., 2:]], axis=4)
    wide = ops.reshape(ops.matmul(threes, weights.T), (count, channels, height, width * factor))
    padded = ops.concatenate([wide[:, :, :1], wide, wide[:, :, -1:]], axis=2)
    threes = ops.stack([padded[:, :, :-2], wide, padded[:, :, 2:]], axis=3)
    return ops.reshape(
        ops.matmul(weights, threes), (count, channels, height * factor, width * factor)
    )


def box_blur(maps: Tensor, side: int) -> Tensor:
    """Return the mean of each square."""
    sums = partial(_pooled, add, side)
    counts = sums(ops.ones_like(maps[:1, :, :1]), 1) * sums(ops.ones_like(maps[:1, :1]), 2)
    return sums(sums(maps, 1), 2) / counts


def extremes(maps: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Return the least and the greatest value of each square, for maps from 0 to 1."""
    greatest = partial(_pooled, ops.maximum, side)
    return 1 - greatest(greatest(1 - maps, 1), 2), greatest(greatest(maps, 1), 2)


def _pooled(join: Callable[..., Tensor], side: int, maps: Tensor, axis: int) -> Tensor:
    """Join neighbours along one axis. TensorFlow's pooling is very slow on one channel."""
    padded = ops.pad(maps, [(side // 2,) * 2 if one == axis else (0, 0) for one in range(3)])
    shifts = (slice(step, step + 1 - side or None) for step in range(side))
    return reduce(join, [padded[(slice(None),) * axis + (shift,)] for shift in shifts])
