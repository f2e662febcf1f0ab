"""A model's float32 graphs to int8, with a measure of how far that moves its maps."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..stage.predictor import Graph
from ..stage.runners.onnx_runner import OnnxGraph
from ..stage.support.arrays import Floats, Tensors
from ..stage.support.hardware import load_onnxruntime
from .onnx_int8 import measure, write_int8
from .samples import Call


def write_int8_graphs(source: Path, calls: Mapping[str, list[Call]], out: Path) -> float | None:
    """Return the largest drift among the graphs that have an int8 form."""
    drifts = [
        _write_int8_graph(source / f"{name}.onnx", made, out / f"{name}.onnx")
        for name, made in calls.items()
    ]
    found = [drift for drift in drifts if drift is not None]
    return float(np.max(found)) if found else None


def _write_int8_graph(source: Path, calls: list[Call], target: Path) -> float | None:
    if not (statistics := measure(source, [inputs for inputs, _ in calls])):
        _fuse(source, target)
        return None
    write_int8(source, statistics, draft := target.with_suffix(".unfused"))
    _fuse(draft, target)
    draft.unlink()
    return _drift(OnnxGraph(target), calls)


def _fuse(source: Path, target: Path) -> None:
    """Save the graph after onnxruntime's rewrites for any CPU, so that it starts sooner."""
    onnxruntime = load_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def _drift(graph: Graph, calls: list[Call]) -> float:
    """Compare logits, since a model for another task may give these photos blank maps."""
    gaps = [np.abs(_logits(graph(inputs)) - _logits(expected)).mean() for inputs, expected in calls]
    return float(np.mean(gaps))


def _logits(outputs: Tensors) -> Floats:
    chances = outputs["map" if "map" in outputs else "scores"]
    bounded = np.clip(chances.astype(np.float64), 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))
