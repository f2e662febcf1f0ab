"""TensorFlow graphs written as ONNX."""

import gc
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import keras
import onnx
import tensorflow as tf
from onnx import numpy_helper

from ..network.backbones.base import Tensor
from ..network.regions.model import MDF
from ..stage.runners.onnx_runner import OnnxGraph
from ..stage.support.arrays import Tensors
from ..stage.support.environment import environment_defaults
from .agreement import FLOAT32_TOLERANCE, Difference
from .full_precision import full_precision
from .graphs import GraphFunction, Layout, model_graphs
from .onnx_int8 import MATRIX
from .onnx_tuning import OPSET, tune


def write_onnx_graphs(model: MDF, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, graph in model_graphs(model).items():
        write_onnx_graph(graph, folder / f"{name}.onnx")


def write_checked_graph(graph: GraphFunction, samples: Iterable[Tensors], path: Path) -> Difference:
    """Write the graph, and raise MDFError unless it gives what Keras gives for each sample.

    The samples should differ in shape. An output that goes beyond 1 is compared by its share of
    its largest value.
    """
    write_onnx_graph(graph, path)
    converted, pairs = OnnxGraph(path), []
    with full_precision():
        reference = graph.on_arrays()
        for inputs in samples:
            found = converted(inputs)
            for name, expected in reference(inputs).items():
                scale = max(1.0, float(abs(expected).max()))
                pairs.append((expected / scale, found[name] / scale))
    return Difference.between(pairs).require_within(FLOAT32_TOLERANCE)


def write_onnx_graph(graph: GraphFunction, path: Path) -> None:
    # The converter holds some 25 copies of each constant, so the matrices pass it as inputs.
    matrices = {
        f"{MATRIX}{number}": weight
        for number, weight in enumerate(graph.backbone_weights)
        if weight.ndim == 2
    }

    def given_matrices(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        with keras.StatelessScope(
            [(weight, inputs.pop(name)) for name, weight in matrices.items()]
        ):
            return graph.function(inputs)

    layouts: dict[str, Layout] = {name: (one.dtype, one.shape) for name, one in matrices.items()}
    model = _convert(GraphFunction(given_matrices, graph.inputs | layouts))
    for tensor in list(model.graph.input):
        if tensor.name in matrices:
            values = matrices[tensor.name].numpy()
            model.graph.initializer.append(numpy_helper.from_array(values, tensor.name))
            model.graph.input.remove(tensor)
    tune(model.graph)
    path.write_bytes(model.SerializeToString())


def _convert(graph: GraphFunction) -> onnx.ModelProto:
    tf2onnx = _load_tf2onnx()
    with (
        # Otherwise it copies the graph before each of its many passes.
        environment_defaults(TF2ONNX_CATCH_ERRORS="false"),
        _quiet(logging.getLogger("tf2onnx")),
        _quiet(tf.get_logger()),
        _reshapes_kept_apart(),
    ):
        model, _ = tf2onnx.convert.from_function(graph.traced(), graph.specs, opset=OPSET)
    gc.collect()  # it leaves its copies in reference cycles
    for tensor in model.graph.input:
        axes = tensor.type.tensor_type.shape.dim
        for axis, name in zip(axes, graph.inputs[tensor.name][1], strict=True):
            if isinstance(name, str):
                axis.dim_param = name
    return model


def _load_tf2onnx() -> ModuleType:
    """Import it, which is slow, and put back the variable that it overwrites."""
    with environment_defaults(TF_CPP_MIN_LOG_LEVEL="3"):
        level = os.environ["TF_CPP_MIN_LOG_LEVEL"]
        import tf2onnx

        os.environ["TF_CPP_MIN_LOG_LEVEL"] = level
    return tf2onnx


@contextmanager
def _reshapes_kept_apart() -> Iterator[None]:
    """Stop the converter joining two reshapes, which is wrong if the second copies a size."""
    from tf2onnx.optimizer.back_to_back_optimizer import _func_map as joiners

    with patch.dict(joiners):
        joiners.pop(("Reshape",), None)
        yield


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
