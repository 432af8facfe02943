"""What names mean in subgraphs, and in a model's own functions."""

import re

import numpy as np
import pytest
from models import OPSET, Weight, assert_same, feed_of, floats, load, make_model, node
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from redshank import InferenceSession
from redshank.capi.onnxruntime_pybind11_state import InvalidGraph

X, W = floats(2, 3), floats(3)
INPUTS = {"x": X, "w": Weight(W), "yes": np.array(True), "no": np.array(False)}


def body(nodes, outputs, inputs="", **weights):
    def declare(names):
        return [helper.make_empty_tensor_value_info(name) for name in names.split()]

    initializers = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    return helper.make_graph(nodes, "body", declare(inputs), declare(outputs), initializers)


def choice(condition, output, then, otherwise):
    return node("If", condition, output, then_branch=then, else_branch=otherwise)


def function(name, inputs, outputs, nodes, *, opset=OPSET, domain="local", overload="", **defaults):
    return helper.make_function(
        domain,
        name,
        inputs.split(),
        outputs.split(),
        nodes,
        [helper.make_opsetid("", opset)],
        attribute_protos=[helper.make_attribute(*entry) for entry in defaults.items()],
        overload=overload,
    )


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(operator, kind=AttributeProto.FLOAT, **targets):
    for name, target in targets.items():
        operator.attribute.append(AttributeProto(name=name, ref_attr_name=target, type=kind))
    return operator


def model_of(nodes, functions=(), outputs="y"):
    model = make_model(nodes, INPUTS, outputs=outputs.split())
    model.functions.extend(functions)
    return model


def assert_gives(model, *expected):
    for optimize in (True, False):
        assert_same(load(model, optimize=optimize).run(None, feed_of(INPUTS)), expected)


def nest(depth):
    inner = body([], "x")
    for _ in range(depth - 1):
        inner = body([choice("yes", "y", inner, body([], "w"))], "y")
    return choice("yes", "y", inner, body([], "w"))


def test_branches_capture_different_values_that_are_defined_later():
    then, otherwise = body([node("Add", "a w", "r")], "r"), body([node("Sub", "c b", "r")], "r")
    nodes = [
        choice("yes", "y", then, otherwise),
        choice("no", "z", then, otherwise),
        node("Abs", "x", "a"),
        node("Neg", "x", "b"),
        node("Constant", "", "c", value_float=2.0),
    ]

    assert_gives(model_of(nodes, outputs="y z"), abs(X) + W, 2 + X)


def test_captures_pass_through_every_level():
    assert_gives(model_of([nest(20)]), X)


def test_inner_names_shadow_outer_ones():
    inner = choice("yes", "r", body([node("Add", "x w", "r")], "r"), body([], "x"))
    loop = body([inner], "go r", "i go x", w=np.float32([1, 2, 3]))
    nodes = [
        node("Constant", "", "n", value_int=1),
        node("Neg", "x", "start"),
        node("Loop", "n _ start", "y", body=loop),
    ]

    assert_gives(model_of(nodes), np.float32([1, 2, 3]) - X)


def test_captures_follow_the_last_operand_that_is_present():
    loop = body([], "go x", "i go")
    nodes = [node("Constant", "", "n", value_int=2), node("Loop", "n _", "y", body=loop)]

    assert_gives(model_of(nodes), np.stack([X, X]))


def test_an_input_of_a_body_that_has_an_initializer_is_a_constant():
    then = body([node("Add", "x k", "r")], "r", "k", k=W)

    assert_gives(model_of([choice("yes", "y", then, body([], "x"))]), X + W)


