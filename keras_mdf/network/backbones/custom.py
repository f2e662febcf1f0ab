"""A user's own `keras.Model` as the backbone."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
from keras import ops

from ...stage.settings import CELL, PixelConvention
from ...stage.support.fingerprints import fingerprint
from ..resampling import resize
from .base import Backbone, Tensor


@keras.saving.register_keras_serializable("keras_mdf")
class CustomBackbone(Backbone):
    """Wraps a model from (N, H, W, 3) images to a feature map or, for crops only, a vector."""

    def __init__(self, model: keras.Model, pixels: PixelConvention = "raw", **kwargs: Any) -> None:
        super().__init__(pixels, **kwargs)
        shape = model.inputs[0].shape
        if len(model.inputs) != 1 or len(shape) != 4 or shape[3] != 3:
            raise ValueError(f"it must take one (N, H, W, 3) image, not {shape}")
        if len(model.outputs) != 1 or len(model.outputs[0].shape) not in (2, 4):
            raise ValueError("it must return one (N, h, w, C) map or one (N, C) vector")
        self.model = model
        self.model.trainable = False
        self.fixed_size = None if None in shape[1:3] else tuple(shape[1:3])
        self.crop_side = max(self.fixed_size) if self.fixed_size else self.crop_side
        self.vector_width = self.summary_width = model.outputs[0].shape[-1]
        self.map_width = self.vector_width if len(model.outputs[0].shape) == 4 else 0
        self.sha256 = fingerprint(_design(model), *model.get_weights())
        self.built = True

    def vectors(self, images: Tensor) -> Tensor:
        output = self._run(images)
        return ops.mean(output, axis=(1, 2)) if self.map_width else output

    def feature_map(self, images: Tensor) -> tuple[Tensor, Tensor]:
        _, height, width, _ = ops.shape(images)
        output = self._run(images)
        return resize(output, height // CELL, width // CELL), ops.mean(output, axis=(1, 2))

    def mixed_layers(self) -> list[keras.Layer]:
        return []

    def _run(self, images: Tensor) -> Tensor:
        if self.fixed_size and tuple(images.shape[1:3]) != self.fixed_size:
            images = resize(images, *self.fixed_size)
        return ops.cast(self.model(images, training=False), "float32")

    @classmethod
    def from_file(cls, path: Path, pixels: PixelConvention) -> CustomBackbone:
        if path.suffix != ".keras":  # Keras' safe mode does not cover the older formats
            raise ValueError("it must be a .keras file")
        return cls(keras.saving.load_model(path, compile=False, safe_mode=True), pixels)

    def get_config(self) -> dict[str, Any]:
        return {"model": keras.saving.serialize_keras_object(self.model), "pixels": self.pixels}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> CustomBackbone:
        return cls(keras.saving.deserialize_keras_object(config["model"]), config["pixels"])


def _design(model: keras.Model) -> str:
    """Return the model's layers, their settings and their wiring, whatever they are called."""
    text = json.dumps(model.get_config(), sort_keys=True, default=repr)
    for number, layer in enumerate(_with_inner_layers(model)):
        text = text.replace(f'"{layer.name}"', f'"{number}"')
    return text


def _with_inner_layers(layer: keras.Layer) -> Iterator[keras.Layer]:
    yield layer
    for inner in getattr(layer, "layers", ()):
        yield from _with_inner_layers(inner)
