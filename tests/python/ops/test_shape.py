import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    check,
    check_operator,
    check_operator_error,
    floats,
    ints,
    node,
    sample,
)


@pytest.mark.parametrize(
    ("start", "end"), [(0, 9), (1, 2), (-1, 9), (0, -1), (-9, 1), (2, 1), (-(2**63), 2**63 - 1)]
)
def test_shape_selects_axes(start, end):
    expected = np.int64([2, 0, 4][start:end])
    check_operator("Shape", floats(2, 0, 4), start=start, end=end, expected=expected)


@pytest.mark.parametrize("op_type", ["Shape", "Size", "Identity", "Transpose"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3, 4)])
def test_operators_without_arguments_serve_any_shape(op_type, shape):
    check_operator(op_type, floats(*shape))


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize(
    ("shape", "asked", "allowzero"),
    [
        ((2, 3, 4), [24], 0),
        ((2, 3, 4), [4, -1, 2], 0),
        ((2, 3, 4), [0, 0, 2, 1, -1], 0),
        ((1, 1), [], 0),
        ((), [1, -1], 0),
        ((0, 3), [-1, 6], 0),
        ((0, 3), [3, 0], 1),
    ],
)
def test_reshape(shape, asked, allowzero, fed):
    target = np.array(asked, np.int64) if fed else ints(*asked)
    check_operator("Reshape", floats(*shape), target, allowzero=allowzero)


@pytest.mark.parametrize("axis", [0, 1, 3, -1, -3])
def test_flatten(axis):
    check_operator("Flatten", floats(2, 3, 4), axis=axis)


@pytest.mark.parametrize(
    ("op_type", "function", "axes"),
    [
        ("Squeeze", np.squeeze, (0,)),
        ("Squeeze", np.squeeze, (-2, 0)),
        ("Unsqueeze", np.expand_dims, (4,)),
        ("Unsqueeze", np.expand_dims, (-1, 0, 3)),
    ],
)
def test_axes_are_an_attribute_or_an_input(op_type, function, axes):
    x = floats(1, 3, 1, 2)
    expected = function(x, axes)
    check_operator(op_type, x, axes=axes, opset=11, expected=expected)
    check_operator(op_type, x, ints(*axes), expected=expected)
    check_operator(op_type, x, np.int64(axes), expected=expected)


def test_squeeze_without_axes_removes_every_axis_of_one():
    check([node("Squeeze", "x", "s"), node("Neg", "s", "y")], {"x": floats(1, 3, 1, 2)})


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("perm", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 0, 1), (2, 1, 0)])
def test_transpose(perm, dtype):
    check_operator("Transpose", sample(dtype, 9, 67, 70), perm=perm)


@pytest.mark.parametrize(
    ("shape", "asked"),
    [((), [2]), ((3, 1), [2, 1, 4]), ((2, 3), [1]), ((2, 1), [1, 0]), ((2,), [])],
)
def test_expand_broadcasts_both_ways(shape, asked):
    check_operator("Expand", floats(*shape), np.array(asked, np.int64))


def test_a_broadcast_view_can_be_reshaped():
    nodes = [node("Expand", "x wide", "e"), node("Reshape", "e flat", "r"), node("Neg", "r", "y")]
    check(nodes, {"x": floats(2, 1, 3), "wide": ints(2, 4, 3), "flat": ints(8, 3)})


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        ("cannot give", "Reshape", [ints(5)], {}),
        ("cannot give", "Reshape", [ints(4, -1)], {}),
        ("cannot give", "Reshape", [ints(-1, -1)], {}),
        ("cannot give", "Reshape", [ints(-2, -3)], {}),
        ("cannot give", "Reshape", [ints(1, 6, 0)], {}),
        ("beyond 64 bits", "Reshape", [ints(2**62, 4, -1)], {}),
        ("axis 3", "Flatten", [], {"axis": 3}),
        ("cannot remove axis 0", "Squeeze", [ints(0)], {}),
        ("twice", "Unsqueeze", [ints(0, -4)], {}),
        ("twice", "Transpose", [], {"perm": [0, 0]}),
        ("rank 3", "Transpose", [], {"perm": [0, 1, 2]}),
        ("cannot broadcast", "Expand", [ints(2)], {}),
        (r"shape \(-1,", "Expand", [ints(-1, 1, 1)], {}),
    ],
)
def test_bad_shapes_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, floats(2, 3), *inputs, **attributes)
