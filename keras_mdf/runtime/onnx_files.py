"""TensorFlow graphs written as ONNX."""

import gc
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import keras
import onnx
import tensorflow as tf

from ..network.backbones.base import Layout, Tensor
from .guest import as_guest
from .onnx_int8 import MATRIX
from .onnx_tuning import OPSET, fill
from .tracing import GraphFunction

# The converter's passes that we need. Left out is the one that joins two reshapes in a row, which
# is wrong where the second copies a size from its input.
OPTIMIZERS = (
    "TransposeOptimizer",
    "ConstFoldOptimizer",
    "LoopOptimizer",
    "MergeDuplicatedNodesOptimizer",
    "ReshapeOptimizer",
    "GlobalPoolOptimizer",
    "IdentityOptimizer",
)


def write_onnx_graph(graph: GraphFunction, path: Path) -> None:
    # The converter holds some 25 copies of each constant, so the matrices pass it as inputs.
    matrices = {
        f"{MATRIX}{number}": weight
        for number, weight in enumerate(graph.backbone_weights)
        if weight.ndim == 2
    }
    model = without_weights(graph, matrices)
    fill(model.graph, {name: weight.numpy() for name, weight in matrices.items()})
    path.write_bytes(model.SerializeToString())


def without_weights(graph: GraphFunction, weights: Mapping[str, keras.Variable]) -> onnx.ModelProto:
    """Convert the graph, with each of these weights as one more input."""
    # The other weights become constants now. Within a loop, it would lose a variable's shape.
    passed = set(map(id, weights.values()))
    constants = [(one, one.numpy()) for one in graph.weights if id(one) not in passed]

    def given_weights(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        given = [(weight, inputs.pop(name)) for name, weight in weights.items()]
        with keras.StatelessScope([*constants, *given]):
            return graph.function(inputs)

    layouts: dict[str, Layout] = {name: (one.dtype, one.shape) for name, one in weights.items()}
    return _convert(GraphFunction(given_weights, graph.inputs | layouts))


def _convert(graph: GraphFunction) -> onnx.ModelProto:
    with as_guest():
        import tf2onnx.convert

    function = graph.traced().get_concrete_function()
    inputs, outputs = (
        [tensor.name for tensor in tensors if tensor.dtype != tf.resource]
        for tensors in (function.inputs, function.outputs)
    )
    names = tf2onnx.convert.tensor_names_from_structed(function, inputs, outputs)
    with _quiet(logging.getLogger("tf2onnx")), _quiet(tf.get_logger()), tf.device("/cpu:0"):
        frozen = tf2onnx.tf_loader.from_function(function, inputs, outputs)
        with tf.Graph().as_default() as imported:
            tf.import_graph_def(frozen, name="")
            converted = tf2onnx.tfonnx.process_tf_graph(
                imported,
                continue_on_error=True,  # loading the graph then names the op in one line
                opset=OPSET,
                input_names=inputs,
                output_names=outputs,
                tensors_to_rename=names,
            )
            passes = {name: getattr(tf2onnx.optimizer, name) for name in OPTIMIZERS}
            # To catch errors, it would copy the graph before each pass.
            converted = tf2onnx.optimizer.optimize_graph(converted, False, passes)
            model: onnx.ModelProto = converted.make_model("keras-mdf")
    del frozen, imported, converted
    gc.collect()  # it leaves its copies in reference cycles
    for tensor in model.graph.input:
        axes = tensor.type.tensor_type.shape.dim
        for axis, name in zip(axes, graph.inputs[tensor.name][1], strict=True):
            if isinstance(name, str):
                axis.dim_param = name
    return model


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
