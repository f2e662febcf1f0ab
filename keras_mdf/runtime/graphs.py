"""Every graph of the network, declared once. `Settings.graphs` says which the stage runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import keras
import numpy as np

from ..network.backbones.base import Layout, Tensor
from ..network.dense.grid import coarse_logits, raised
from ..network.dense.model import as_maps
from ..network.regions.model import MDF
from ..stage.predictor import Graph, Runner
from ..stage.runners.onnx_runner import STANDALONE
from ..stage.settings import Settings
from ..stage.support.arrays import Pixels, Tensors
from . import onednn
from .samples import SAMPLERS, Sampler

if TYPE_CHECKING:
    from .tracing import GraphFunction

PHOTO: Layout = ("uint8", ("height", "width", 3))
MAP: Layout = ("float32", ("height", "width"))
BOX: Layout = ("float32", (4,))
COLOURS: Layout = ("uint8", ("rows", "columns", 6))

type Named = dict[str, Tensor]


@dataclass(frozen=True)
class Declaration:
    function: Callable[[MDF, Named], Named]
    inputs: Callable[[MDF], dict[str, Layout]]
    outputs: tuple[str, ...]
    """The first is the one that is checked after a conversion."""
    sample: Sampler
    runs_backbone: bool = True


def _sketch(model: MDF, inputs: Named) -> Named:
    boxes = inputs["box"][None] if model.settings.box_input else None
    cells, logits = coarse_logits(model, inputs["photo"][None], boxes)
    return {"map": as_maps(raised(logits, boxes)[0]), "cells": cells[0]}


def _unbatched(network: keras.Model, inputs: Named) -> Named:
    return {"map": as_maps(network({name: one[None] for name, one in inputs.items()})[0])}


def _standalone_sample(settings: Settings, photo: Pixels, earlier: Tensors) -> Tensors:
    if not settings.box_input:
        return {"photos": photo[None]}
    # Only the widest photo gets a box, as one object fits it. A box that cuts through two leaves
    # the model undecided, and settling would then turn any rounding into a whole part.
    shares = np.array([0.1, 0.1, 0.9, 0.9]) * (photo.shape[1] > 3 * len(photo))
    boxes = np.array([shares * (photo.shape[1::-1] * 2)], np.float32)
    return {"photos": photo[None], "boxes": boxes}


GRAPHS = {
    "sketch": Declaration(
        _sketch,
        lambda model: {"photo": PHOTO} | ({"box": BOX} if model.settings.box_input else {}),
        ("map", "cells"),
        SAMPLERS["sketch"],
    ),
    "score": Declaration(
        MDF.score,
        lambda model: {"photo": PHOTO, **model.method.region_layouts},
        ("scores", "hints"),
        SAMPLERS["score"],
    ),
    "refine": Declaration(
        lambda model, inputs: _unbatched(model.refiner, inputs),
        lambda model: {
            "photo": PHOTO,
            "coarse": MAP,
            "hints": ("float32", ("rows", "columns", model.settings.refiner_widths[-1])),
        },
        ("map",),
        SAMPLERS["refine"],
        runs_backbone=False,
    ),
    "outline": Declaration(
        lambda model, inputs: _unbatched(model.outliner, inputs),
        lambda model: (
            {"photo": PHOTO, "coarse": MAP}
            | ({"colours": COLOURS} if model.settings.matting else {})
        ),
        ("map",),
        SAMPLERS["outline"],
        runs_backbone=False,
    ),
    # The backbone's share of `score`, which training caches.
    "encode": Declaration(
        lambda model, inputs: model.method.encode(inputs),
        lambda model: (
            {"photo": PHOTO}
            | ({} if model.settings.method.one_pass else model.method.region_layouts)
        ),
        ("features", "summary", "picks"),
        SAMPLERS["score"],
    ),
    # The whole photo model.
    STANDALONE: Declaration(
        lambda model, inputs: {"maps": model(inputs)},
        lambda model: (
            {"photos": ("uint8", ("batch", "height", "width", 3))}
            | ({"boxes": ("float32", ("boxes", 4))} if model.settings.box_input else {})
        ),
        ("maps",),
        _standalone_sample,
    ),
}


def graph_function(model: MDF, name: str) -> GraphFunction:
    from .tracing import GraphFunction  # training on JAX needs no TensorFlow

    graph = GRAPHS[name]
    weights = (model.weights, model.backbone.weights) if graph.runs_backbone else ()
    return GraphFunction(partial(graph.function, model), graph.inputs(model), *weights)


def keras_runner(model: MDF) -> Runner:
    """Return a runner on Keras' own backend, which uses a GPU where there is one."""
    if keras.backend.backend() != "tensorflow":
        return {name: _on_jax(model, name) for name in model.settings.graphs}
    xla = model.settings.method.one_pass and onednn.is_slow_on_single_photos()
    return {name: graph_function(model, name).on_arrays(xla) for name in model.settings.graphs}


def _on_jax(model: MDF, name: str) -> Graph:
    import jax

    @jax.jit  # the weights are arguments, as it is slow to compile large constants
    def compiled(values: list[Tensor], inputs: Named) -> Named:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return GRAPHS[name].function(model, inputs)

    def run(inputs: Tensors) -> Tensors:
        outputs = compiled([weight.value for weight in weights], inputs)
        return {key: np.array(output) for key, output in outputs.items()}

    weights = model.weights
    return run
