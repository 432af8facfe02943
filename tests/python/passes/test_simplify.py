"""Most of what these rewrites remove is a view, and so no step. They show in what then fuses."""

import numpy as np
import pytest

from tests.python.models import assert_same, check, feed_of, floats, ints, load, make_model, node
from tests.python.steps import CLOSE, check_steps, scalar, steps_of, weights, without_shapes


def between_product_and_relu(middle, constants):
    nodes = [node("MatMul", "x w", "a"), *middle, node("Relu", "b", "y")]
    return nodes, {"x": floats(2, 4, 3), "w": weights(3, 4)} | constants


@pytest.mark.parametrize(
    ("middle", "constants"),
    [
        ([node("Identity", "a", "b")], {}),
        ([node("Cast", "a", "b", to=1)], {}),
        ([node("CastLike", "a x", "b")], {}),
        ([node("Concat", "a", "b", axis=0)], {}),
        ([node("Pad", "a c", "b")], {"c": ints(0, 0, 0, 0, 0, 0)}),
        ([node("Reshape", "a c", "b")], {"c": ints(0, -1, 4)}),
        ([node("Expand", "a c", "b")], {"c": ints(4, 1)}),
        ([node("Transpose", "a", "b", perm=[0, 1, 2])], {}),
        ([node("Transpose", "a", "t"), node("Transpose", "t", "b")], {}),
        (
            [
                node("Transpose", "a", "t", perm=[1, 2, 0]),
                node("Transpose", "t", "b", perm=[2, 0, 1]),
            ],
            {},
        ),
        (
            [node("Reshape", "a c", "t"), node("Reshape", "t d", "b")],
            {"c": ints(-1), "d": ints(2, 4, 4)},
        ),
    ],
)
def test_removes_what_changes_nothing(middle, constants):
    check_steps(*between_product_and_relu(middle, constants), "Linear")


@pytest.mark.parametrize(
    ("middle", "constants", "steps"),
    [
        ([node("Pad", "a c", "b")], {"c": ints(0, 0, 1, 0, 0, 0)}, "Pad"),
        ([node("Expand", "a c", "b")], {"c": ints(1, 1, 1, 1)}, ""),
        ([node("Transpose", "a", "b", perm=[0, 2, 1])], {}, ""),
        ([node("Cast", "a", "t", to=6), node("Cast", "t", "b", to=1)], {}, "Cast Cast"),
        (
            [
                node("Transpose", "a", "t", perm=[1, 2, 0]),
                node("Transpose", "t", "b", perm=[1, 2, 0]),
            ],
            {},
            "",
        ),
        (
            [node("Reshape", "a c", "t"), node("Reshape", "t d", "b")],
            {"c": ints(8, 4), "d": ints(0, 2, 2)},
            "",
        ),
    ],
)
def test_keeps_what_changes_something(middle, constants, steps):
    check_steps(*between_product_and_relu(middle, constants), f"Linear {steps} Relu")


@pytest.mark.parametrize(
    ("op_type", "operands", "one", "steps"),
    [
        ("Mul", "x one", 1, ""),
        ("Mul", "one x", [1], ""),
        ("Div", "x one", 1, ""),
        ("Div", "one x", 1, "Div"),
        ("Mul", "x one", [[1]], "Mul"),
    ],
)
def test_removes_a_factor_of_one_unless_it_raises_the_rank(op_type, operands, one, steps):
    check_steps([node(op_type, operands, "y")], {"x": floats(3), "one": scalar(one)}, steps)


def test_no_pattern_sees_attributes_that_an_unknown_rank_left_unchecked():
    nodes = [
        node("CastLike", "x other", "a"),
        node("Transpose", "a", "b", perm=[1, 0]),
        node("Transpose", "a", "c", perm=[0, 7]),
        node("Add", "b c", "y"),
    ]
    inputs = {"x": floats(2, 2), "other": floats(1)}
    with pytest.raises(Exception, match="axis 7, which is out of range"):
        load(without_shapes(make_model(nodes, inputs), "other")).run(None, feed_of(inputs))


def flattened_layer(target):
    nodes = [
        node("Shape", "x", "leading", end=2),
        node("Concat", "leading last", "target", axis=0),
        node("Reshape", "x rows", "flat"),
        node("Gemm", "flat w b", "product"),
        node("Reshape", f"product {target}", "restored"),
        node("Relu", "restored", "y"),
    ]
    inputs = {"x": floats(2, 3, 5), "w": weights(5, 4), "b": weights(4)}
    return nodes, inputs | {"rows": ints(-1, 5), "last": ints(4), "mixed": ints(2, 2, 6)}


def test_a_product_on_flattened_rows_meets_its_activation():
    model = flattened_layer("target")
    check_steps(*model, "Linear")
    assert [step.op_type for step in steps_of(*model, dynamic=True)] == ["Linear"]


def test_a_reshape_that_mixes_rows_and_columns_stays_after_the_product():
    check_steps(*flattened_layer("mixed"), "Linear Relu")


@pytest.mark.parametrize(("source", "axis", "count"), [("x", 0, 1), ("x", 1, 2), ("z", 0, 2)])
def test_merges_only_exact_repeats(source, axis, count):
    nodes = [node("Softmax", "x", "a", axis=0), node("Softmax", source, "b", axis=axis)]
    inputs = {"x": floats(3, 3), "z": floats(3, 3, seed=1)}
    check_steps(nodes, inputs, "Softmax " * count, outputs=["a", "b"])


@pytest.mark.parametrize(("other", "count"), [(2.0, 1), (3.0, 2), ([2.0], 2)])
def test_small_constants_are_compared_by_value(other, count):
    nodes = [node("Mul", "x c", "a"), node("Mul", "x d", "b")]
    inputs = {"x": floats(), "c": scalar(2), "d": scalar(other)}
    check_steps(nodes, inputs, "Mul " * count, outputs=["a", "b"])


@pytest.mark.parametrize(
    ("parts", "axis", "count"), [("a b c", 0, 2), ("b a c", 0, 3), ("a b c", 1, 3)]
)
def test_a_longer_concat_extends_its_prefix(parts, axis, count):
    nodes = [node("Concat", "a b", "short", axis=0), node("Concat", parts, "long", axis=axis)]
    inputs = {name: floats(2, 2, seed=i) for i, name in enumerate("abc")}
    outputs = ["short", "long"]
    assert len(steps_of(nodes, inputs, outputs=outputs)[-1].input_shapes) == count
    check(nodes, inputs, outputs=outputs)


def test_an_output_that_comes_to_be_an_input_is_a_copy():
    inputs = {"x": floats(3)}
    nodes = [node("Identity", "x", "a"), node("Identity", "a", "b")]
    a, b = load(make_model(nodes, inputs, outputs=["a", "b"])).run(None, inputs)
    assert_same([a, b], [inputs["x"]] * 2, **CLOSE)
    assert not np.shares_memory(a, inputs["x"])
    assert not np.shares_memory(a, b)


def test_a_joined_cache_has_the_batch_of_its_new_part():
    nodes = [
        node("Concat", "past new", "cache", axis=1),
        node("Shape", "cache", "a", end=1),
        node("Shape", "new", "b", end=1),
    ]
    feed = {"past": floats(2, 5), "new": floats(2, 1)}

    steps = steps_of(nodes, feed, outputs=["cache", "a", "b"], dynamic=True)
    assert [step.op_type for step in steps] == ["Concat", "Dims"]
