"""What the rewrites of an ONNX graph share: finding constants, adding nodes, and tidying up."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"  # the domain of onnxruntime's own operators


class Editor:
    """One graph, or the body of one loop, which also sees the constants around it."""

    def __init__(self, graph: onnx.GraphProto, outer: Editor | None = None) -> None:
        self.graph, self.nodes = graph, list(graph.node)
        own = {tensor.name: tensor for tensor in graph.initializer}
        self.constants: ChainMap[str, Any] = ChainMap(own, *(outer.constants.maps if outer else []))
        self.makers = {name: node for node in self.nodes for name in node.output}
        self.readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in set(_reads(node)):
                self.readers[name].append(node)

    def bodies(self) -> Iterator[tuple[onnx.NodeProto, Editor]]:
        """Yield each loop, with an editor of its body."""
        for node in self.nodes:
            if node.op_type == "Loop":
                yield node, Editor(node.attribute[0].g, self)

    def walk(self) -> Iterator[Editor]:
        """Yield this editor, and then one for each loop's body at any depth."""
        yield self
        for _, body in self.bodies():
            yield from body.walk()

    def value(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self.constants[name])

    def constant(self, name: str, value: Any) -> str:
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        self.constants[name] = self.graph.initializer[-1]
        return name

    def add(self, op: str, inputs: list[Any], output: str, **attributes: Any) -> str:
        """Add a node, and return its output's name. An input that is no name becomes a constant."""
        names = [
            given if isinstance(given, str) else self.constant(f"{output}/{number}", given)
            for number, given in enumerate(inputs)
        ]
        self.graph.node.append(helper.make_node(op, names, [output], **attributes))
        return output

    def retire(self, node: onnx.NodeProto) -> str:
        """Free a node's output name, for the node that will replace it, and return the name."""
        name = node.output[0]
        node.output[0] = f"{name}/retired"
        return name

    def only_reader(self, node: onnx.NodeProto, op: str) -> onnx.NodeProto | None:
        """Return the one node that reads this node's output, if it is an `op`."""
        readers = self.readers[node.output[0]]
        alone = len(readers) == 1 and all(out.name != node.output[0] for out in self.graph.output)
        return readers[0] if alone and readers[0].op_type == op else None


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


def tidy(graph: onnx.GraphProto) -> None:
    """Put each node after those that it reads, and drop what no output needs."""
    for node in graph.node:
        if node.op_type == "Loop":
            tidy(node.attribute[0].g)
    makers = {name: node for node in graph.node for name in node.output}
    needed, ordered = set(), []
    pending: list[Any] = [output.name for output in graph.output]
    while pending:
        item = pending.pop()
        if not isinstance(item, str):
            ordered.append(item.SerializeToString())
        elif item not in needed:
            needed.add(item)
            if item and item in makers:
                needed.update(makers[item].output)
                pending += [makers[item], *_reads(makers[item])]
    del graph.node[:]
    graph.node.extend(map(onnx.NodeProto.FromString, ordered))
    for listed in (graph.initializer, graph.value_info):
        for index in reversed(range(len(listed))):
            if listed[index].name not in needed:
                del listed[index]


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        yield from (output.name for output in attribute.g.output)
        for inner in attribute.g.node:
            yield from _reads(inner)
