"""Sequences and optionals."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    assert_same,
    check,
    check_error,
    floats,
    node,
    run,
    sample,
)
from tests.python.steps import spell

A, B, C = floats(2), floats(1, 3), floats()
ABC = {"a": A, "b": B, "c": C}
FLOAT_TENSOR = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


@pytest.mark.parametrize(
    ("text", "position", "expected"),
    [
        ("SequenceInsert s c y", None, [A, B, C]),
        ("SequenceInsert s c p y", 0, [C, A, B]),
        ("SequenceInsert s c p y", -1, [A, C, B]),
        ("SequenceInsert s c p y", 2, [A, B, C]),
        ("SequenceErase s y", None, [A]),
        ("SequenceErase s p y", -2, [B]),
        ("Identity s y", None, [A, B]),
    ],
)
def test_a_sequence_is_edited_by_position(text, position, expected):
    inputs = ABC if position is None else ABC | {"p": np.int32(position)}
    for optimize in (False, True):
        (actual,) = run(spell(f"SequenceConstruct a b s; {text}"), inputs, optimize=optimize)
        assert_same(actual, expected)


def test_editing_a_sequence_leaves_the_original():
    nodes = spell(
        "SequenceConstruct a b s; SequenceErase s t; SequenceLength s m; SequenceLength t n"
    )
    check(nodes, ABC, outputs=["m", "n"], expected=[np.int64(2), np.int64(1)])


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    ("split", "lengths"), [(np.array(2), [2, 2, 1]), (np.array([0, 4, 1]), [0, 4, 1])]
)
def test_split_to_sequence_takes_one_length_or_all(dtype, split, lengths):
    x = sample(dtype, 2, 5)
    (parts,) = run([node("SplitToSequence", "x split", "y", axis=-1)], {"x": x, "split": split})
    assert_same(parts, np.split(x, np.cumsum(lengths)[:-1], axis=1))


@pytest.mark.parametrize("x", [floats(2, 3, 4), floats(2, 3, 0), np.array([[["a", "bc"]]], object)])
@pytest.mark.parametrize("axis", [0, 1, -2])
@pytest.mark.parametrize("keep", [0, 1])
def test_concat_from_sequence_undoes_a_split(x, axis, keep):
    nodes = [
        node("SplitToSequence", "x", "s", axis=axis, keepdims=keep),
        node("ConcatFromSequence", "s", "y", axis=axis, new_axis=1 - keep),
    ]
    check(nodes, {"x": x}, expected=x)


def test_a_sequence_holds_float16_that_was_computed_in_float32():
    x = sample(np.float16, 4)
    (items,) = run(spell("Relu x r; SequenceConstruct r x y"), {"x": x})
    assert_same(items, [np.maximum(x, 0), x])


def test_the_items_of_an_output_share_no_memory():
    nodes = spell("Neg a n; SequenceConstruct a n n s")
    n, (first, second, third) = run(nodes, {"a": A}, outputs=["n", "s"])
    arrays = [A, n, first, second, third]
    assert not any(np.shares_memory(x, y) for i, x in enumerate(arrays) for y in arrays[:i])


def test_an_optional_holds_a_value_or_nothing():
    nodes = [
        node("Optional", "", "none", type=FLOAT_TENSOR),
        *spell("Optional a some; OptionalGetElement some got; Neg got y"),
        *spell("OptionalHasElement none no; OptionalHasElement some yes"),
    ]
    none, *rest = run(nodes, {"a": A}, outputs=["none", "some", "y", "no", "yes"])
    assert none is None
    assert_same(rest, [A, -A, np.array(False), np.array(True)])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (spell("SequenceAt s p y"), "has the position 2 in a sequence of 2 items"),
        (spell("SequenceErase s p y"), "has the position 2 in a sequence of 2 items"),
        (spell("SequenceInsert s p y"), "cannot insert a tensor of int64"),
        (spell("SequenceLength a y"), r"needs a sequence as input 0, but 'a' is tensor\(float\)"),
        (spell("Neg s y"), r"needs a tensor as input 0, but 's' is seq\(tensor\(float\)\)"),
        (spell("Shape s y"), "needs a tensor as input 0"),
        (spell("Optional a o; Neg o y"), "needs a tensor as input 0"),
        (spell("Sub p p zero; SplitToSequence a zero y"), r"cannot split 2 positions"),
        ([node("ConcatFromSequence", "s", "y", axis=0)], r"shapes \(2\) and \(1,3\)"),
        ([node("SequenceEmpty", "", "e"), *spell("SequenceErase e y")], "sequence of 0 items"),
        (
            [node("SequenceEmpty", "", "e"), node("ConcatFromSequence", "e", "y", axis=0)],
            "cannot join an empty sequence",
        ),
        (
            [node("Optional", "", "o", type=FLOAT_TENSOR), *spell("OptionalGetElement o y")],
            "an optional that holds nothing",
        ),
    ],
)
def test_a_mistake_is_named(nodes, message):
    check_error([*spell("SequenceConstruct a b s"), *nodes], ABC | {"p": np.array(2)}, message)
