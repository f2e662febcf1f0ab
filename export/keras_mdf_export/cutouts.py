"""The cut-outs of a standalone graph, and their check."""

from dataclasses import replace

from keras import ops

from keras_mdf.network.backbones.base import Tensor
from keras_mdf.network.dense.cutout import cut_out
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, Difference
from keras_mdf.runtime.graphs import GRAPHS
from keras_mdf.runtime.samples import check_photos
from keras_mdf.runtime.tracing import GraphFunction, full_precision
from keras_mdf.stage.dense.predictor import NO_BOX
from keras_mdf.stage.predictor import Graph
from keras_mdf.stage.runners.onnx_runner import STANDALONE
from keras_mdf.stage.settings import Settings

NO_BOXES = NO_BOX[None]
ROUNDING_TOLERANCE = Difference(1.5 / 255, FLOAT32_TOLERANCE.mean)  # a byte may round either way
CHECKED_PHOTOS = 2  # a wide one, and a tall one with a box


def with_cutouts(graph: GraphFunction, settings: Settings) -> GraphFunction:
    def run(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        maps = graph.function(inputs)["maps"]
        return {"maps": maps, "cutouts": cut_out(inputs["photos"], maps, settings)}

    return replace(graph, function=run)


def check_cutouts(cutout_graph: Graph, map_graph: Graph, settings: Settings) -> None:
    """Require that two exported graphs give the same maps, and Keras' cut-outs of those maps."""
    pairs = []
    with full_precision():
        for photo in check_photos()[:CHECKED_PHOTOS]:
            inputs = GRAPHS[STANDALONE].sample(settings, photo, {})
            found = cutout_graph(inputs)
            expected = ops.convert_to_numpy(cut_out(inputs["photos"], found["maps"], settings))
            pairs.append((found["maps"], map_graph(inputs)["maps"]))
            pairs.append((found["cutouts"] / 255, expected / 255))
    Difference.between(pairs).require_within(ROUNDING_TOLERANCE)
