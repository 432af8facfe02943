"""Arithmetic on shapes is worked out at compile time, and only where the result is proved."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from tests.python.models import (
    Weight,
    assert_same,
    floats,
    ints,
    load,
    make_model,
    node,
    reference,
)

# Each case computes "y" from "s", the shape (a, b, c) of the input.
CONSTANTS = {str(n): ints(n) for n in (-3, -1, 0, 1, 2, 3, 2**62, 2**63 - 1)} | {
    "first": Weight(np.array(0)),
    "ends": ints(-1, 0),
    "sizes": ints(1, 2),
}
ONE = numpy_helper.from_array(np.int64([1]))

PROVED = {
    "polynomial": [node("Mul", "s s", "p"), node("Sub", "p 3", "q"), node("Neg", "q", "y")],
    "division": [node("Add", "s 1", "p"), node("Div", "p 2", "y")],
    "exact division": [node("Mul", "s -3", "p"), node("Div", "p 3", "y")],
    "modulo": [node("Sub", "s 3", "p"), node("Mod", "p -3", "y")],
    "remainder": [node("Mod", "s 3", "y", fmod=1)],
    "bounds": [node("Min", f"s 3 {2**63 - 1}", "p"), node("Max", "p 1", "y")],
    "magnitude": [node("Sub", "s 3", "p"), node("Abs", "p", "y")],
    "gather": [node("Gather", "s ends", "p"), node("Concat", "p -1 s", "y", axis=0)],
    "scalar": [node("Gather", "s first", "p"), node("Unsqueeze", "p 0", "y")],
    "slice": [node("Slice", "s -1 0 0 -1", "y")],
    "split": [node("Split", "s sizes", "p q"), node("Mul", "p q", "y")],
    "outer sum": [node("Unsqueeze", "s 1", "p"), node("Add", "p s", "y")],
    "cast": [node("Cast", "s", "y", to=TensorProto.INT64)],
    "comparison": [
        node("Add", "s 1", "p"),
        node("Greater", "p s", "q"),
        node("Where", "q p s", "y"),
    ],
    "expand": [
        node("Concat", "-1 s", "asked", axis=0),
        node("Shape", "asked", "rank"),
        node("ConstantOfShape", "rank", "ones", value=ONE),
        node("Mul", "ones -1", "open"),
        node("Equal", "asked open", "is_open"),
        node("Where", "is_open ones asked", "y"),
    ],
    "range": [
        node("Gather", "s first", "n"),
        node("Squeeze", "2", "two"),
        node("Range", "first n two", "r"),
        node("Shape", "r", "y"),
    ],
}

UNPROVED = {
    "negative division": [node("Sub", "s 3", "p"), node("Div", "p 2", "y")],
    "negative remainder": [node("Sub", "s 3", "p"), node("Mod", "p 2", "y", fmod=1)],
    "overflow": [node("Mul", f"s {2**62}", "y")],
    "overflow of a number": [node("Concat", "s 3", "p", axis=0), node("Mul", f"p {2**62}", "y")],
    "equal to one": [node("Equal", "s 1", "p"), node("Where", "p -1 s", "y")],
    "equal to minus one": [
        node("Sub", "s 1", "p"),
        node("Equal", "p -1", "q"),
        node("Where", "q 3 s", "y"),
    ],
    "truth": [
        node("Cast", "s", "p", to=TensorProto.BOOL),
        node("Cast", "p", "y", to=TensorProto.INT64),
    ],
    "narrowing": [
        node("Cast", "s", "p", to=TensorProto.INT8),
        node("Cast", "p", "y", to=TensorProto.INT64),
    ],
    "slice from the end": [
        node("Slice", "s 0 1", "n"),
        node("Neg", "n", "p"),
        node("Slice", "x p 3 1", "q"),
        node("Shape", "q", "y"),
    ],
}


def session_of(nodes):
    nodes = [node("Shape", "x", "s"), *nodes]
    session = load(make_model(nodes, CONSTANTS | {"x": floats(1, 1, 1)}, dynamic=True))
    return session, nodes


@pytest.mark.parametrize("name", PROVED | UNPROVED)
def test_shape_arithmetic_is_right_for_every_shape(name):
    session, nodes = session_of((PROVED | UNPROVED)[name])
    for shape in [(2, 3, 5), (0, 1, 300), (1, 4, 0), (7, 7, 2)]:
        feed = {"x": floats(*shape)}
        assert_same(session.run(None, feed), reference(nodes, CONSTANTS | feed))


@pytest.mark.parametrize("name", PROVED)
def test_proved_arithmetic_leaves_no_step_of_its_own(name):
    session, _ = session_of(PROVED[name])
    steps = session._profile({"x": floats(2, 3, 5)}, 1).steps
    assert {step.op_type for step in steps} <= {"Dims", "Shape"}
