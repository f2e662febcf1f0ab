"""A DINOv2's weights as the network holds them, from the file that `transformers` saves.

This module does not load Keras.
"""

import math
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from ...stage.support.arrays import Tensors
from .merging import merged_kernels, update_scales

HEAD_WIDTH, PATCH, TRAINED_GRID = 64, 14, 37
FROZEN_BLOCKS = 3  # they see little but texture, and training is quicker without them
LAYERS = ("query", "key", "value", "mix", "expand", "reduce")
FEED_FORWARD_GAIN = math.sqrt(2)  # stored models hold both of its kernels divided by this
PROJECTION = "embeddings.patch_embeddings.projection"


def folded_weights(path: Path, blocks: int) -> Tensors:
    """Return the weights up to the end of that many blocks, by the names of their variables."""
    stored = load_file(path)
    if "embeddings.register_tokens" in stored:
        raise ValueError("it has registers, and only a DINOv2 without them can be read")
    places = stored["embeddings.position_embeddings"]
    grid = places[:, 1:] + stored[f"{PROJECTION}.bias"]
    weights = {
        "patch_kernel": stored[f"{PROJECTION}.weight"].transpose(2, 3, 1, 0),
        "position_grid": grid.reshape(1, TRAINED_GRID, TRAINED_GRID, places.shape[-1]),
        "class_token": stored["embeddings.cls_token"] + places[:, :1],
    }
    for block in range(blocks):
        for layer, pair in _folded_block(stored, f"encoder.layer.{block}").items():
            weights.update(zip(weight_names(layer, block), pair, strict=True))
    return weights


def merged_weights(path: Path, blocks: int, trained: Tensors) -> Tensors:
    """Like `folded_weights`, with the low-rank updates among a model's `trained` weights."""
    weights = folded_weights(path, blocks)
    for layer in LAYERS:
        down, up = (trained.get(f"{updates_name(layer)}.{part}") for part in ("down", "up"))
        if down is not None and up is not None:
            names = [weight_names(layer, block)[0] for block in range(FROZEN_BLOCKS, blocks)]
            kernels = [weights[name] for name in names]
            merged = merged_kernels(kernels, down, up, update_scales(kernels))
            weights.update(zip(names, merged, strict=True))
    return weights


def weight_names(layer: str, block: int) -> tuple[str, str]:
    return f"{layer}_kernel_{block}", f"{layer}_bias_{block}"


def updates_name(layer: str) -> str:
    return f"update_{layer}"


def _folded_block(stored: dict[str, Any], block: str) -> dict[str, tuple[Any, Any]]:
    """Return each layer's kernel and bias, with the norm before it and the gain after it."""

    def fold(layer: str, norm: str | None = None, gain: Any = 1.0) -> tuple[Any, Any]:
        kernel, bias = stored[f"{block}.{layer}.weight"].T, stored[f"{block}.{layer}.bias"]
        if norm:
            bias = bias + stored[f"{block}.{norm}.bias"] @ kernel
            kernel = stored[f"{block}.{norm}.weight"][:, None] * kernel
        return kernel * gain, bias * gain

    reduce_kernel, reduce_bias = fold("mlp.fc2", gain=stored[f"{block}.layer_scale2.lambda1"])
    return {
        "query": fold("attention.attention.query", "norm1", HEAD_WIDTH**-0.5),
        "key": fold("attention.attention.key", "norm1"),
        "value": fold("attention.attention.value", "norm1"),
        "mix": fold("attention.output.dense", gain=stored[f"{block}.layer_scale1.lambda1"]),
        "expand": fold("mlp.fc1", "norm2", 1 / FEED_FORWARD_GAIN),
        "reduce": (reduce_kernel / FEED_FORWARD_GAIN, reduce_bias),
    }
