"""Graphs of any size, each in a form that would cost a careless compiler quadratic time.

Their inputs are float32 (rows, WIDTH). The tensors are tiny, so only the nodes count.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

WIDTH = 4


class Builder:
    """Its methods return the names of the values that they add."""

    def __init__(self, graph: GraphProto) -> None:
        self._graph = graph
        self._random = np.random.default_rng(0)

    def input(self) -> str:
        name = f"x{len(self._graph.input)}"
        declared = helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", WIDTH])
        self._graph.input.append(declared)
        return name

    def constant(self, value: ArrayLike) -> str:
        name = f"c{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight(self, *shape: int) -> str:
        """No two are equal, so the nodes that read them are not merged."""
        return self.constant(self._random.standard_normal(shape, np.float32) / WIDTH)

    def node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self._graph.node)}"
        node = self._graph.node.add(op_type=op_type, input=inputs, output=[name])
        node.attribute.extend(helper.make_attribute(*entry) for entry in attributes.items())
        return name


def _chain(add: Builder, nodes: int) -> list[str]:
    values = [add.input()]
    for _ in range(nodes):
        values.append(add.node("Softmax", values[-1]))
    return values[1:]


def _fan(add: Builder, nodes: int) -> list[str]:
    x = add.input()
    return [add.node("Add", x, add.weight(WIDTH)) for _ in range(nodes)]


def chain(add: Builder, nodes: int) -> list[str]:
    return _chain(add, nodes)[-1:]


def elementwise_chain(add: Builder, nodes: int) -> list[str]:
    h = x = add.input()
    for _ in range(nodes // 2):
        h = add.node("Tanh", add.node("Add", h, x))
    return [h]


def residual_blocks(add: Builder, nodes: int) -> list[str]:
    h = add.input()
    for _ in range(nodes // 4):
        linear = add.node("Add", add.node("MatMul", h, add.weight(WIDTH, WIDTH)), add.weight(WIDTH))
        h = add.node("Tanh", add.node("Add", linear, h))
    return [h]


def shared_weight(add: Builder, nodes: int) -> list[str]:
    h, weight = add.input(), add.constant(np.eye(WIDTH, dtype=np.float32))
    for _ in range(nodes):
        h = add.node("MatMul", h, weight)
    return [h]


def projections(add: Builder, nodes: int) -> list[str]:
    x = add.input()
    products = [add.node("MatMul", x, add.weight(WIDTH, 32)) for _ in range(nodes)]
    return [add.node("Concat", *products, axis=0)]


def wide_sum(add: Builder, nodes: int) -> list[str]:
    return [add.node("Sum", *_fan(add, nodes))]


def wide_concat(add: Builder, nodes: int) -> list[str]:
    return [add.node("Concat", *_fan(add, nodes), axis=1)]


def nested_concats(add: Builder, nodes: int) -> list[str]:
    whole, *parts = _fan(add, nodes // 2)
    for part in parts:
        whole = add.node("Concat", whole, part, axis=0)
    return [whole]


def many_inputs(add: Builder, nodes: int) -> list[str]:
    inputs = [add.input() for _ in range(nodes // 2)]
    ones = [add.node("Expand", add.weight(1), add.node("Shape", x)) for x in inputs]
    return [add.node("Concat", *ones, axis=0)]


def many_outputs(add: Builder, nodes: int) -> list[str]:
    return _chain(add, nodes)


def live_values(add: Builder, nodes: int) -> list[str]:
    """All are alive at once. Every other one dies first, which leaves the arena full of gaps."""
    *values, h = _chain(add, nodes // 3)
    for value in values[::2] + values[1::2]:
        h = add.node("Softmax", add.node("Add", h, value))
    return [h]


def shape_arithmetic(add: Builder, nodes: int) -> list[str]:
    h, first, rest = add.input(), add.constant([0]), add.constant([-1])
    for _ in range(nodes // 5):
        rows = add.node("Gather", add.node("Shape", h), first)
        h = add.node("Softmax", add.node("Reshape", h, add.node("Concat", rows, rest, axis=0)))
    return [h]


def constant_arithmetic(add: Builder, nodes: int) -> list[str]:
    total = step = add.weight(WIDTH)
    for _ in range(nodes):
        total = add.node("Add", total, step)
    return [add.node("Mul", add.input(), total)]


def segments(add: Builder, nodes: int) -> list[str]:
    h, kept = add.input(), add.constant([True, True])
    for _ in range(nodes // 2):
        h = add.node("Softmax", add.node("Compress", h, kept, axis=0))
    return [h]


def branches(add: Builder, nodes: int) -> list[str]:
    def branch(op_type: str, value: str) -> GraphProto:
        result = helper.make_empty_tensor_value_info("y")
        return helper.make_graph([helper.make_node(op_type, [value], ["y"])], op_type, [], [result])

    h = add.input()
    condition = add.node("Cast", add.node("ReduceMax", h), to=TensorProto.BOOL)
    for _ in range(nodes // 3):
        h = add.node("If", condition, then_branch=branch("Neg", h), else_branch=branch("Abs", h))
    return [h]


GRAPHS: dict[str, Callable[[Builder, int], list[str]]] = {
    graph.__name__.replace("_", "-"): graph
    for graph in (
        chain,
        elementwise_chain,
        residual_blocks,
        shared_weight,
        projections,
        wide_sum,
        wide_concat,
        nested_concats,
        many_inputs,
        many_outputs,
        live_values,
        shape_arithmetic,
        constant_arithmetic,
        segments,
        branches,
    )
}


def build(name: str, nodes: int) -> ModelProto:
    model = ModelProto(ir_version=10, opset_import=[helper.make_opsetid("", 21)])
    model.graph.name = name
    for output in GRAPHS[name](Builder(model.graph), nodes):
        model.graph.output.add(name=output)
    return model
