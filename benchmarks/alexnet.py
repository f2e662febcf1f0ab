"""The two AlexNet presets. Speed does not depend on the head's weights, so it is untrained."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import keras_mdf
from keras_mdf.stage.arrays import Pixels, Tensors
from keras_mdf.stage.onnx_runner import OnnxGraph
from keras_mdf.stage.photos import read_photo
from keras_mdf.stage.segmentation import segment
from keras_mdf.stage.settings import Settings, working_size
from keras_mdf.stage.views import distinct_rows, graph_inputs

from .harness import Bench, Row, required, seconds, versus


def alexnet(bench: Bench) -> Iterator[Row]:
    """`paper` against scoring every view of every level, and `mosaic` against `paper`."""
    from keras_mdf.graphs import score_graph

    weights, graphs = required(bench.alexnet_file, "--alexnet"), {}
    paper, mosaic = (keras_mdf.PRESETS[name].settings for name in ("paper", "mosaic"))
    for settings in (paper, mosaic):
        model = keras_mdf.build_model(settings, weights)
        score_graph(model).write_onnx(path := bench.work / "alexnet.onnx")
        graphs[settings.features] = OnnxGraph(path)

    def score(pixels: Pixels, settings: Settings, share: bool = True) -> Tensors:
        regions = segment(pixels, settings.segmentation)
        rows = distinct_rows(regions, settings)[0] if share else np.arange(regions.counts.sum())
        inputs = graph_inputs(pixels, regions, rows, settings)
        if not share:
            crops = inputs["crops"][inputs["samples"].ravel()]
            inputs |= {
                "crops": crops,
                "samples": np.arange(len(crops), dtype=np.int32).reshape(-1, 3),
            }
        graphs[settings.features](inputs)
        passes.append(len(inputs["crops"]))
        return inputs

    passes: list[int] = []
    photos = [read_photo(path) for path in bench.photos(2)]
    small = [photo.at_size(working_size(*photo.size, paper.detail)) for photo in photos]
    for settings in (paper, mosaic):  # a flat photo warms up the kernels and the graph
        score(np.zeros_like(small[0]), settings)
    passes.clear()

    def mean_seconds(settings: Settings, share: bool = True) -> float:
        return sum(seconds(score, pixels, settings, share) for pixels in small) / len(small)

    shared = mean_seconds(paper)
    views = float(np.mean(passes))
    share_of_peak = views * _flops(model) / shared / _matrix_product_rate()
    yield versus("paper", shared, mean_seconds(paper, False), "every_view") | {
        "views": views,
        "share_of_matrix_product_rate": round(share_of_peak, 2),
    }
    yield versus(
        "mosaic",
        mean_seconds(mosaic),
        mean_seconds(replace(paper, segmentation="independent")),
        "paper",
    )


def _flops(model: "keras_mdf.MDF") -> int:
    """Return one view's arithmetic in the convolutions and the fully connected layers alone."""
    side, total = model.backbone.crop_side, 0
    for spec in model.backbone.convolutions:
        side = (side + 2 * spec["padding"] - spec["shape"][0]) // spec["stride"] + 1
        total += 2 * side**2 * int(np.prod(spec["shape"]))
        side = (side - 3) // 2 + 1 if spec["pool"] else side
    return total + sum(
        2 * int(np.prod(layer.kernel.shape)) for layer in model.backbone.dense_layers
    )


def _matrix_product_rate(side: int = 2048) -> float:
    matrix = np.ones((side, side), np.float32)
    return 2 * side**3 / min(seconds(np.matmul, matrix, matrix) for _ in range(10))
