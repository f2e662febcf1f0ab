import logging
import os

import numpy as np
import pytest
import tensorflow as tf

from keras_mdf import MDFError
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, Difference
from keras_mdf.runtime.onnx_files import write_onnx_graph
from keras_mdf.runtime.tracing import GraphFunction, full_precision
from keras_mdf.stage.runners.onnx_runner import OnnxGraph

IMAGES = {"x": ("float32", (1, "height", "width", 1))}
SAMPLES = [
    {"x": 500 * np.random.default_rng(0).random((1, *size, 1), np.float32)}
    for size in ((4, 4), (9, 14))
]
tf32_is_on = tf.config.experimental.tensor_float_32_execution_enabled


def write_checked_graph(graph, samples, path):
    write_onnx_graph(graph, path)
    converted, original = OnnxGraph(path), graph.on_arrays()
    pairs = [(original(one)["y"] / 500, converted(one)["y"] / 500) for one in samples]
    return Difference.between(pairs).require_within(FLOAT32_TOLERANCE)


def resizing(method):
    return GraphFunction(lambda given: {"y": tf.image.resize(given["x"], (4, 4), method)}, IMAGES)


def test_a_graph_is_checked_and_the_host_is_left_as_it_was(tmp_path):
    def host():
        loggers = logging.getLogger(), logging.getLogger("tf2onnx"), tf.get_logger()
        return dict(os.environ), [logger.level for logger in loggers], tf32_is_on()

    before = host()
    assert write_checked_graph(resizing("bilinear"), SAMPLES, tmp_path / "a.onnx").largest < 1e-5
    assert host() == before


def test_an_op_that_converts_to_wrong_numbers_is_caught(tmp_path):
    def added_twice(given):
        return {"y": tf.scatter_nd([[0], [0]], given["x"][0, :2, 0, 0], [3])}

    with pytest.raises(MDFError, match="differs from Keras"):
        write_checked_graph(GraphFunction(added_twice, IMAGES), SAMPLES, tmp_path / "a.onnx")


def test_an_op_that_does_not_convert_is_named_in_one_line(tmp_path):
    graph = GraphFunction(lambda given: {"y": tf.math.lgamma(given["x"])}, IMAGES)
    with pytest.raises(MDFError, match=r"could not load the graph: .*Lgamma"):
        write_checked_graph(graph, SAMPLES, tmp_path / "a.onnx")


def test_tf32_is_off_within_full_precision_only():
    assert tf32_is_on()
    with pytest.raises(KeyError), full_precision():
        assert not tf32_is_on()
        raise KeyError
    assert tf32_is_on()
