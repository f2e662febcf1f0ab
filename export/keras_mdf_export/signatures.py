"""The signatures that a SavedModel offers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import tensorflow as tf

from keras_mdf.network.backbones.base import Layout
from keras_mdf.network.regions.model import MDF
from keras_mdf.runtime.graphs import graph_function
from keras_mdf.runtime.tracing import GraphFunction
from keras_mdf.stage.runners.packing import ENDING

from .encoded_images import decode_upright

STANDALONE_INPUT, STANDALONE_OUTPUT = "image_bytes", "mask_bytes"
PHOTOS_AT_ONCE = 2  # of a batch; each holds its own activations

type Tensors = dict[str, tf.Tensor]


def stage_signatures(model: MDF, model_id: str) -> dict[str, GraphFunction]:
    """Return the model's graphs on plain tensors, and `_packed` twins for the stage's client."""
    plain = {name: _traced_once(graph_function(model, name)) for name in model.settings.graphs}
    return plain | {f"{name}_packed": _packed(graph, model_id) for name, graph in plain.items()}


def standalone_signatures(model: MDF) -> dict[str, GraphFunction]:
    """Return `serving_default`, from image files to PNG files, and `pixels`, on plain tensors."""
    pixels = _traced_once(graph_function(model, "standalone"))

    def mask(inputs: Tensors) -> Tensors:
        photo, opacity = decode_upright(inputs[STANDALONE_INPUT])
        saliency = pixels.function({"photos": photo[None]})["maps"][0] * opacity
        grey = tf.cast(tf.round(saliency * 255), tf.uint8)[..., None]
        return {STANDALONE_OUTPUT: tf.io.encode_png(grey, compression=1)}

    return {"serving_default": _batched(mask, [STANDALONE_INPUT]), "pixels": pixels}


def _traced_once(graph: GraphFunction) -> GraphFunction:
    """Return the graph as one function that several signatures call, in place of a copy each."""
    traced = graph.traced()
    return replace(graph, function=lambda inputs: traced(*map(inputs.get, graph.inputs)))


def _batched(function: Callable[[Tensors], Tensors], inputs: list[str]) -> GraphFunction:
    """Return a function of single strings as one of vectors of them.

    With --enable_batching, TF Serving joins requests along the first axis of every input, and
    splits every output along it.
    """
    specs = {name: tf.TensorSpec((), tf.string) for name in inputs}
    single = tf.function(function, autograph=False).get_concrete_function(specs)
    outputs = dict.fromkeys(single.structured_outputs, tf.string)
    each = partial(
        tf.map_fn, single, fn_output_signature=outputs, parallel_iterations=PHOTOS_AT_ONCE
    )
    return GraphFunction(each, dict.fromkeys(inputs, ("string", ("batch",))))


def _packed(graph: GraphFunction, model_id: str) -> GraphFunction:
    def call(packed: Tensors) -> Tensors:
        inputs = {
            name: _unpack(packed[name + ENDING], layout) for name, layout in graph.inputs.items()
        }
        outputs = {name + ENDING: _pack(tensor) for name, tensor in graph.function(inputs).items()}
        return outputs | {"model_id": tf.constant(model_id)}

    return _batched(call, [name + ENDING for name in graph.inputs])


def _unpack(packed: tf.Tensor, layout: Layout) -> tf.Tensor:
    """The graph's side of `stage.runners.packing.pack`."""
    dtype, shape = layout
    if dtype == "uint8":
        return tf.io.decode_png(packed, 3)
    rows = tf.bitcast(tf.io.decode_png(packed, 4), dtype)
    inner = [axis if isinstance(axis, int) else -1 for axis in shape[1:]]
    return tf.reshape(rows, [tf.shape(rows)[0], *inner])


def _pack(tensor: tf.Tensor) -> tf.Tensor:
    rows = tf.reshape(tensor, (tf.shape(tensor)[0], -1))
    # Scores and maps hardly compress, and trying takes a tenth of the whole call.
    return tf.io.encode_png(tf.bitcast(rows, tf.uint8), compression=0)
