"""Rewriting an ONNX graph so that its large products and convolutions compute in int8."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from ..stage.runners.onnx_runner import OnnxGraph
from ..stage.support.arrays import Floats, Tensors
from .onnx_attention import fuse_attention
from .onnx_editing import MICROSOFT, Editor, attributes, tidy

MATRIX = "matrix_"  # how the names of a backbone's matrices begin
# Smaller layers save little, and include those that draw outlines.
MIN_WEIGHTS = {"MatMul": 100_000, "Conv": 150_000}
HEADROOM = 1.25  # over the range that the samples gave a convolution
ROTATED = 16  # channels that are rotated together: more would round closer, and take longer
STEP, ZERO = np.float32(1 / 127), np.uint8(128)  # of a row that is scaled to a peak of 1
REDUCTIONS = {"mean": "ReduceMean", "least": "ReduceMin", "most": "ReduceMax"}

type Statistics = dict[str, Floats]
"""By "<tensor>/<statistic>": one row for each sample, and for each turn of a loop."""


def measure(source: Path, samples: Iterable[Tensors]) -> Statistics:
    """Return what `write_int8` needs to know. It is empty if no layer is large enough."""
    model = onnx.load(source)
    probes = _add_probes(Editor(model.graph))
    if not probes:
        return {}
    runs = list(map(OnnxGraph(model.SerializeToString()), samples))
    return {
        name.rstrip("#"): np.concatenate(
            [run[name].reshape(-1, run[name].shape[-1]) for run in runs]
        )
        for name in probes
    }


def write_int8(source: Path, statistics: Statistics, target: Path, spared: float = 0) -> None:
    """Write the graph in int8, but for the `spared` share of its products: the first."""
    model = onnx.load(source)
    for editor in Editor(model.graph).walk():
        products = list(_products(editor).values())
        for nodes in products[int(spared * len(products)) :]:
            _rewrite_products(editor, nodes, statistics)
        for first, last in _convolutions(editor):
            _rewrite_convolution(editor, first, last, statistics)
        fuse_attention(editor)
    tidy(model.graph)
    if all(opset.domain != MICROSOFT for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    onnx.save(model, target)


def _large(editor: Editor, op: str) -> Iterator[onnx.NodeProto]:
    for node in editor.nodes:
        weighted = node.op_type == op and all(name in editor.constants for name in node.input[1:])
        if weighted and np.prod(editor.constants[node.input[1]].dims) >= MIN_WEIGHTS[op]:
            yield node


def _products(editor: Editor) -> dict[str, list[onnx.NodeProto]]:
    """Return the large matrix products, by the tensor that they multiply.

    They are those of the backbone's matrices, and those that follow from them. To round the pixels
    before them would cost as much accuracy as all the rest.
    """
    following = set()
    for node in editor.nodes:
        if any(name.startswith(MATRIX) or name in following for name in node.input):
            following.update(node.output)
    products = defaultdict(list)
    for node in _large(editor, "MatMul"):
        if node.output[0] in following and len(editor.constants[node.input[1]].dims) == 2:
            products[node.input[0]].append(node)
    return products


def _convolutions(editor: Editor) -> list[tuple[onnx.NodeProto, onnx.NodeProto]]:
    """Return each large convolution and the last node of its layer. Rounding can do a ReLU."""
    return [(node, editor.only_reader(node, "Relu") or node) for node in _large(editor, "Conv")]


def _add_probes(editor: Editor) -> list[str]:
    """Make the statistics outputs of the graph, and return their names."""
    probes = []
    for name in _products(editor):
        rows = editor.add("Flatten", [name], f"{name}/rows", axis=-1)
        for statistic, op in REDUCTIONS.items():
            probes.append(editor.add(op, [rows, np.array([0])], f"{name}/{statistic}"))
    ends = ((first.input[0], last.output[0]) for first, last in _convolutions(editor))
    for name in sorted({name for pair in ends for name in pair}):
        probes.append(editor.add("ReduceMin", [name], f"{name}/least"))
        probes.append(editor.add("ReduceMax", [name], f"{name}/most"))
    for loop, body in editor.bodies():
        stacked = [f"{name}#" for name in _add_probes(body)]  # a loop may not reuse the names
        loop.output.extend(stacked)
        probes += stacked
    editor.graph.output.extend(
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in probes
    )
    return probes


def _rewrite_products(editor: Editor, nodes: list[onnx.NodeProto], statistics: Statistics) -> None:
    """Replace `x @ W`, for each W that multiplies one x.

    A transformer has a few channels that dwarf the rest. So each channel of x first shares its size
    with its row of W (SmoothQuant, Xiao et al. 2023). Each row of x is then rounded on a scale of
    its own, which also keeps a photo independent of the others in its batch.
    """
    name, matrices = nodes[0].input[0], [editor.value(node.input[1]) for node in nodes]
    mean, least, most = (statistics[f"{name}/{statistic}"].mean(axis=0) for statistic in REDUCTIONS)
    joined = np.concatenate(matrices, axis=1)
    pull = _size(joined / _floored(_size(joined, axis=0)), axis=1)
    shares = np.sqrt(_floored(most - least) / (pull + 0.01))
    even = _evened(editor, name, len(nodes), mean, shares)
    lopsided = -least.sum() < most.sum() / 2  # as after a GELU, which leaves most values near zero
    rotation = _hadamard(math.gcd(len(mean), ROTATED) if lopsided else 1)
    peaks, rounded = _round_rows(editor, _rotated(editor, even, rotation))

    for node, matrix in zip(nodes, matrices, strict=True):
        last, gain, bias = _following_gain_and_bias(editor, node)
        blocks = (matrix * shares[:, None] * gain).reshape(-1, len(rotation), matrix.shape[1])
        weights, steps = _round_columns((rotation @ blocks).reshape(matrix.shape))
        bias = np.float32(bias + mean @ matrix * gain)
        out, inputs = editor.retire(last), [rounded, weights, STEP, steps, ZERO]
        product = editor.add("MatMulIntegerToFloat", inputs, f"{out}/product", domain=MICROSOFT)
        editor.add("Add", [editor.add("Mul", [product, peaks], f"{out}/scaled"), bias], out)


def _evened(editor: Editor, name: str, products: int, centre: Floats, shares: Floats) -> str:
    """Return `(x - centre) / shares`. A normalisation that feeds only the products does it free."""
    add = editor.makers.get(name)
    mul = editor.makers.get(add.input[0]) if add and add.op_type == "Add" else None
    if add and mul and mul.op_type == "Mul" and editor.only_reader(mul, "Add"):
        fixed = all(node.input[1] in editor.constants for node in (mul, add))
        if fixed and len(editor.readers[name]) == products:
            gain, shift = (editor.value(node.input[1]) for node in (mul, add))
            mul.input[1] = editor.constant(f"{name}/gain", gain / shares)
            add.input[1] = editor.constant(f"{name}/shift", (shift - centre) / shares)
            return name
    centred = editor.add("Sub", [name, centre], f"{name}/centred")
    return editor.add("Mul", [centred, 1 / shares], f"{name}/even")


def _hadamard(side: int) -> Floats:
    """Return a rotation that is its own inverse. `side` is a power of two."""
    signs = (-1.0) ** np.bitwise_count(np.arange(side)[:, None] & np.arange(side))
    return np.asarray(signs / math.sqrt(side), np.float32)


def _rotated(editor: Editor, name: str, rotation: Floats) -> str:
    """Rotate each block of channels, which spreads a row's few large values over the others."""
    if len(rotation) == 1:
        return name
    blocks = editor.add("Reshape", [name, np.array([-1, len(rotation)])], f"{name}/blocks")
    turned = editor.add("MatMul", [blocks, rotation], f"{name}/turned")
    shape = editor.add("Shape", [name], f"{name}/shape")
    return editor.add("Reshape", [turned, shape], f"{name}/rotated")


