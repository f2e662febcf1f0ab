"""The Keras model on region descriptors. It holds every part of the network."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Self

import keras
from keras import ops

from ...stage.settings import Settings
from ..backbones import alexnet, custom, dinov2  # noqa: F401  (a .keras file may name any of them)
from ..backbones.base import Backbone, Tensor
from ..box_encoder import BoxEncoder
from ..head import Head
from ..outline import Matter, Outliner
from ..refiner import Refiner
from . import METHODS, PooledFeatures


@keras.saving.register_keras_serializable("keras_mdf")
class MDF(keras.Model):
    """The network. `build_model` and `load_model` make one.

    Calling it maps (N, descriptor_width) descriptors to (N, 2) chances of background and of
    salient, so that Keras' `fit` trains its head on region samples.

    Args:
        settings: The choice of parts.
        backbone: The network that gives the features.

    Example:
        >>> model = keras_mdf.build_model(keras_mdf.Settings())
        >>> chances = model(np.zeros((5, model.descriptor_width), "float32"))  # (5, 2)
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
            self.outliner = Matter() if settings.matting else Outliner()
            self.outliner.trainable = False
        self.box_encoder: Any = None
        if settings.box_input:
            self.box_encoder = BoxEncoder(backbone.summary_width, name="box")
        self.lineage = "{}"
        """What it has learnt from, as JSON. A model folder that is made from it records that."""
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

    def trained_variables(self) -> dict[str, keras.Variable]:
        """Return what training changes, under the names that a model folder stores."""
        named = _named([self.head.first, self.head.second, self.head.verdict])
        named |= {"input.centre": self.head.centre, "input.gain": self.head.gain}
        if self.settings.refiner:
            named |= _named([self.refiner.hint, *self.refiner.convolutions.values()])
        if self.settings.outline:
            named |= _named(self.outliner.convolutions.values(), "outline.")
        if self.settings.box_input:
            named |= _named([self.box_encoder])
        if self.settings.tune:
            named |= _named(self.backbone.dense_layers)
        return named | self.backbone.adapted_variables()

    def get_config(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "backbone": keras.saving.serialize_keras_object(self.backbone),
            "backbone_sha256": self.backbone.sha256,
            "merged": self.backbone.merged,
            "lineage": self.lineage,
            "name": self.name,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        backbone = keras.saving.deserialize_keras_object(config["backbone"])
        backbone.sha256 = config["backbone_sha256"]
        model = cls(Settings(**config["settings"]), backbone, name=config["name"])
        model.lineage = config.get("lineage", model.lineage)
        return model.merged() if config.get("merged", True) else model

    def merged(self) -> Self:
        """Merge any low-rank updates into the backbone's kernels, for good. It then runs faster."""
        self.backbone.merge_updates()
        return self


def _named(layers: Iterable[keras.Layer], prefix: str = "") -> dict[str, keras.Variable]:
    return {f"{prefix}{layer.name}.{part.name}": part for layer in layers for part in layer.weights}
