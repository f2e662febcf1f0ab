import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from keras_mdf.runtime.agreement import Difference
from keras_mdf.runtime.converted import MAX_DRIFT
from keras_mdf.runtime.onnx_int8 import measure, write_int8
from keras_mdf.runtime.onnx_rounding import write_int8_graphs
from keras_mdf.runtime.onnx_tuning import tune
from keras_mdf.stage.runners.onnx_runner import OnnxGraph
from keras_mdf_export.onnx_bundle import write_int8_files

WIDTH = 320
PRODUCT = "g (float[N, 320] x) => (float[N, 320] y) { y = MatMul(x, matrix_0) }"
CHANCES = """g (float[N, 320] x) => (float[N, 320] map) {
    logits = MatMul(x, matrix_0)
    shifted = Add(logits, shift)
    map = Sigmoid(shifted)
}"""
NORMALISED = """g (float[N, 320] x) => (float[N, 320] y) {
    gained = Mul(x, gain)
    shifted = Add(gained, shift)
    product = MatMul(shifted, matrix_0)
    y = Add(product, %s)
}"""
# As the converter writes a transformer's attention, here with five heads.
ATTENTION = """g (float[N, 320] x) => (y) <int64[4] heads = {2, -1, 5, 64}> {
    projected = MatMul(x, matrix_0)
    split = Reshape(projected, heads)
    query = Transpose<perm = [0, 2, 1, 3]>(split)
    other = Reshape(x, heads)
    key = Transpose<perm = [0, 2, 3, 1]>(other)
    value = Transpose<perm = [0, 2, 1, 3]>(other)
    affinity = MatMul(query, key)
    shares = Softmax<axis = %d>(affinity)
    mixed = MatMul(shares, value)
    y = Transpose<perm = [0, 2, 1, 3]>(mixed)
}"""
# As the converter writes AlexNet: a loop over batches, with kernels that are split inside it.
CONVOLUTIONS = """g (float[N, 2, 96, 9, 9] x) => (y) {
    count = Shape<end = 1>(x)
    y = Loop(count, "") <body = turn (int64 at, bool go) => (bool on, float[2, 192, 4, 4] out) {
        on = Identity(go)
        batch = Gather(x, at)
        pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(batch)
        first, second = Split<num_outputs = 2>(kernel)
        sums = Conv<pads = [1, 1, 1, 1]>(pooled, second)
        biased = Add(sums, bias)
        out = Relu(biased)
    }>
}"""


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def written(path, text, **constants):
    model = parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {text}')
    model.graph.initializer.extend(
        numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()
    )
    tune(model.graph)
    onnx.save(model, path)
    return path


def both_forms(path, sample):
    write_int8(path, measure(path, [{"x": sample}]), path.with_name("int8.onnx"))
    return OnnxGraph(path), OnnxGraph(path.with_name("int8.onnx"))


def row_errors(graphs, x):
    exact, rounded = (graph({"x": x})["y"].reshape(len(x), -1) for graph in graphs)
    return np.linalg.norm(rounded - exact, axis=1) / np.linalg.norm(exact, axis=1)


def ops(graph):
    return {node.op_type for node in graph.node}


def test_outlier_channels_and_tokens_cost_the_others_nothing(tmp_path):
    loud = np.where(np.arange(WIDTH) < 3, 100, 1).astype(np.float32)
    path = written(tmp_path / "g.onnx", PRODUCT, matrix_0=normal(WIDTH, WIDTH) / loud[:, None])
    graphs = both_forms(path, normal(200, WIDTH, seed=1) * loud)
    tokens = normal(50, WIDTH, seed=2) * loud
    tokens[0] *= 1000
    assert row_errors(graphs, tokens).max() < 0.02
    assert "MatMul" not in ops(onnx.load(tmp_path / "int8.onnx").graph)


@pytest.mark.parametrize("added", ["gain", "shifted"], ids=["a bias", "a second reader"])
def test_smoothing_joins_a_normalisation_that_nothing_else_reads(added, tmp_path):
    gain, shift = np.exp(normal(WIDTH, seed=3)), normal(WIDTH, seed=4)
    matrix = normal(WIDTH, WIDTH) / 50
    path = written(tmp_path / "g.onnx", NORMALISED % added, gain=gain, shift=shift, matrix_0=matrix)
    graphs = both_forms(path, normal(200, WIDTH, seed=1))
    assert row_errors(graphs, normal(50, WIDTH, seed=2)).max() < 0.03
    assert ("Sub" in ops(onnx.load(tmp_path / "int8.onnx").graph)) == (added == "shifted")


@pytest.mark.parametrize("least", [-np.inf, 0], ids=["either sign", "after a ReLU"])
def test_a_row_does_not_depend_on_the_others(least, tmp_path):
    path = written(tmp_path / "g.onnx", PRODUCT, matrix_0=normal(WIDTH, WIDTH))
    graphs = both_forms(path, normal(200, WIDTH, seed=1).clip(least))
    rows = normal(9, WIDTH, seed=2) * np.float32(3.0 ** np.arange(9))[:, None]
    together = graphs[1]({"x": np.vstack([rows, 0 * rows])})["y"]
    assert np.array_equal(graphs[1]({"x": rows[:1]})["y"], together[:1])
    assert np.isfinite(together).all()
    assert row_errors(graphs, rows).max() < 0.05  # nor is anything beyond the samples clipped