def _round_rows(editor: Editor, name: str) -> tuple[str, str]:
    """Return each row's peak, and the row over its peak, rounded."""

    def add(op: str, inputs: list[Any], part: str, **settings: Any) -> str:
        return editor.add(op, inputs, f"{name}/{part}", **settings)

    last = np.array([-1])
    top, bottom = add("ReduceMax", [name, last], "top"), add("ReduceMin", [name, last], "bottom")
    peaks = add("Max", [top, add("Neg", [bottom], "depth"), np.float32(1e-20)], "peaks")
    # Given a step for each row of a matrix, rounding also does the division by the peaks.
    steps = add("Reshape", [add("Mul", [peaks, STEP], "column"), last], "steps")
    zeros = add("Expand", [ZERO, add("Shape", [steps], "count")], "zeros")
    rows = add("Flatten", [name], "rows", axis=-1)
    rounded = add("QuantizeLinear", [rows, steps, zeros], "rounded_rows", axis=0)
    return peaks, add("Reshape", [rounded, add("Shape", [name], "shape")], "rounded")


def _following_gain_and_bias(editor: Editor, node: onnx.NodeProto) -> tuple[Any, Any, Any]:
    """Return the last node of `x @ W * gain + bias`, the gain (or 1) and the bias (or 0)."""
    found: dict[str, Any] = {"Mul": np.float32(1), "Add": np.float32(0)}
    for op in found:
        if after := editor.only_reader(node, op):
            values = [editor.value(name) for name in after.input if name in editor.constants]
            if values and values[0].ndim <= 1:
                node, found[op] = after, values[0]
    return node, found["Mul"], found["Add"]


