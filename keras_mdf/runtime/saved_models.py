"""An exported SavedModel run in this process."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf

from ..stage.errors import MDFError
from ..stage.manifest import Manifest
from ..stage.predictor import Predictor, Runner
from ..stage.runners.bundle import StandalonePredictor
from ..stage.runners.onnx_runner import STANDALONE
from ..stage.runners.reopening import ReopeningRunner
from ..stage.support.arrays import Tensors

EXTRAS = "assets.extra"  # where a version keeps its own manifest, and its warm-up
PIXELS, CUTOUT_PIXELS = "pixels", "cutout_pixels"  # a standalone graph's signatures on tensors
# Ops that stock TF Serving lacks, and ops that reach outside the graph.
FORBIDDEN_OPS = ("PyFunc", "Xla", "ReadFile", "WriteFile", "MatchingFiles", "Dataset", "Print")


def load_saved_model(folder: Path) -> Any:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    try:
        stored = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
        for graph in (meta.graph_def for meta in stored.meta_graphs):
            nodes = [
                *graph.node,
                *(node for part in graph.library.function for node in part.node_def),
            ]
            for node in nodes:
                compiled = "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b
                if compiled or any(name in node.op for name in FORBIDDEN_OPS):
                    raise ValueError(f"its {node.op} op needs XLA, Python or the file system")
        return tf.saved_model.load(str(folder))
    except Exception as error:  # protobuf and TensorFlow raise many kinds
        raise MDFError(f"{folder}: not a usable SavedModel: {str(error)[:200]}") from error


def saved_model_predictor(folder: Path, manifest: Manifest, detail: int | None) -> Predictor:
    """Return the predictor for the version that the bundle's manifest describes."""
    folder /= str(int(manifest.record["version"]))
    if Manifest.read(folder / EXTRAS).model_id != manifest.model_id:
        raise MDFError(f"{folder}: is not the model that the bundle's manifest describes")
    standalone = manifest.kind != "savedmodel"
    graphs = (STANDALONE,) if standalone else manifest.settings.graphs
    runner = ReopeningRunner(partial(_open, folder.absolute(), graphs))
    if standalone:
        return StandalonePredictor(manifest.settings, runner)
    return manifest.predictor(runner, detail)


def _open(folder: Path, graphs: Iterable[str]) -> Runner:
    loaded = load_saved_model(folder)
    return {name: partial(_run_graph, loaded, name) for name in graphs}


def _run_graph(loaded: Any, graph: str, inputs: Tensors) -> Tensors:
    if graph == STANDALONE:
        graph = CUTOUT_PIXELS if "boxes" in inputs else PIXELS
    return run_signature(loaded, graph, inputs)


def run_signature(loaded: Any, signature: str, inputs: Tensors) -> Tensors:
    outputs = loaded.signatures[signature](**inputs)
    return {name: tensor.numpy() for name, tensor in outputs.items()}
