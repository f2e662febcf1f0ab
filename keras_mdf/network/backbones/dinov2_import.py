"""A DINOv2 of any width, read from the file that `transformers` saves."""

from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from ..fusable import ROOT_TWO
from .dinov2 import FROZEN_BLOCKS, HEAD_WIDTH, DINOv2

PROJECTION = "embeddings.patch_embeddings.projection"


def import_dinov2(path: Path, taps: tuple[int, ...], adapt: bool, dtype: str) -> DINOv2:
    stored = load_file(path)
    if "embeddings.register_tokens" in stored:
        raise ValueError("it has registers, and only a DINOv2 without them can be read")
    places = stored["embeddings.position_embeddings"]
    model = DINOv2(places.shape[-1], taps, adapt, dtype=dtype)
    model.patch_kernel.assign(stored[f"{PROJECTION}.weight"].transpose(2, 3, 1, 0))
    grid = places[:, 1:] + stored[f"{PROJECTION}.bias"]
    model.position_grid.assign(grid.reshape(model.position_grid.shape))
    model.class_token.assign(stored["embeddings.cls_token"] + places[:, :1])
    for number, block in enumerate(model.blocks):
        for name, values in _folded_block(stored, f"encoder.layer.{number}").items():
            for variable, value in zip(block[name], values, strict=True):
                variable.assign(value)
    for name, updates in model.updates.items():
        updates.match_sizes([block[name][0].numpy() for block in model.blocks[FROZEN_BLOCKS:]])
    return model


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
        "expand": fold("mlp.fc1", "norm2", 1 / ROOT_TWO),
        "reduce": (reduce_kernel / ROOT_TWO, reduce_bias),
    }
