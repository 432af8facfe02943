import numpy as np
import pytest

import redshank
from tests.python.legacy.checking import check, converted_operators, input_shapes, refusal
from tests.python.legacy.tensorflow_cases import (
    CASES,
    FILTER,
    ONES,
    Case,
    X,
    convolve,
    node,
    shape_proto,
)
from tests.python.legacy.wire import message


@pytest.mark.parametrize("free", [False, True], ids=["fixed", "free"])
@pytest.mark.parametrize("name", CASES)
def test_operation(name, free, tmp_path):
    case = CASES[name]
    check(case.write(tmp_path, free=free), case.feed, case.expected)


def test_only_the_ends_of_a_network_are_transposed(tmp_path):
    assert converted_operators(CASES["image_network"].write(tmp_path))["Transpose"] == 2


def test_a_pooled_image_gets_its_axes_back_without_a_transposition(tmp_path):
    nodes = node("Conv2D", "a", "x", FILTER, strides=ONES, padding="VALID")
    nodes += node("Mean", "m", "a", [1, 2]) + node("Shape", "s", "m")
    nodes += node("StridedSlice", "n", "s", [0], [1], [1], shrink_axis_mask=1)
    nodes += (
        node("Pack", "p", "n", 1, 1, 4)
        + node("Reshape", "r", "m", "p")
        + node("Mul", "y", "a", "r")
    )
    path, a = Case(nodes, X).write(tmp_path, free=True), convolve(X)
    check(path, {"x": X}, {"y": a * a.mean((1, 2), keepdims=True)})
    assert converted_operators(path)["Transpose"] == 2


def test_channels_last_costs_no_step(tmp_path):
    session = redshank.InferenceSession(CASES["image_network"].write(tmp_path))
    steps = {step.op_type for step in session._profile({"x": X}, 1).steps}
    assert "Conv" in steps
    assert not steps & {"Transpose", "Copy"}


def test_space_to_batch_becomes_a_dilation(tmp_path):
    path = CASES["dilation_by_space_to_batch"].write(tmp_path)
    assert converted_operators(path) == {"Transpose": 2, "Conv": 1}


def test_tensors_keep_their_names_without_a_zero(tmp_path):
    path = CASES["split"].write(tmp_path, free=True)
    assert input_shapes(path) == {"x": ["batch", "height", "width", 4]}
    check(path, {"x": X}, {"y": X[..., :2]}, outputs=["y:0"])
    check(path, {"x": X}, {"y:1": X[..., 2:]}, outputs=["y:1"])
    assert "needs output 2 of Split 'y'" in refusal(path, outputs=["y:2"])


def test_a_graph_is_known_by_its_contents(tmp_path):
    case = CASES["dense"]
    session = redshank.InferenceSession(case.write(tmp_path).read_bytes())
    np.testing.assert_allclose(session.run(None, case.feed)[0], case.result, rtol=1e-5)


def test_an_input_of_unknown_rank_takes_that_of_its_first_use(tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(
        node("Placeholder", "x", dtype=np.float32, shape=message({7: message({3: 1})}))
        + node("Conv2D", "y", "x", FILTER, strides=ONES, padding="VALID")
    )
    check(path, {"x": X}, {"y": convolve(X)})


@pytest.mark.parametrize(
    ("listed", "elements"), [([], [0, 0, 0, 0]), ([2.0], [2, 2, 2, 2]), ([1.0, 3.0], [1, 3, 3, 3])]
)
def test_the_last_listed_element_stands_for_the_rest(listed, elements, tmp_path):
    value = message({8: message({1: 1, 2: shape_proto([4]), 5: listed})})
    nodes = node("Const", "c", value=value) + node("Add", "y", "x", "c")
    check(Case(nodes, X).write(tmp_path), {"x": X}, {"y": X + elements})


def test_nodes_may_come_in_any_order_and_wait_for_others(tmp_path):
    nodes = node("Neg", "y", "a", "^wait") + node("Abs", "a", "x") + node("NoOp", "wait")
    check(Case(nodes, X).write(tmp_path), {"x": X}, {"y": -abs(X)})


def test_all_that_is_unsupported_makes_one_message(tmp_path):
    nodes = node("Abs", "a", "x") + node("Enter", "e", "a") + node("Merge", "m", "e")
    nodes += node("VariableV2", "v") + node("Zeta", "y", "m", "v")
    path = Case(nodes, X).write(tmp_path)
    assert refusal(path).splitlines()[1:] == [
        "  - Enter ('e'), which is control flow.",
        "  - Merge ('m'), which is control flow.",
        "  - VariableV2 ('v'), which shows that the graph is not frozen.",
        "  - Zeta ('y')",
    ]
    check(path, {"x": X}, {"a": abs(X)}, outputs=["a"])


@pytest.mark.parametrize(
    ("nodes", "fault"),
    [
        (node("Abs", "y", "z"), "The node 'y' reads 'z', which is not in the graph."),
        (node("Abs", "x", "x"), "Two nodes are called 'x'."),
        (node("Abs", "y", "a") + node("Abs", "a", "b") + node("Abs", "b", "a"), "is in a cycle"),
        (node("Add", "y", "x", FILTER), "Add 'y' cannot broadcast"),
        (node("Conv2D", "y", "x"), "Conv2D 'y' has 1 inputs, but needs at least 2."),
        (CASES["dense"].nodes[:-5], "is truncated"),
    ],
    ids=["dangling", "twice", "cycle", "shapes", "inputs", "truncated"],
)
def test_a_mistake_is_named(nodes, fault, tmp_path):
    assert fault in refusal(Case(nodes, X).write(tmp_path))


def test_a_saved_model_is_told_from_a_frozen_graph(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(message({1: 1, 2: message({2: node("NoOp", "a")})}))
    assert "is a TensorFlow SavedModel" in refusal(tmp_path / "saved_model.pb")
