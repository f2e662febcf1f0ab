"""The model's functions as TensorFlow graphs with named inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from ..network.backbones.base import Layout, Tensor
from ..network.regions.model import MDF
from ..stage.errors import MDFError
from ..stage.predictor import Runner
from ..stage.support.arrays import Tensors

PHOTO: Layout = ("uint8", ("height", "width", 3))
MAP: Layout = ("float32", ("height", "width"))


@dataclass(frozen=True)
class GraphFunction:
    function: Callable[[dict[str, Tensor]], dict[str, Tensor]]
    inputs: dict[str, Layout]
    backbone_weights: Sequence[keras.Variable] = ()

    def __post_init__(self) -> None:
        if (backend := keras.backend.backend()) != "tensorflow":
            raise MDFError(f"this needs KERAS_BACKEND=tensorflow, not {backend}")

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec([axis if isinstance(axis, int) else None for axis in shape], dtype, name)
            for name, (dtype, shape) in self.inputs.items()
        ]

    def traced(self, xla: bool = False) -> Any:
        """Return a `tf.function` that is traced once for every shape."""

        def positional(*tensors: Tensor) -> dict[str, Tensor]:
            return self.function(dict(zip(self.inputs, tensors, strict=True)))

        return tf.function(
            positional, input_signature=self.specs, autograph=False, jit_compile=xla or None
        )

    def on_arrays(self, xla: bool = False) -> Callable[[Tensors], Tensors]:
        concrete = self.traced(xla).get_concrete_function()

        def run(inputs: Tensors) -> Tensors:
            outputs = concrete(*(tf.cast(inputs[spec.name], spec.dtype) for spec in specs))
            return {name: tensor.numpy() for name, tensor in outputs.items()}

        specs = self.specs
        return run


def encode_graph(model: MDF) -> GraphFunction:
    regions = {} if model.settings.method.one_pass else model.method.region_layouts
    return GraphFunction(model.method.encode, {"photo": PHOTO, **regions}, model.backbone.weights)


def score_graph(model: MDF) -> GraphFunction:
    inputs = {"photo": PHOTO, **model.method.region_layouts}
    return GraphFunction(model.score, inputs, model.backbone.weights)


def refine_graph(model: MDF) -> GraphFunction:
    hints: Layout = ("float32", ("rows", "columns", model.settings.refiner_widths[-1]))
    return GraphFunction(model.refine, {"photo": PHOTO, "coarse": MAP, "hints": hints})


def sketch_graph(model: MDF) -> GraphFunction:
    return GraphFunction(model.sketch, {"photo": PHOTO}, model.backbone.weights)


def outline_graph(model: MDF) -> GraphFunction:
    return GraphFunction(model.outline, {"photo": PHOTO, "coarse": MAP})


GRAPHS = {
    "score": score_graph,
    "refine": refine_graph,
    "sketch": sketch_graph,
    "outline": outline_graph,
}


def model_graphs(model: MDF) -> dict[str, GraphFunction]:
    """Return the graphs that the stage runs, by name."""
    return {name: GRAPHS[name](model) for name in model.settings.graphs}


def keras_runner(model: MDF) -> Runner:
    """Return a runner on TensorFlow, which uses a GPU where there is one."""
    return {name: graph.on_arrays() for name, graph in model_graphs(model).items()}
