"""DINOv2 (Oquab et al., 2023), a vision transformer that takes any grid of patches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from ...stage.settings import CELL
from ..fusable import gelu, normalise
from ..resampling import positions, resample
from .base import Backbone, Tensor
from .dinov2_weights import (
    FEED_FORWARD_GAIN,
    FROZEN_BLOCKS,
    HEAD_WIDTH,
    PATCH,
    TRAINED_GRID,
    folded_weights,
    updates_name,
    weight_names,
)
from .low_rank import LowRankUpdates


class Dense(NamedTuple):
    kernel: Tensor
    bias: Tensor
    update: tuple[Tensor, Tensor] | None = None
    """Low-rank factors, while they are apart from the kernel."""


@keras.saving.register_keras_serializable("keras_mdf")
class DINOv2(Backbone):
    """Its features are the tokens after the blocks in `taps`, counted from 1.

    Every gain and shift that borders a matrix is folded into it when the weights load. So are
    the low-rank updates that `adapt` adds, once `merge_updates` is called.
    """

    crop_side = 16 * PATCH

    def __init__(
        self, width: int = 384, taps: Sequence[int] = (4, 7, 10), adapt: bool = False, **kwargs: Any
    ) -> None:
        super().__init__("imagenet", **kwargs)
        self.width, self.taps = width, tuple(taps)
        self.summary_width, self.vector_width, self.map_width = width, 2 * width, len(taps) * width
        self.patch_kernel = self.frozen("patch_kernel", PATCH, PATCH, 3, width)
        self.position_grid = self.frozen("position_grid", 1, TRAINED_GRID, TRAINED_GRID, width)
        self.class_token = self.frozen("class_token", 1, 1, width)
        shapes = dict.fromkeys(("query", "key", "value", "mix"), (width, width))
        shapes |= {"expand": (width, 4 * width), "reduce": (4 * width, width)}
        self.blocks = [
            {name: self._frozen_layer(name, block, *shape) for name, shape in shapes.items()}
            for block in range(max(taps))
        ]
        self.updates = {
            name: LowRankUpdates(max(taps) - FROZEN_BLOCKS, *shape, name=updates_name(name))
            for name, shape in shapes.items()
            if adapt
        }
        self.merged, self.built = False, True

    @classmethod
    def from_file(cls, path: Path, taps: Sequence[int], adapt: bool, dtype: str) -> Self:
        """Read one of any width."""
        weights = folded_weights(path, max(taps))
        model = cls(weights["class_token"].shape[-1], taps, adapt, dtype=dtype)
        for name, variable in model.frozen_variables().items():
            variable.assign(weights[name])
        for name, layer in model.updates.items():
            layer.match_sizes(model._adapted_kernels(name))
        return model

    def vectors(self, images: Tensor) -> Tensor:
        last = self.tokens(images, PATCH)[-1]
        return ops.concatenate([last[:, 0], ops.mean(last[:, 1:], axis=1)], axis=-1)

    def feature_map(self, images: Tensor, prompt: Tensor | None = None) -> tuple[Tensor, Tensor]:
        count, height, width, _ = ops.shape(images)
        taps = self.tokens(images, CELL, prompt)
        patches = ops.concatenate(taps, axis=-1)[:, 1:]
        grid = (count, height // CELL, width // CELL, self.map_width)
        return ops.reshape(patches, grid), taps[-1][:, 0]

    def tokens(self, images: Tensor, side: int, prompt: Tensor | None = None) -> list[Tensor]:
        """Return the tapped blocks' normalised tokens, class token first. `side` is a patch's.

        A `prompt`, (N, patches, width), is added to the patches' tokens after the frozen blocks.
        """
        # Tokens stay a plain matrix: that halves the graph, and lets each bias fuse.
        count, taps = ops.shape(images)[0], []
        tokens = ops.reshape(self._embed(images, side), (-1, self.width))
        normalised = normalise(tokens)
        for number, block in enumerate(self._dense_layers(), start=1):
            tokens += self._attend(normalised, block, count)
            tokens += self._feed_forward(tokens, block)
            if number == FROZEN_BLOCKS and prompt is not None:
                tokens += ops.reshape(ops.pad(prompt, ((0, 0), (1, 0), (0, 0))), (-1, self.width))
            normalised = normalise(tokens)
            if number in self.taps:
                taps.append(ops.reshape(normalised, (count, -1, self.width)))
        return taps

    def frozen_variables(self) -> dict[str, keras.Variable]:
        """Return the weights that come from its file, by name."""
        layers = [part for block in self.blocks for pair in block.values() for part in pair]
        embedding = self.patch_kernel, self.position_grid, self.class_token
        return {variable.name: variable for variable in (*embedding, *layers)}

    def adapted_variables(self) -> dict[str, keras.Variable]:
        return {
            f"{layer.name}.{part.name}": part
            for layer in self.updates.values()
            for part in (layer.down, layer.up)
        }

    def merge_updates(self) -> None:
        for name, layer in {} if self.merged else self.updates.items():
            layer.merge_into(self._adapted_kernels(name))
        self.merged = True

    def get_config(self) -> dict[str, Any]:
        """Leave out the dtype policy, which training changes for a while."""
        return {"width": self.width, "taps": self.taps, "adapt": bool(self.updates)}

    def _frozen_layer(self, name: str, block: int, inputs: int, outputs: int) -> list[Tensor]:
        kernel, bias = weight_names(name, block)
        return [self.frozen(kernel, inputs, outputs), self.frozen(bias, outputs)]

    def _adapted_kernels(self, name: str) -> list[keras.Variable]:
        return [block[name][0] for block in self.blocks[FROZEN_BLOCKS:]]

    def _dense_layers(self) -> list[dict[str, Dense]]:
        blocks = [{name: Dense(*pair) for name, pair in block.items()} for block in self.blocks]
        for name, layer in {} if self.merged else self.updates.items():
            for block, update in zip(blocks[FROZEN_BLOCKS:], layer.factors(), strict=True):
                block[name] = block[name]._replace(update=update)
        return blocks

    def _embed(self, images: Tensor, side: int) -> Tensor:
        count, height, width, _ = ops.shape(images)
        high, wide = height // side, width // side
        patches = ops.reshape(images, (count, high, side, wide, side * 3))
        patches = ops.reshape(ops.transpose(patches, (0, 1, 3, 2, 4)), (count, -1, side * side * 3))
        # Resizing a patch to 14 pixels is linear, so it is done to the kernel instead.
        centres = (np.arange(PATCH) + 0.5) * side / PATCH - 0.5
        bilinear = np.maximum(1 - np.abs(np.arange(side)[:, None] - centres), 0).astype("float32")
        kernel = ops.reshape(self.patch_kernel, (1, PATCH, PATCH, 3 * self.width))
        kernel = ops.reshape(resample(kernel, bilinear, bilinear), (-1, self.width))
        places = resample(self.position_grid, _bicubic(high), _bicubic(wide))
        tokens = ops.matmul(patches, kernel) + ops.reshape(places, (1, -1, self.width))
        return ops.concatenate([ops.zeros_like(tokens[:, :1]) + self.class_token, tokens], axis=1)

    def _attend(self, tokens: Tensor, block: dict[str, Dense], count: Tensor) -> Tensor:
        def by_head(projected: Tensor, order: tuple[int, ...] = (0, 2, 1, 3)) -> Tensor:
            heads = ops.reshape(projected, (count, -1, self.width // HEAD_WIDTH, HEAD_WIDTH))
            return ops.transpose(heads, order)

        tokens = self.computed(tokens)
        query, key, value = (self._times(tokens, block[name]) for name in ("query", "key", "value"))
        # The softmax cancels the keys' bias, and passes the values' bias through unchanged.
        query += self.computed(block["query"].bias)
        affinity = ops.matmul(by_head(query), by_head(key, (0, 2, 3, 1)))
        mixed = ops.transpose(ops.matmul(ops.softmax(affinity), by_head(value)), (0, 2, 1, 3))
        mix = block["mix"]
        bias = mix.bias + ops.matmul(ops.expand_dims(block["value"].bias, 0), mix.kernel)[0]
        if mix.update:
            down, up = mix.update
            bias += (ops.expand_dims(block["value"].bias, 0) @ down @ up)[0]
        return ops.cast(self._times(ops.reshape(mixed, (-1, self.width)), mix), "float32") + bias

    def _feed_forward(self, tokens: Tensor, block: dict[str, Dense]) -> Tensor:
        expand, reduce = block["expand"], block["reduce"]
        hidden = self._times(self.computed(normalise(tokens, FEED_FORWARD_GAIN)), expand)
        hidden = gelu(hidden + self.computed(expand.bias * FEED_FORWARD_GAIN))
        return ops.cast(self._times(hidden, reduce), "float32") * FEED_FORWARD_GAIN + reduce.bias

    def _times(self, tokens: Tensor, layer: Dense) -> Tensor:
        product = ops.matmul(tokens, self.computed(layer.kernel))
        if layer.update:
            down, up = map(self.computed, layer.update)
            product += ops.matmul(ops.matmul(tokens, down), up)
        return product


def _bicubic(count: Tensor) -> Tensor:
    """Return (count, 37) weights that resize the position grid as PyTorch's bicubic does."""
    centres = (positions(count) + 0.5) * (TRAINED_GRID / ops.cast(count, "float32")) - 0.5
    taps = np.arange(-2, TRAINED_GRID + 2)
    gap = ops.abs(centres[:, None] - taps.astype("float32"))
    # Keys' cubic has one piece for gaps up to 1, and one from 1 to 2. Each is 0 at its far end.
    near, far = ops.minimum(gap, 1.0), ops.clip(gap, 1.0, 2.0)
    weights = (1.25 * near - 2.25) * near * near + 1 - 0.75 * (((far - 5) * far + 8) * far - 4)
    clamped = np.eye(TRAINED_GRID, dtype="float32")[taps.clip(0, TRAINED_GRID - 1)]
    return ops.matmul(weights, clamped)
