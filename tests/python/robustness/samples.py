"""Small valid models with their inputs, which between them hold every operator."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.python.conformance.onnx_cases import node_cases, simple_cases
from tests.python.differential.test_random_graphs import random_graph
from tests.python.differential.test_random_regions import Network
from tests.python.models import feed_of, make_model, node, one_node
from tests.python.robustness import other_operators

MOST_BYTES = 20_000
RANDOM_GRAPHS = 150


@dataclass
class Sample:
    """`feed` is as a session takes it, but a sparse tensor is (shape, values, positions)."""

    name: str
    model: onnx.ModelProto
    feed: dict

    def copy(self):
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return Sample(self.name, model, dict(self.feed))

    def tensor_inputs(self):
        """The declarations of those inputs that are fed a plain tensor."""
        inputs = self.model.graph.input
        return [x for x in inputs if x.name in self.feed and x.type.HasField("tensor_type")]


def with_fixed_shapes(sample):
    return sample.copy()


def with_open_shapes(sample):
    sample = sample.copy()
    for declared in sample.tensor_inputs():
        for axis in declared.type.tensor_type.shape.dim:
            axis.Clear()
    return sample


def with_open_ranks(sample):
    sample = sample.copy()
    for declared in sample.tensor_inputs():
        declared.type.tensor_type.ClearField("shape")
    return sample


def with_weights(sample, kept=1):
    """All but the first inputs become constants, which operators pack and passes look into."""
    sample = with_open_shapes(sample)
    graph = sample.model.graph
    for declared in sample.tensor_inputs()[kept:]:
        value = sample.feed.pop(declared.name)
        graph.initializer.append(numpy_helper.from_array(value, declared.name))
        graph.input.remove(declared)
    return sample


def folded(sample):
    return with_weights(sample, kept=0)


# Each takes an operator down other paths.
FORMS = [with_fixed_shapes, with_open_shapes, with_open_ranks, with_weights, folded]


def _of_onnx():
    for case in [*node_cases(), *simple_cases()]:
        graph = case.model.graph
        weights = {tensor.name for tensor in graph.initializer}
        names = [x.name for x in graph.input if x.name not in weights]
        if not any("training" in each.domain for each in graph.node):
            yield Sample(case.name, case.model, dict(zip(names, case.data_sets[0][0], strict=True)))


def _of_others():
    for nodes, inputs in other_operators.of_tensors():
        yield Sample(nodes[-1].op_type, make_model(nodes, inputs), feed_of(inputs))
    for nodes, declared, value in other_operators.of_containers():
        model = make_model(nodes, {})
        model.graph.input.append(helper.make_value_info("x", declared))
        yield Sample(nodes[-1].op_type, model, {"x": value})


def _of_the_format():
    """What only the reader sees: functions and sparse initializers."""
    nodes, inputs = one_node("Outer", other_operators.floats(2, 3), domain="local", axis=1)
    model = make_model([*nodes, node("Add", "y0 w", "z")], inputs)
    model.opset_import.append(helper.make_opsetid("local", 1))
    for name, inner in [
        ("Outer", node("Inner", "a", "b", domain="local")),
        ("Inner", node("Softmax", "a", "b")),
    ]:
        inner.attribute.append(helper.make_attribute_ref("axis", onnx.AttributeProto.INT))
        inner.attribute[0].ref_attr_name = "axis"
        arguments = "local", name, ["a"], ["b"], [inner], model.opset_import, ["axis"]
        model.functions.append(helper.make_function(*arguments))

    values = numpy_helper.from_array(np.float32([1, 2]), "w")
    positions = numpy_helper.from_array(np.int64([[0, 1], [1, 2]]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, positions, [2, 3]))
    yield Sample("functions", model, inputs)


def _of_patterns():
    """Graphs that the passes rewrite, and so the only way to the operators that they make."""
    for seed in range(RANDOM_GRAPHS):
        graph, outputs = random_graph(seed)
        model = make_model(graph.nodes, graph.inputs, outputs=outputs)
        yield Sample(f"random graph {seed}", model, feed_of(graph.inputs))

        region = Network(seed)
        model = make_model(region.nodes, region.inputs)
        yield Sample(f"quantised region {seed}", model, feed_of(region.inputs))


def _size_of(sample):
    return sample.model.ByteSize() + sum(getattr(x, "nbytes", 0) for x in sample.feed.values())


def _subject_of(sample):
    nodes = sample.model.graph.node
    return (nodes[0].domain, nodes[0].op_type) if len(nodes) == 1 else ("", sample.name[:9])


def samples_by_subject():
    """Lists of samples, each of one operator or of one kind of graph. Large ones are left out."""
    subjects = {}
    for sample in [*_of_onnx(), *_of_others(), *_of_the_format(), *_of_patterns()]:
        subjects.setdefault(_subject_of(sample), []).append(sample)
    return [
        [sample for sample in listed if _size_of(sample) <= MOST_BYTES]
        or [min(listed, key=_size_of)]
        for _, listed in sorted(subjects.items())
    ]
