"""The signatures that a SavedModel offers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import tensorflow as tf

from keras_mdf.network.backbones.base import Layout
from keras_mdf.network.regions.model import MDF
from keras_mdf.runtime.graphs import graph_function
from keras_mdf.runtime.saved_models import CUTOUT_PIXELS, PIXELS
from keras_mdf.runtime.tracing import GraphFunction
from keras_mdf.stage.runners.onnx_runner import STANDALONE
from keras_mdf.stage.runners.packing import ENDING

from .cutouts import NO_BOXES, with_cutouts
from .encoded_images import decode_upright, with_opacity

STANDALONE_INPUT, STANDALONE_OUTPUT = "image_bytes", "mask_bytes"
CUTOUT, CUTOUT_OUTPUT = "cutout", "cutout_bytes"
STRINGS: Layout = ("string", ("batch",))
PHOTOS_AT_ONCE = 2  # of a batch; each holds its own activations

type Tensors = dict[str, tf.Tensor]


def stage_signatures(model: MDF, model_id: str) -> dict[str, GraphFunction]:
    """Return the model's graphs on plain tensors, and `_packed` twins for the stage's client."""
    plain = {name: _traced_once(graph_function(model, name)) for name in model.settings.graphs}
    return plain | {f"{name}_packed": _packed(graph, model_id) for name, graph in plain.items()}


def standalone_signatures(model: MDF) -> dict[str, GraphFunction]:
    """Return signatures for maps and for cut-outs, each on image files and on plain tensors."""
    graph = _traced_once(graph_function(model, STANDALONE))
    cutouts = _traced_once(with_cutouts(graph, model.settings))
    boxes = {name: layout for name, layout in graph.inputs.items() if name != "photos"}
    pixels = GraphFunction(
        lambda inputs: graph.function(inputs | dict.fromkeys(boxes, NO_BOXES)),
        {"photos": graph.inputs["photos"]},
    )

    def mask(inputs: Tensors) -> Tensors:
        photo, opacity = decode_upright(inputs[STANDALONE_INPUT])
        saliency = pixels.function({"photos": photo[None]})["maps"][0] * opacity
        grey = tf.cast(tf.round(saliency * 255), tf.uint8)[..., None]
        return {STANDALONE_OUTPUT: tf.io.encode_png(grey, compression=1)}

    def cutout(inputs: Tensors) -> Tensors:
        photo, opacity = decode_upright(inputs[STANDALONE_INPUT])
        batch = {"photos": photo[None]} | {name: inputs[name][None] for name in boxes}
        rgba = with_opacity(cutouts.function(batch)["cutouts"][0], opacity)
        return {CUTOUT_OUTPUT: tf.io.encode_png(rgba, compression=1)}

    return {
        "serving_default": _batched(mask, {STANDALONE_INPUT: STRINGS}),
        CUTOUT: _batched(cutout, {STANDALONE_INPUT: STRINGS} | boxes),
        PIXELS: pixels,
        CUTOUT_PIXELS: cutouts,
    }


def _traced_once(graph: GraphFunction) -> GraphFunction:
    """Return the graph as one function that several signatures call, in place of a copy each."""
    traced = graph.traced()
    return replace(graph, function=lambda inputs: traced(*map(inputs.get, graph.inputs)))


def _batched(function: Callable[[Tensors], Tensors], inputs: dict[str, Layout]) -> GraphFunction:
    """Return a function from one row of each input to strings as one of whole batches.

    With --enable_batching, TF Serving joins requests along the first axis of every input, and
    splits every output along it.
    """
    specs = {name: tf.TensorSpec(shape[1:], dtype) for name, (dtype, shape) in inputs.items()}
    single = tf.function(function, autograph=False).get_concrete_function(specs)
    outputs = dict.fromkeys(single.structured_outputs, tf.string)
    each = partial(
        tf.map_fn, single, fn_output_signature=outputs, parallel_iterations=PHOTOS_AT_ONCE
    )
    return GraphFunction(each, inputs)


def _packed(graph: GraphFunction, model_id: str) -> GraphFunction:
    def call(packed: Tensors) -> Tensors:
        inputs = {
            name: _unpack(packed[name + ENDING], layout) for name, layout in graph.inputs.items()
        }
        outputs = {name + ENDING: _pack(tensor) for name, tensor in graph.function(inputs).items()}
        return outputs | {"model_id": tf.constant(model_id)}

    return _batched(call, {name + ENDING: STRINGS for name in graph.inputs})


def _unpack(packed: tf.Tensor, layout: Layout) -> tf.Tensor:
    """The graph's side of `stage.runners.packing.pack`."""
    dtype, shape = layout
    rows = tf.bitcast(tf.io.decode_png(packed, 3 if dtype == "uint8" else 4), dtype)
    inner = [axis if isinstance(axis, int) else -1 for axis in shape[1:]]
    return tf.reshape(rows, [tf.shape(rows)[0], *inner])


def _pack(tensor: tf.Tensor) -> tf.Tensor:
    rows = tf.reshape(tensor, (tf.shape(tensor)[0], -1))
    # Scores and maps hardly compress, and trying takes a tenth of the whole call.
    return tf.io.encode_png(tf.bitcast(rows, tf.uint8), compression=0)
