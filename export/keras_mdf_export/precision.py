"""Smaller ONNX files: the weights that are still in float32 are stored in float16.

The runtime restores float32 once, as it loads the graph, so their arithmetic is unchanged.
"""

from pathlib import Path

import numpy as np
import onnx

from keras_mdf.runtime.onnx_editing import Editor, tidy

from .choices import Precision

MIN_SIZE = 50_000  # smaller tensors save little, and include the refiner's delicate filters


def shrink_weights(path: Path, precision: Precision) -> None:
    if precision == "float32":
        return
    model = onnx.load(path)
    for editor in Editor(model.graph).walk():
        for tensor in list(editor.graph.initializer):
            if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) >= MIN_SIZE:
                stored = _as_float16(editor.value(tensor.name))
                editor.add("Cast", [stored], tensor.name, to=onnx.TensorProto.FLOAT)
                tensor.name += "/retired"
    tidy(model.graph)
    onnx.save(model, path)


def _as_float16(weights: np.ndarray) -> np.ndarray:
    return weights.astype(np.float16)
