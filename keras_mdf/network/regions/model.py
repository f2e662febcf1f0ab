"""The Keras model: a backbone, a feature method, the head, the refiner and the outline pass."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import keras
from keras import ops

from ...stage.settings import CELL, Settings
from ..backbones import alexnet, custom, dinov2  # noqa: F401  (a .keras file may name any of them)
from ..backbones.base import Backbone, Tensor
from ..head import Head
from ..outline import Outliner
from ..refiner import Refiner
from ..resampling import resize
from . import METHODS, PooledFeatures


@keras.saving.register_keras_serializable("keras_mdf")
class MDF(keras.Model):
    """The network. `build_model` and `load_model` make one.

    Calling it maps (N, descriptor_width) descriptors to (N, 2) chances of background and of
    salient, so that Keras' `fit` trains its head on region samples. `score`, `refine`, `sketch`
    and `outline` are the graphs that the stage runs on a photo.

    Args:
        settings: The choice of parts.
        backbone: The network that gives the features.

    Example:
        >>> model = keras_mdf.load_model()
        >>> model(np.zeros((5, model.descriptor_width), "float32")).shape
        (5, 2)
    """

    def __init__(self, settings: Settings, backbone: Backbone, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.settings, self.backbone = settings, backbone
        self.method: Any = METHODS[settings.features](backbone, settings.views)
        self.descriptor_width = sum(self.method.widths)
        self.head = Head(self.head_inputs(ops.zeros((1, self.descriptor_width))).shape[1])
        # These two train on whole maps, and not with the head on region samples.
        self.refiner: Any = None
        self.outliner: Any = None
        if settings.refiner:
            self.refiner = Refiner(backbone.map_width, settings.refiner_widths)
            self.refiner.trainable = False
        if settings.outline:
            self.outliner = Outliner()
            self.outliner.trainable = False
        self.built = True

    def call(self, descriptors: Tensor, training: bool = False) -> Tensor:
        return self.head(self.head_inputs(descriptors), training=training)

    def head_inputs(self, descriptors: Tensor) -> Tensor:
        """Apply the backbone's own trained layers, if it has any, to each view."""
        if not self.settings.tune:
            return descriptors
        vectors = self.backbone.dense(ops.reshape(descriptors, (-1, self.backbone.vector_width)))
        return ops.reshape(vectors, (-1, vectors.shape[1] * len(self.method.widths)))

    def score(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the `scores` of one photo's regions, given the stage's `graph_inputs`."""
        return self.score_encoded(inputs | self.method.encode(inputs))

    def score_encoded(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Like `score`, with the backbone's work already among the inputs."""
        method = self.method
        if isinstance(method, PooledFeatures):
            chances = self.head.from_projection(lambda kernel: method.project(inputs, kernel))
        else:
            chances = self.call(method.describe(inputs))
        outputs = {"scores": chances[:, 1]}
        if self.refiner is not None:
            outputs["hints"] = self.refiner.hints(inputs["features"])
        return outputs

    def score_grid(self, features: Tensor, summary: Tensor) -> Tensor:
        """Return (N, rows, columns) scores, with each cell of N feature maps as a region."""

        def project(kernel: Tensor) -> Tensor:
            projected = self.method.project_grid(features, summary, kernel)
            return ops.reshape(projected, (-1, kernel.shape[1]))

        return ops.reshape(self.head.from_projection(project)[:, 1], ops.shape(features)[:3])

    def draw_grid(self, photos: Tensor) -> tuple[Tensor, Tensor]:
        """Return the cells' scores and the refined logits of (N, H, W, 3) working-size photos."""
        features, summary = self.backbone.feature_map(self.backbone.prepare(photos))
        cells = self.score_grid(features, summary)
        inputs = {"photo": photos, "coarse": paint_cells(cells), "features": features}
        return cells, self.refiner(inputs)

    def sketch(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the working-size `map` of one `photo`, and its `cells`' scores."""
        cells, logits = self.draw_grid(inputs["photo"][None])
        return {"map": _as_map(logits), "cells": cells[0]}

    def refine(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the `map` for one `photo`, its `coarse` map and its `hints`."""
        return {"map": _as_map(self.refiner({name: one[None] for name, one in inputs.items()}))}

    def outline(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the `map` for a strip of the `photo` and of its `coarse` map."""
        return {"map": _as_map(self.outliner({name: one[None] for name, one in inputs.items()}))}

    def trained_variables(self) -> dict[str, keras.Variable]:
        """Return what training changes, under the names that a model folder stores."""
        named = _named([self.head.first, self.head.second, self.head.verdict])
        named |= {"input.centre": self.head.centre, "input.gain": self.head.gain}
        if self.settings.refiner:
            named |= _named([self.refiner.hint, *self.refiner.convolutions.values()])
        if self.settings.outline:
            named |= _named(self.outliner.convolutions.values(), "outline.")
        if self.settings.tune:
            named |= _named(self.backbone.dense_layers)
        return named | self.backbone.adapted_variables()

    def get_config(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "backbone": keras.saving.serialize_keras_object(self.backbone),
            "backbone_sha256": self.backbone.sha256,
            "name": self.name,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> MDF:
        backbone = keras.saving.deserialize_keras_object(config["backbone"])
        backbone.sha256 = config["backbone_sha256"]
        return cls(Settings(**config["settings"]), backbone, name=config["name"])


def paint_cells(cells: Tensor) -> Tensor:
    """Return (N, rows, columns) scores as maps of the working size."""
    _, high, wide = ops.shape(cells)
    return resize(cells[..., None], high * CELL, wide * CELL)[..., 0]


def _as_map(logits: Tensor) -> Tensor:
    return ops.clip(ops.sigmoid(logits[0]), 0.0, 1.0)  # onnxruntime's sigmoid can overshoot


def _named(layers: Iterable[keras.Layer], prefix: str = "") -> dict[str, keras.Variable]:
    return {f"{prefix}{layer.name}.{part.name}": part for layer in layers for part in layer.weights}
