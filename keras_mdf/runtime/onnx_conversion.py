"""A model folder to ONNX graphs in float32, checked against Keras, and in int8."""

import gc
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from ..network.regions.model import MDF
from ..stage.predictor import Graph, Runner
from ..stage.runners.onnx_runner import OnnxGraph, onnx_runner
from ..stage.support.arrays import Floats, Tensors
from ..stage.support.hardware import load_onnxruntime
from ..store.models import load_model
from .agreement import FLOAT32_TOLERANCE, compare_runner
from .converted import MAX_DRIFT, Conversion, Variant, checksums
from .graphs import GRAPHS, graph_function
from .onnx_files import write_onnx_graph
from .onnx_int8 import Scales, measure, write_int8

type Call = tuple[Tensors, Tensors]
"""What a graph was given, and what it returned."""


def convert(folder: Path, out: Path) -> None:
    calls = _write_float32(folder, out)
    gc.collect()  # of the Keras model
    drift = write_int8_graphs(out, calls)
    Conversion({name: checksums(out / name) for name in get_args(Variant)}, drift).write(out)


def _write_float32(folder: Path, out: Path) -> dict[str, list[Call]]:
    model = load_model(folder).merged()
    out.mkdir(exist_ok=True)
    for name in model.settings.graphs:
        write_onnx_graph(graph_function(model, name), out / f"{name}.onnx")
    return checked_calls(model, onnx_runner(out, model.settings.graphs))


def checked_calls(model: MDF, runner: Runner) -> dict[str, list[Call]]:
    """Check float32 graphs against Keras, and return the calls that each one got."""
    calls: dict[str, list[Call]] = {name: [] for name in runner}
    recording: Runner = {name: partial(_recorded, runner[name], calls[name]) for name in runner}
    compare_runner(model, recording).require_within(FLOAT32_TOLERANCE)
    return calls


def _recorded(graph: Graph, calls: list[Call], inputs: Tensors) -> Tensors:
    calls.append((inputs, graph(inputs)))
    return calls[-1][1]


def write_int8_graphs(out: Path, calls: Mapping[str, list[Call]]) -> float | None:
    """Return the largest drift among the graphs that have an int8 form."""
    (out / "int8").mkdir()
    drifts = [_write_int8_graph(out / f"{name}.onnx", made) for name, made in calls.items()]
    found = [drift for drift in drifts if drift is not None]
    return float(np.max(found)) if found else None


def _write_int8_graph(source: Path, calls: list[Call]) -> float | None:
    """Write the quicker form of int8, or if that drifts, the closer."""
    target, draft = source.parent / "int8" / source.name, source.with_suffix(".unfused")
    if not (statistics := measure(source, [inputs for inputs, _ in calls])):
        _fuse(source, target)
        return None
    for scales in get_args(Scales):
        write_int8(source, statistics, scales, draft)
        _fuse(draft, target)
        if (drift := _drift(OnnxGraph(target), GRAPHS[source.stem].outputs[0], calls)) <= MAX_DRIFT:
            break
    draft.unlink()
    return drift


def _fuse(source: Path, target: Path) -> None:
    """Save the graph after onnxruntime's rewrites for any CPU, so that it starts sooner."""
    onnxruntime = load_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def _drift(graph: Graph, output: str, calls: list[Call]) -> float:
    """Compare logits, since a model for another task may give these photos blank maps."""
    gaps = [
        np.abs(_logits(graph(inputs)[output]) - _logits(expected[output])).mean()
        for inputs, expected in calls
    ]
    return float(np.mean(gaps))


def _logits(chances: Floats) -> Floats:
    bounded = np.clip(chances.astype(np.float64), 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))