def test_a_few_large_values_after_a_relu_are_spread_over_their_neighbours(tmp_path):
    path = written(tmp_path / "g.onnx", PRODUCT, matrix_0=normal(WIDTH, WIDTH))
    graphs = both_forms(path, normal(200, WIDTH, seed=1).clip(0))
    rows = normal(50, WIDTH, seed=2).clip(0)
    rows[:, 7] = 30
    assert row_errors(graphs, rows).max() < 0.025


def test_no_pair_of_products_overflows_16_bits(tmp_path):
    """x86 without VNNI saturates there, so an export would give other maps on such a CPU."""
    path = written(tmp_path / "g.onnx", PRODUCT, matrix_0=1 + normal(WIDTH, WIDTH) / 10)
    both_forms(path, normal(200, WIDTH))
    stored = map(numpy_helper.to_array, onnx.load(tmp_path / "int8.onnx").graph.initializer)
    (weights,) = [values.astype(int) for values in stored if values.dtype == np.int8]
    assert 30_000 < 255 * np.abs(weights[::2] + weights[1::2]).max() < 2**15


def test_convolutions_in_a_loop_compute_in_int8(tmp_path):
    weights = {"kernel": normal(384, 96, 3, 3), "bias": 20 * normal(1, 192, 1, 1)}
    path = written(tmp_path / "g.onnx", CONVOLUTIONS, **weights)
    graphs = both_forms(path, normal(3, 2, 96, 9, 9, seed=1))
    assert row_errors(graphs, normal(2, 2, 96, 9, 9, seed=2)).max() < 0.03
    body = onnx.load(tmp_path / "int8.onnx").graph.node[-1].attribute[0].g
    assert ops(body) & {"Conv", "QLinearConv", "Add", "Relu", "Split"} == {"QLinearConv"}


@pytest.mark.parametrize("axis", [-1, 2], ids=["attention", "a look-alike"])
def test_attention_becomes_one_operator(axis, tmp_path):
    path = written(tmp_path / "g.onnx", ATTENTION % axis, matrix_0=normal(WIDTH, WIDTH) / 100)
    graphs = both_forms(path, normal(200, WIDTH, seed=1))
    assert row_errors(graphs, normal(50, WIDTH, seed=2)).max() < 0.03
    assert ("Softmax" in ops(onnx.load(tmp_path / "int8.onnx").graph)) == (axis == 2)


def drift(folder, matrix, x, shift=0):
    graph = OnnxGraph(written(folder / "sketch.onnx", CHANCES, matrix_0=matrix, shift=shift))
    (folder / "int8").mkdir()
    return write_int8_graphs(folder, {"sketch": [({"x": x}, graph({"x": x}))]}, folder / "int8")


def test_an_ordinary_model_passes_the_check(tmp_path):
    assert 0 < drift(tmp_path, normal(WIDTH, WIDTH) / 10, normal(50, WIDTH, seed=1)) < MAX_DRIFT


def test_so_does_one_with_an_outlier_token(tmp_path):
    x = normal(200, WIDTH, seed=1)
    x[0] = 300 * np.sign(x[0])
    assert drift(tmp_path, normal(WIDTH, WIDTH) / 10, x) < MAX_DRIFT


@pytest.mark.parametrize("shift", [0, -10], ids=["soft maps", "blank maps"])
def test_a_model_that_needs_its_last_digits_fails_it(shift, tmp_path):
    half, x = normal(WIDTH // 2, WIDTH), normal(50, WIDTH // 2, seed=1)
    twins = np.hstack([x, x + normal(*x.shape, seed=2) / 300])
    assert drift(tmp_path, 10 * np.vstack([half, -half]), twins, shift) > MAX_DRIFT


@pytest.mark.parametrize("order", ["a, b", "b, a"])
def test_the_order_of_nodes_does_not_decide_what_is_rounded(order, tmp_path):
    body = f"twice = Add(x, x) a = MatMul(x, patches) b = MatMul(twice, matrix_0) y = Add({order})"
    text = PRODUCT.replace("y = MatMul(x, matrix_0)", body)
    matrices = {"patches": normal(WIDTH, WIDTH), "matrix_0": normal(WIDTH, WIDTH, seed=1)}
    both_forms(written(tmp_path / "g.onnx", text, **matrices), normal(200, WIDTH))
    nodes = onnx.load(tmp_path / "int8.onnx").graph.node
    assert [node.input[1] for node in nodes if node.op_type == "MatMul"] == ["patches"]


def test_small_layers_stay_as_they_are(tmp_path):
    text = PRODUCT.replace("320", "8")
    path = written(tmp_path / "g.onnx", text, matrix_0=normal(8, 8))
    assert measure(path, []) == {}


def test_an_export_spares_the_first_layers_if_it_would_fail_its_check(tmp_path):
    text = CHANCES.replace("Add(logits, shift)", "MatMul(logits, matrix_1)")
    half, x = normal(WIDTH // 2, WIDTH), normal(50, WIDTH // 2, seed=1)
    twins = {"x": np.hstack([x, x + normal(*x.shape, seed=2) / 300])}
    matrices = {"matrix_0": 10 * np.vstack([half, -half]), "matrix_1": normal(WIDTH, WIDTH) / 10}
    source, out = written(tmp_path / "g.onnx", text, **matrices), tmp_path / "out"
    out.mkdir()

    def compare():
        maps = (OnnxGraph(path)(twins)["map"] for path in (source, out / "g.onnx"))
        return Difference.between([tuple(maps)])

    assert write_int8_files({source: [twins]}, out, compare).mean < 0.01
    assert {"MatMul", "MatMulIntegerToFloat"} <= ops(onnx.load(out / "g.onnx").graph)
