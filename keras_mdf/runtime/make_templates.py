"""`make templates`: converting the shipped models to templates, and checking those with Keras."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx

from ..stage.runners.onnx_runner import onnx_runner
from ..stage.support.files import remove
from ..store.model_folder import SHIPPED, read_model_manifest
from ..store.models import load_model
from .agreement import FLOAT32_TOLERANCE, compare_runner
from .graphs import graph_function
from .onnx_editing import Editor, tidy
from .onnx_files import without_weights
from .templates import TEMPLATES, by_input_name, templates_of, write_filled_graphs


def write_templates(folder: Path) -> None:
    """Write a DINOv2 model's templates. None is left unless, once filled, they agree with Keras."""
    manifest, model = read_model_manifest(folder), load_model(folder).merged()
    backbone: Any = model.backbone
    weights = by_input_name(backbone.frozen_variables(), model.trained_variables())
    (out := templates_of(folder, manifest)).mkdir(parents=True)
    try:
        for name in model.settings.graphs:
            template = without_weights(graph_function(model, name), weights)
            _drop_unread_inputs(template.graph)
            onnx.save(template, out / f"{name}.onnx")
        with TemporaryDirectory() as scratch:
            write_filled_graphs(folder, manifest, Path(scratch))
            runner = onnx_runner(Path(scratch), model.settings.graphs)
            compare_runner(model, runner).require_within(FLOAT32_TOLERANCE)
    except BaseException:
        shutil.rmtree(out)
        raise


def _drop_unread_inputs(graph: onnx.GraphProto) -> None:
    tidy(graph)
    readers = Editor(graph).readers
    for tensor in list(graph.input):
        if not readers[tensor.name]:
            graph.input.remove(tensor)


if __name__ == "__main__":
    remove(TEMPLATES)
    for shipped in SHIPPED.values():
        if not templates_of(shipped, read_model_manifest(shipped)).exists():
            write_templates(shipped)
