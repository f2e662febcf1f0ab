"""The two AlexNet presets. Speed does not depend on the head's weights, so it is untrained."""

from collections.abc import Iterator

import numpy as np

import keras_mdf
from keras_mdf.presets import PresetName
from keras_mdf.stage.images.photos import read_photo
from keras_mdf.stage.regions.segmentation import segment
from keras_mdf.stage.regions.views import distinct_rows, graph_inputs
from keras_mdf.stage.runners.onnx_runner import OnnxGraph
from keras_mdf.stage.settings import Segmentation, working_size
from keras_mdf.stage.support.arrays import Pixels, Tensors

from .harness import Bench, Row, required, seconds, versus


def alexnet(bench: Bench) -> Iterator[Row]:
    """`paper` against scoring every view of every level separately, and in int8."""
    paper, photos = Scorer(bench, "paper"), _photos(bench, 2)
    shared = [paper.inputs(pixels) for pixels in photos]
    times = paper.seconds(shared, "float32"), paper.seconds(shared, "int8")
    every = paper.seconds([paper.inputs(pixels, share=False) for pixels in photos], "float32")
    views = np.mean([len(inputs["crops"]) for inputs in shared])
    share_of_peak = views * _flops(paper.model) / times[0] / _matrix_product_rate()
    yield versus("paper", times[0], every_view=every) | {
        "views": views,
        "share_of_matrix_product_rate": round(share_of_peak, 2),
    }
    yield versus("paper in int8", times[1], float32=times[0])


def mosaic(bench: Bench) -> Iterator[Row]:
    """`mosaic` against `paper`, both on `mosaic`'s segmentations, and in int8."""
    tiled, paper, photos = Scorer(bench, "mosaic"), Scorer(bench, "paper"), _photos(bench, 2)
    inputs = [tiled.inputs(pixels, "independent") for pixels in photos]
    exact = tiled.seconds(inputs, "float32")
    separate = paper.seconds([paper.inputs(pixels, "independent") for pixels in photos], "float32")
    yield versus("mosaic", exact, paper=separate)
    yield versus("mosaic in int8", tiled.seconds(inputs, "int8"), float32=exact)


class Scorer:
    """One preset's `score` graph in each precision, which is nearly all of its time."""

    def __init__(self, bench: Bench, preset: PresetName) -> None:
        from keras_mdf.runtime.graphs import graph_function
        from keras_mdf.runtime.onnx_files import write_onnx_graph
        from keras_mdf.runtime.onnx_int8 import measure, write_int8

        self.settings = keras_mdf.PRESETS[preset].settings
        self.model = keras_mdf.build_model(self.settings, required(bench.alexnet_file, "--alexnet"))
        self.files = {name: bench.work / f"{preset}-{name}.onnx" for name in ("float32", "int8")}
        self.few_regions = self.inputs(np.zeros((304, 400, 3), np.uint8))
        write_onnx_graph(graph_function(self.model, "score"), self.files["float32"])
        statistics = measure(self.files["float32"], [self.few_regions])
        write_int8(self.files["float32"], statistics, self.files["int8"])

    def inputs(
        self, pixels: Pixels, method: Segmentation = "hierarchy", share: bool = True
    ) -> Tensors:
        regions, settings = segment(pixels, method), self.settings
        rows = distinct_rows(regions, settings)[0] if share else np.arange(regions.counts.sum())
        inputs = graph_inputs(pixels, regions, rows, settings)
        if not share:
            crops = inputs["crops"][inputs["samples"].ravel()]
            samples = np.arange(len(crops), dtype=np.int32).reshape(-1, 3)
            inputs |= {"crops": crops, "samples": samples}
        return inputs

    def seconds(self, photos: list[Tensors], precision: str) -> float:
        graph = OnnxGraph(self.files[precision])
        graph(self.few_regions)
        return float(np.mean([seconds(graph, inputs) for inputs in photos]))


def _photos(bench: Bench, count: int) -> list[Pixels]:
    detail = keras_mdf.PRESETS["paper"].settings.detail
    photos = map(read_photo, bench.photos(count))
    return [photo.at_size(working_size(*photo.size, detail)) for photo in photos]


def _flops(model: keras_mdf.MDF) -> int:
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
