"""A transformer's attention as onnxruntime's one operator, which never stores the affinities."""

import numpy as np
import onnx

from .onnx_editing import MICROSOFT, Editor, attributes

HEADS_FIRST, TOKENS_LAST = [0, 2, 1, 3], [0, 2, 3, 1]


def fuse_attention(editor: Editor) -> None:
    """Replace each `softmax(Q K') V` whose heads are split off by a constant shape."""
    for softmax in editor.nodes:
        if softmax.op_type != "Softmax" or attributes(softmax).get("axis", -1) != -1:
            continue
        affinity, mixing = (
            editor.makers.get(softmax.input[0]),
            editor.only_reader(softmax, "MatMul"),
        )
        if not (affinity and affinity.op_type == "MatMul" and mixing):
            continue
        last = editor.only_reader(mixing, "Transpose")
        if not (last and attributes(last).get("perm") == HEADS_FIRST):
            continue
        query = _split(editor, affinity.input[0], HEADS_FIRST)
        key = _split(editor, affinity.input[1], TOKENS_LAST)
        value = _split(editor, mixing.input[1], HEADS_FIRST)
        if query and key and value:
            _replace(editor, [query, key, value], last)


def _split(editor: Editor, name: str, order: list[int]) -> onnx.NodeProto | None:
    """Return the reshape to (N, tokens, heads, width) of which `name` is this transpose."""
    turn = editor.makers.get(name)
    if not (turn and turn.op_type == "Transpose" and attributes(turn).get("perm") == order):
        return None
    split = editor.makers.get(turn.input[0])
    fixed = split and split.op_type == "Reshape" and split.input[1] in editor.constants
    return split if fixed else None


def _replace(editor: Editor, splits: list[onnx.NodeProto], last: onnx.NodeProto) -> None:
    shape, *others = (editor.value(split.input[1]).tolist() for split in splits)
    if others != [shape, shape] or min(shape[2:]) < 1:
        return
    out, joined = editor.retire(last), np.array([*shape[:2], shape[2] * shape[3]])
    inputs = [
        editor.add("Reshape", [split.input[0], joined], f"{out}/{part}")
        for split, part in zip(splits, ("query", "key", "value"), strict=True)
    ]
    settings = {"domain": MICROSOFT, "num_heads": shape[2], "scale": 1.0}
    mixed = editor.add("MultiHeadAttention", inputs, f"{out}/mixed", **settings)
    editor.add("Reshape", [mixed, splits[0].input[1]], out)
