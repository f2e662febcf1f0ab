"""The ONNX files of a bundle."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from keras_mdf.network.regions.model import MDF
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, Difference, check_photos, compare_runner
from keras_mdf.runtime.full_precision import full_precision
from keras_mdf.runtime.graphs import GraphFunction
from keras_mdf.runtime.loading import converted_graphs
from keras_mdf.runtime.onnx_conversion import checked_calls
from keras_mdf.runtime.onnx_files import write_onnx_graph
from keras_mdf.runtime.onnx_int8 import measure, write_int8
from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.runners.onnx_runner import STANDALONE_FILE, OnnxGraph, onnx_runner
from keras_mdf.stage.support.arrays import Tensors

from .choices import Precision
from .precision import shrink_weights
from .standalone import standalone_graph

# Rounded weights move an outline by a pixel, so only the mean can be held tight.
TOLERANCES: dict[Precision, Difference] = {
    "float32": FLOAT32_TOLERANCE,
    "float16": Difference(0.1, 1e-3),
    "int8": Difference(0.75, 0.02),
}
SPARED_SHARES = (0, 0.25, 0.5)

type Samples = Mapping[Path, list[Tensors]]
"""Some inputs for each float32 graph."""


def write_onnx(
    model: MDF, model_folder: Path, manifest: Manifest, precision: Precision, folder: Path
) -> Difference:
    if manifest.kind == "onnx":
        return _write_graphs(model, converted_graphs(model_folder), precision, folder)
    return _write_standalone(standalone_graph(model, manifest.settings.detail), precision, folder)


def write_int8_files(
    samples: Samples, folder: Path, compare: Callable[[], Difference]
) -> Difference:
    """Round as many layers as the tolerance allows. The first matter most, so they are spared."""
    statistics = {source: measure(source, inputs) for source, inputs in samples.items()}
    for spared in SPARED_SHARES:
        for source in samples:
            write_int8(source, statistics[source], "row", folder / source.name, spared)
            shrink_weights(folder / source.name, "int8")
        difference = compare()
        with suppress(MDFError):
            return difference.require_within(TOLERANCES["int8"])
    return difference.require_within(TOLERANCES["int8"])


def _write_graphs(model: MDF, converted: Path, precision: Precision, folder: Path) -> Difference:
    def compare() -> Difference:
        return compare_runner(model, onnx_runner(folder, model.settings.graphs))

    if precision == "int8":
        samples = {
            converted / f"{name}.onnx": [inputs for inputs, _ in calls]
            for name, calls in checked_calls(model, converted).items()
        }
        return write_int8_files(samples, folder, compare)
    for path in converted.glob("*.onnx"):
        shrink_weights(shutil.copyfile(path, folder / path.name), precision)
    return compare().require_within(TOLERANCES[precision])


def _write_standalone(graph: GraphFunction, precision: Precision, folder: Path) -> Difference:
    batches = [{"photos": np.stack([photo, photo[::-1]])} for photo in check_photos()]
    with full_precision():
        expected = [outputs["maps"] for outputs in map(graph.on_arrays(), batches)]

    def compare() -> Difference:
        found = (outputs["maps"] for outputs in map(OnnxGraph(folder / STANDALONE_FILE), batches))
        return Difference.between(zip(expected, found, strict=True))

    if precision == "int8":
        with TemporaryDirectory(dir=folder) as scratch:
            write_onnx_graph(graph, source := Path(scratch, STANDALONE_FILE))
            return write_int8_files({source: batches}, folder, compare)
    write_onnx_graph(graph, folder / STANDALONE_FILE)
    shrink_weights(folder / STANDALONE_FILE, precision)
    return compare().require_within(TOLERANCES[precision])
