"""The onnx package's cases of one node, through `redshank.compute` and with no model."""

import numpy as np
import pytest
from known_failures import KNOWN_FAILURES
from onnx import AttributeProto, helper, numpy_helper
from onnx_cases import assert_matches, is_inference, node_cases

from redshank.compute import configure

ONLY_IN_FILES = AttributeProto.GRAPH, AttributeProto.TYPE_PROTO


def can_be_called(case):
    nodes = case.model.graph.node
    given = [value for inputs, _ in case.data_sets for value in inputs]
    return (
        len(nodes) == 1
        and is_inference(case)
        and case.name not in KNOWN_FAILURES
        and nodes[0].op_type != "Constant"
        and not any(attribute.type in ONLY_IN_FILES for attribute in nodes[0].attribute)
        and not any(value is None or (isinstance(value, list) and not value) for value in given)
    )


def value_of(attribute):
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRINGS:
        return [item.decode() for item in value]
    if attribute.type == AttributeProto.TENSOR:
        return numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def check(case, *, with_constants):
    graph = case.model.graph
    (node,) = graph.node
    (opset,) = (entry.version for entry in case.model.opset_import if entry.domain == node.domain)
    ((fed, outputs), *_) = case.data_sets
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    known |= dict(zip((info.name for info in graph.input), fed, strict=False))

    inputs = dict(enumerate(known.get(name) for name in node.input))
    constants = {
        position: value
        for position, value in inputs.items()
        if with_constants and position > 0 and isinstance(value, np.ndarray)
    }
    function = configure(
        node.op_type,
        constants=constants,
        outputs=len(node.output),
        domain=node.domain,
        opset=opset,
        attributes={attribute.name: value_of(attribute) for attribute in node.attribute},
    )
    result = function(*(value for position, value in inputs.items() if position not in constants))

    results = dict(zip(node.output, result if len(node.output) > 1 else [result], strict=True))
    assert_matches([results[info.name] for info in graph.output], outputs, case)


@pytest.fixture(scope="module")
def cases():
    return list(filter(can_be_called, node_cases()))


@pytest.mark.parametrize("with_constants", [False, True])
def test_every_case_of_one_node_passes(cases, with_constants):
    failures = []
    for case in cases:
        try:
            check(case, with_constants=with_constants)
        except Exception as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")

    operators = {case.model.graph.node[0].op_type for case in cases}
    print(f"{len(cases)} cases of {len(operators)} operators.")
    assert not failures, "\n".join(failures)
    assert len(cases) > 1000