def test_the_weights_of_bodies_and_functions_outlast_the_file(tmp_path):
    large = floats(5000)
    constant = node("Constant", "", "b", value=numpy_helper.from_array(-large))
    branches = body([], "k", k=large), body([call("F", "", "r")], "r")
    nodes = [choice("yes", "y", *branches), choice("no", "z", *branches)]
    model = model_of(nodes, [function("F", "", "b", [constant])], "y z")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    session = InferenceSession(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(b"")

    assert_same(session.run(None, feed_of(INPUTS)), [large, -large])


def test_an_attribute_may_be_a_type():
    empty = node("Optional", "", "y", type=helper.make_tensor_type_proto(TensorProto.INT8, None))
    session = load(model_of([empty]))

    assert session.get_outputs()[0].type == "optional(tensor(int8))"
    assert session.run(None, feed_of(INPUTS)) == [None]


def test_calls_nest_and_keep_their_own_names():
    functions = [
        function("Twice", "x", "y", [call("Step", "t", "y"), call("Step", "x", "t")]),
        function("Step", "y", "x", [node("Add", "y y", "w"), node("Neg", "w", "x")]),
    ]
    nodes = [node("Add", "t w", "y"), call("Twice", "x", "t")]

    assert_gives(model_of(nodes, functions), 4 * X + W)


def test_overloads_are_told_apart():
    functions = [
        function("F", "a", "b", [node("Neg", "a", "b")]),
        function("F", "a", "b", [node("Abs", "a", "b")], overload="abs"),
    ]
    nodes = [call("F", "x", "y"), call("F", "x", "z", overload="abs")]

    assert_gives(model_of(nodes, functions, "y z"), -X, abs(X))


@pytest.mark.parametrize(
    ("given", "outer", "inner", "alpha"),
    [
        ({"a": 0.5}, {"a": 2.0}, {"b": 4.0}, 0.5),
        ({}, {"a": 2.0}, {"b": 4.0}, 2),
        ({}, {}, {"b": 4.0}, 4),
        ({}, {}, {}, 0.01),
    ],
)
def test_a_reference_finds_the_nearest_value_or_default(given, outer, inner, alpha):
    leaky = body([referring(node("LeakyRelu", "x", "r"), alpha="b")], "r")
    functions = [
        function("Outer", "c x", "y", [referring(call("Inner", "c x", "y"), b="a")], **outer),
        function("Inner", "c x", "y", [choice("c", "y", leaky, body([], "x"))], **inner),
    ]
    model = model_of([call("Outer", "yes x", "y", **given)], functions)

    assert_gives(model, np.where(X < 0, X * np.float32(alpha), X))


def test_a_constant_may_be_an_argument():
    constant = referring(node("Constant", "", "y"), AttributeProto.TENSOR, value="v")
    nodes = [call("F", "", "y", v=numpy_helper.from_array(W))]

    assert_gives(model_of(nodes, [function("F", "", "y", [constant])]), W)


def test_a_graph_that_is_an_argument_reads_the_names_of_its_caller():
    choose = node("If", "c", "y", else_branch=body([], "x"))
    choose = referring(choose, AttributeProto.GRAPH, then_branch="g")
    given = body([node("Add", "x w", "r")], "r")
    nodes = [
        node("Neg", "x", "n"),
        call("F", "yes n", "y", g=given),
        call("F", "no n", "z", g=given),
    ]

    assert_gives(model_of(nodes, [function("F", "c x", "y", [choose])], "y z"), X + W, -X)


def test_a_function_has_its_own_opsets():
    old = function("F", "a", "b", [node("Unsqueeze", "a", "b", axes=[0])], opset=11)

    assert_gives(model_of([call("F", "x", "y")], [old]), X[None])


def test_a_node_is_no_repeat_of_one_of_another_opset():
    """Before opset 11, a negative index does not count from the end."""
    old = function("F", "i d v", "r", [node("OneHot", "i d v", "r")], opset=10)
    nodes = [
        node("Constant", "", "depth", value_int=2),
        node("Constant", "", "values", value_floats=[0.0, 1.0]),
        node("Cast", "yes", "one", to=TensorProto.INT64),
        node("Neg", "one", "last"),
        node("OneHot", "last depth values", "y"),
        call("F", "last depth values", "z"),
    ]

    assert_gives(model_of(nodes, [old], "y z"), np.float32([0, 1]), np.float32([0, 0]))


def test_a_call_may_leave_out_inputs_and_outputs():
    clip = body([node("Clip", "a low high", "r")], "r")
    nodes = [choice("c", "b", clip, body([], "a")), node("Neg", "a", "n")]
    calls = [
        node("Constant", "", "zero", value_float=0.0),
        call("F", "yes x _ zero", "_ y"),
        call("F", "yes x zero", "_ z same"),
    ]
    model = model_of(calls, [function("F", "c a low high", "n b a", nodes)], "y z same")

    assert_gives(model, np.minimum(X, 0), np.maximum(X, 0), X)


def test_a_function_does_not_replace_an_operator():
    functions = [
        function(name, "a", "b", [node("Abs", "a", "b")], domain="") for name in ("Neg", "Novel")
    ]
    nodes = [node("Neg", "x", "y"), node("Novel", "x", "z")]

    assert_gives(model_of(nodes, functions, "y z"), -X, abs(X))


def chain(length, calls):
    """Functions that each call the next so many times."""
    return [
        function(f"F{i}", "", "", [call(f"F{i + 1}", "", "")] * calls * (i < length))
        for i in range(length + 1)
    ]


PASS = function("F", "a", "a", [])


@pytest.mark.parametrize(
    ("nodes", "functions", "message"),
    [
        ([choice("yes", "y", body([], "x"), body([], "q"))], [], "defines its output 'q'"),
        ([choice("yes", "y", body([], "x"), body([], "y"))], [], "The graph has a cycle"),
        (
            [choice("yes", "y", body([node("Neg", "x", "r")], "r"), body([], "r"))],
            [],
            "defines its output 'r'",
        ),
        ([call("F", "y", "y")], [PASS], "The graph has a cycle"),
        ([call("F", "x", "y")], [PASS, PASS], "defines the function 'F' twice"),
        ([call("F", "x x", "y")], [PASS], "has 2 inputs and 1 outputs, but its function has only"),
        ([call("F", "", "y")], [PASS], "needs the output 'a', which its function does not define"),
        ([call("F", "", "y")], [function("F", "", "b", [node("Neg", "x", "b")])], "reads 'x'"),
        ([referring(node("LeakyRelu", "x", "y"), alpha="a")], [], "'a' outside a function"),
        (
            [call("F", "x", "y")],
            [function(f, "a", "b", [call(g, "a", "b")]) for f, g in ("FG", "GF")],
            "The function 'F' calls itself",
        ),
        ([call("F0", "", "")], chain(100, 1), "nests subgraphs and functions more than 64 deep"),
        ([call("F0", "", "")], chain(40, 2), "functions expand to more than 500000 nodes"),
    ],
)
def test_invalid_scopes_are_refused(nodes, functions, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        load(model_of(nodes, functions))