def _rewrite_convolution(
    editor: Editor, node: onnx.NodeProto, last: onnx.NodeProto, statistics: Statistics
) -> None:
    kernel = editor.value(node.input[1]).transpose(2, 3, 1, 0)
    weights, steps = _round_columns(kernel.reshape(-1, kernel.shape[3]))
    weights = weights.reshape(kernel.shape).transpose(3, 2, 0, 1)
    out = editor.retire(last)
    before, after = (
        _step_and_zero(
            HEADROOM * float(statistics[f"{name}/least"].min(initial=0)),
            HEADROOM * float(statistics[f"{name}/most"].max(initial=1e-6)),
        )
        for name in (node.input[0], out)
    )

    rounded = _round_images(editor, node.input[0], before, f"{out}/rounded")
    inputs = [rounded, *before, weights, steps, np.int8(0), *after]
    inputs += [np.int32(np.rint(editor.value(name) / before[0] / steps)) for name in node.input[2:]]
    product = editor.add("QLinearConv", inputs, f"{out}/product", **attributes(node))
    editor.add("DequantizeLinear", [product, *after], out)


def _round_images(editor: Editor, name: str, rounding: tuple[Any, Any], out: str) -> str:
    pool = editor.makers.get(name)
    if not (pool and pool.op_type == "MaxPool"):
        return editor.add("QuantizeLinear", [name, *rounding], out)
    # onnxruntime would round before pooling anyway, and pools bytes quickly only channels last.
    rounded = editor.add("QuantizeLinear", [pool.input[0], *rounding], f"{out}/unpooled")
    turned = editor.add("Transpose", [rounded], f"{out}/turned", perm=(0, 2, 3, 1))
    settings = attributes(pool) | {"domain": MICROSOFT}
    pooled = editor.add("NhwcMaxPool", [turned], f"{out}/pooled", **settings)
    return editor.add("Transpose", [pooled], out, perm=(0, 3, 1, 2))


def _step_and_zero(least: float, most: float) -> tuple[np.float32, np.uint8]:
    step = (most - least) / 255
    return np.float32(step), np.uint8(round(-least / step))


def _round_columns(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return the matrix in int8, and each column's step.

    Without VNNI, x86 adds the products of two neighbouring rows in 16 bits. Their sum is therefore
    kept within 128 too, so that no CPU overflows.
    """
    pairs = matrix[:-1:2] + matrix[1::2]
    peaks = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0, initial=0))
    steps = np.maximum(peaks, peaks.max() * 1e-4 + 1e-20) / 127
    return np.rint(matrix / steps).astype(np.int8), steps.astype(np.float32)


def _size(matrix: Floats, axis: int) -> Floats:
    return np.sqrt(np.square(matrix).mean(axis=axis))


def _floored(sizes: Floats) -> Floats:
    """Raise the smallest, since a channel that the samples left idle may wake on other photos."""
    return np.maximum(sizes, sizes.mean() / 4 + 1e-12)
