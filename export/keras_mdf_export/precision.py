"""Smaller ONNX files.

Only the stored weights shrink. The runtime restores float32 once, as it loads the graph, so speed
is unchanged, no runtime needs special kernels, and a batch gives the same maps as its photos.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .choices import Precision

LEAST_SIZE = 50_000  # smaller tensors save little, and include the refiner's delicate filters


def shrink_weights(path: Path, precision: Precision) -> None:
    if precision != "float32":
        model = onnx.load(path)
        _shrink(model.graph, precision)
        onnx.save(model, path)


def _shrink(graph: onnx.GraphProto, precision: Precision) -> None:
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _shrink(attribute.g, precision)
    for tensor in list(graph.initializer):
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) >= LEAST_SIZE:
            encode = _as_float16 if precision == "float16" else _as_int8
            stored, steps = encode(numpy_helper.to_array(tensor))
            name = tensor.name
            graph.initializer.remove(tensor)
            graph.initializer.append(numpy_helper.from_array(stored, f"{name}/stored"))
            results = [*(f"{name}/step{number}" for number in range(len(steps))), name]
            nodes = [
                helper.make_node("Cast", [f"{name}/stored"], results[:1], to=onnx.TensorProto.FLOAT)
            ]
            for (op, operand), before, after in zip(steps, results[:-1], results[1:], strict=True):
                graph.initializer.append(numpy_helper.from_array(operand, f"{before}/operand"))
                nodes.append(helper.make_node(op, [before, f"{before}/operand"], [after]))
            for node in reversed(nodes):
                graph.node.insert(0, node)


Encoded = tuple[np.ndarray, list[tuple[str, np.ndarray]]]
"""What is stored, and the ops with their operands that restore it after the cast."""


def _as_float16(weights: np.ndarray) -> Encoded:
    return weights.astype(np.float16), []


def _as_int8(weights: np.ndarray) -> Encoded:
    """Scale both rows and columns, since gains that were folded in vary along either."""
    is_filter = weights.shape[-1] < 32
    matrix = weights.reshape((len(weights), -1) if is_filter else (-1, weights.shape[-1]))
    columns = np.maximum(np.sqrt(np.square(matrix).mean(axis=0, keepdims=True)), 1e-12)
    rows = np.maximum(np.abs(matrix / columns).max(axis=1, keepdims=True), 1e-12) / 127
    stored = np.rint(matrix / columns / rows).astype(np.int8)
    return stored, [("Mul", rows), ("Mul", columns), ("Reshape", np.array(weights.shape, np.int64))]
