"""Rewrites of a converted ONNX graph that keep its numbers, and let onnxruntime run it faster."""

import onnx
from onnx.reference import ReferenceEvaluator

from ..stage.support.arrays import Tensors
from .onnx_editing import Editor, tidy

OPSET = 18


def fill(graph: onnx.GraphProto, weights: Tensors) -> None:
    """Turn the inputs that are named in `weights` into constants, and tune the graph."""
    editor = Editor(graph)
    for tensor in list(graph.input):
        if tensor.name in weights:
            editor.constant(tensor.name, weights[tensor.name])
            graph.input.remove(tensor)
    tune(graph)


def tune(graph: onnx.GraphProto) -> None:
    _stop_carrying_constants(graph)
    for rewrite in (_fold_constants, _give_convolutions_their_biases, _divide_before_erf):
        for editor in Editor(graph).walk():
            rewrite(editor)
        tidy(graph)


def _fold_constants(editor: Editor) -> None:
    """Do now the arithmetic on weights alone, which would otherwise delay every start."""
    outputs = {output.name for output in editor.graph.output}
    for node in editor.nodes:
        plain = not node.domain and node.op_type not in ("Loop", "If")
        fixed = node.input and all(name in editor.constants for name in node.input)
        if plain and fixed and outputs.isdisjoint(node.output):
            values = {name: editor.value(name) for name in node.input}
            results = ReferenceEvaluator(node, opsets={"": OPSET}).run(None, values)
            for name, result in zip(node.output, results, strict=True):
                editor.constant(name, result)
            del node.output[:]


def _give_convolutions_their_biases(editor: Editor) -> None:
    for node in editor.nodes:
        bare = node.op_type == "Conv" and len(node.input) == 2
        if bare and (add := editor.only_reader(node, "Add")) and add.input[1] in editor.constants:
            bias, kernel = editor.value(add.input[1]), editor.constants.get(node.input[1])
            if kernel and bias.shape == (1, kernel.dims[0], 1, 1):
                node.output[0] = editor.retire(add)
                node.input.append(editor.constant(f"{node.output[0]}/bias", bias.ravel()))


def _stop_carrying_constants(graph: onnx.GraphProto) -> None:
    """Let each loop's body read what never changes, its weights above all, from outside.

    The converter hands them from turn to turn, and onnxruntime then cannot pack them ahead.
    """
    for loop in (node for node in graph.node if node.op_type == "Loop"):
        body, outer_names = loop.attribute[0].g, {}
        # A loop's inputs start with a count and a condition, its body's outputs with a condition.
        for index in reversed(range(2, len(loop.input))):
            if body.input[index].name == body.output[index - 1].name:
                outer_names[body.input[index].name] = loop.input[index]
                del loop.input[index], body.input[index]
                del body.output[index - 1], loop.output[index - 2]
        for node in body.node:
            node.input[:] = [outer_names.get(name, name) for name in node.input]
        _stop_carrying_constants(body)


def _divide_before_erf(editor: Editor) -> None:
    """Undo the converter's turning of GELU's division into a product, which would not fuse."""
    for node in editor.nodes:
        scales = node.op_type == "Mul" and node.input[1] in editor.constants
        if scales and editor.only_reader(node, "Erf"):
            divisor = editor.constant(f"{node.output[0]}/divisor", 1 / editor.value(node.input[1]))
            node.op_type, node.input[1] = "Div", divisor
