"""The ONNX files of a bundle."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from keras_mdf.network.regions.model import MDF
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, Difference, compare_runner
from keras_mdf.runtime.graphs import graph_function
from keras_mdf.runtime.onnx_conversion import checked_calls
from keras_mdf.runtime.onnx_editing import Editor, tidy
from keras_mdf.runtime.onnx_files import write_onnx_graph
from keras_mdf.runtime.onnx_int8 import measure, write_int8
from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.runners.onnx_runner import (
    CUTOUT_FILE,
    STANDALONE,
    STANDALONE_FILE,
    OnnxGraph,
    onnx_runner,
)
from keras_mdf.stage.support.arrays import Tensors

from .choices import Precision
from .cutouts import NO_BOXES, check_cutouts, with_cutouts
from .precision import shrink_weights

# Rounded weights move an outline by a pixel, so only the mean can be held tight.
TOLERANCES: dict[Precision, Difference] = {
    "float32": FLOAT32_TOLERANCE,
    "float16": Difference(0.1, 1e-3),
    "int8": Difference(0.75, 0.02),
}
SPARED_SHARES = (0, 0.25, 0.5)


def write_onnx(
    model: MDF, float32: Mapping[str, Path], precision: Precision, folder: Path
) -> Difference:
    """Write the `float32` graphs in that precision, and return how far they differ from Keras."""

    def compare() -> Difference:
        return compare_runner(model, onnx_runner(folder, float32))

    if precision == "int8":
        calls = checked_calls(model, {name: OnnxGraph(path) for name, path in float32.items()})
        samples = {float32[name]: [inputs for inputs, _ in calls[name]] for name in calls}
        return write_int8_files(samples, folder, compare)
    for path in float32.values():
        shrink_weights(shutil.copyfile(path, folder / path.name), precision)
    return compare().require_within(TOLERANCES[precision])


def write_standalone(model: MDF, precision: Precision, folder: Path) -> Difference:
    """Write the graph twice: with cut-outs, and with maps alone.

    One file cannot serve both. onnxruntime computes every output, wanted or not, and its JavaScript
    API cannot feed an optional input.
    """
    graph = with_cutouts(graph_function(model, STANDALONE), model.settings)
    with TemporaryDirectory(dir=folder) as scratch:
        write_onnx_graph(graph, path := Path(scratch, STANDALONE_FILE))
        difference = write_onnx(model, {STANDALONE: path}, precision, folder)
    maps, cutouts = folder / STANDALONE_FILE, folder / CUTOUT_FILE
    _write_maps_alone(maps.rename(cutouts), maps)
    check_cutouts(OnnxGraph(cutouts), OnnxGraph(maps), model.settings)
    return difference


def _write_maps_alone(source: Path, target: Path) -> None:
    model = onnx.load(source)
    graph = model.graph
    graph.output.remove(next(output for output in graph.output if output.name == "cutouts"))
    if any(tensor.name == "boxes" for tensor in graph.input):
        Editor(graph).constant("boxes", NO_BOXES)  # an input's initializer is its default
    tidy(graph)
    onnx.save(model, target)


def write_int8_files(
    samples: Mapping[Path, list[Tensors]], folder: Path, compare: Callable[[], Difference]
) -> Difference:
    """Round as many layers as the tolerance allows. The first matter most, so they are spared."""
    statistics = {source: measure(source, inputs) for source, inputs in samples.items()}
    for spared in SPARED_SHARES:
        for source in samples:
            write_int8(source, statistics[source], folder / source.name, spared)
            shrink_weights(folder / source.name, "int8")
        difference = compare()
        with suppress(MDFError):
            return difference.require_within(TOLERANCES["int8"])
    return difference.require_within(TOLERANCES["int8"])
