"""A model folder to ONNX graphs in float32, checked against Keras."""

from functools import partial
from pathlib import Path

from ..network.regions.model import MDF
from ..stage.predictor import Graph, Runner
from ..stage.runners.onnx_runner import onnx_runner
from ..stage.support.arrays import Tensors
from ..store.models import load_model
from .agreement import FLOAT32_TOLERANCE, compare_runner
from .graphs import graph_function
from .onnx_files import write_onnx_graph
from .samples import Call


def convert(folder: Path, out: Path) -> None:
    model = load_model(folder).merged()
    for name in model.settings.graphs:
        write_onnx_graph(graph_function(model, name), out / f"{name}.onnx")
    checked_calls(model, onnx_runner(out, model.settings.graphs))


def checked_calls(model: MDF, runner: Runner) -> dict[str, list[Call]]:
    """Check float32 graphs against Keras, and return the calls that each one got."""
    calls: dict[str, list[Call]] = {name: [] for name in runner}
    recording: Runner = {name: partial(_recorded, runner[name], calls[name]) for name in runner}
    compare_runner(model, recording).require_within(FLOAT32_TOLERANCE)
    return calls


def _recorded(graph: Graph, calls: list[Call], inputs: Tensors) -> Tensors:
    calls.append((inputs, graph(inputs)))
    return calls[-1][1]
