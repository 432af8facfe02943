import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    Weight,
    check,
    check_operator,
    check_operator_error,
    node,
    one_node,
    reference,
    sample,
)


def codes(dtype, *shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8).view(dtype)


def scales(*shape, seed=0):
    return np.asarray(abs(sample(np.float32, *shape, seed=seed)) / 20 + np.float32(0.01))


def by_row(parameter, a):
    return parameter[:, None] if parameter.ndim == 1 and a.ndim > 1 else parameter


def requantized(real, scale, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(real / float(scale)) + zero, limits.min, limits.max).astype(zero.dtype)


def convolved(x, w, **attributes):
    return reference(*one_node("Conv", x.astype(float), w.astype(float), **attributes))[0]


# The shapes of a, its parameters, b and its parameters.
PRODUCTS = [
    ((5, 5), (), (5, 5), (1,)),
    ((5, 5), (5,), (5, 5), (5,)),
    ((2, 3, 7), (2, 3, 1), (2, 7, 4), (2, 1, 4)),
    ((2, 3, 7), (3,), (7, 4), (4,)),
    ((7,), (1,), (2, 7, 4), (2, 1, 4)),
    ((3, 7), (3,), (7,), ()),
    ((3, 0), (), (0, 4), ()),
]


@pytest.mark.parametrize(("a_shape", "rows", "b_shape", "columns"), PRODUCTS)
def test_matrices_have_parameters_by_row_and_by_column(a_shape, rows, b_shape, columns):
    a, a_zero, a_scale = codes(np.uint8, *a_shape), codes(np.uint8, *rows, seed=1), scales(*rows)
    b, b_zero = codes(np.int8, *b_shape, seed=2), codes(np.int8, *columns, seed=3)
    left, right = a.astype(np.int32) - by_row(a_zero, a), b.astype(np.int32) - b_zero
    check_operator("MatMulInteger", a, b, a_zero, b_zero, expected=left @ right)

    b_scale, output = scales(*columns, seed=1), [np.float32(0.7), np.int8(-3)]
    expected = requantized((left * by_row(a_scale, a)) @ (right * b_scale), *output)
    check_operator(
        "QLinearMatMul", a, a_scale, a_zero, b, b_scale, b_zero, *output, expected=expected
    )


def test_parameters_line_up_when_their_rank_is_unknown_at_load():
    a, b, zero = codes(np.uint8, 4, 4), codes(np.uint8, 4, 4, seed=1), codes(np.uint8, 4, 1)
    nodes = [node("Squeeze", "column", "zero"), node("MatMulInteger", "a b zero", "y")]
    check(nodes, {"a": a, "b": b, "column": zero}, expected=(a.astype(np.int32) - zero) @ b)


def test_large_products_do_not_saturate():
    a, b = np.full((2, 1025), 255, np.uint8), np.tile(np.int8([127, -128]), (1025, 1))
    expected = np.tile(np.int32([127, -128]) * 255 * 1025, (2, 1))
    check_operator("MatMulInteger", a, Weight(b), expected=expected)
    check_operator(
        "ConvInteger", a[..., None], Weight(b.T[..., None]), expected=expected[..., None]
    )


@pytest.mark.parametrize("real", [np.float32, np.float16])
def test_ties_go_to_even_before_the_zero_point_is_added(real):
    a, one, zero = np.uint8([[1], [3], [5]]), real(1), np.uint8(0)
    inputs = [a, one, zero, np.uint8([[1]]), one, zero, real(2), np.uint8(1)]
    check_operator("QLinearMatMul", *inputs, expected=np.uint8([[1], [3], [3]]))


def test_float8_matrices_multiply():
    dtype = ml_dtypes.float8_e4m3fn
    a, b = np.array([[0.5, -1.5], [448, 448]], dtype), np.array([[3], [0.25]], dtype)
    one, zero = np.float32(1), np.array(0, dtype)
    expected = np.array([[1.125], [448]], dtype)
    check_operator("QLinearMatMul", a, one, zero, b, one, zero, one, zero, expected=expected)


@pytest.mark.parametrize("channels", [(), (4,)])
@pytest.mark.parametrize(
    ("x_shape", "w_shape", "attributes"),
    [
        ((2, 3, 6, 4), (4, 3, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((1, 4, 9), (4, 2, 2), {"group": 2, "strides": [2], "dilations": [2], "pads": [0, 2]}),
    ],
)
def test_convolutions_pad_with_the_zero_point(x_shape, w_shape, attributes, channels):
    x, x_zero, x_scale = codes(np.uint8, *x_shape), np.uint8(131), scales()
    w, w_zero, w_scale = codes(np.int8, *w_shape), codes(np.int8, *channels), scales(*channels)
    spatial = [1] * (x.ndim - 2)
    sums = convolved(x - 131.0, w.astype(float) - w_zero.reshape(-1, 1, *spatial), **attributes)
    check_operator(
        "ConvInteger", x, w, x_zero, w_zero, expected=sums.astype(np.int32), **attributes
    )

    bias, output = 100 * sample(np.int32, 4), [np.float32(2), np.uint8(127)]
    real = (sums + bias.reshape(-1, *spatial)) * x_scale * w_scale.reshape(-1, *spatial)
    inputs = [x, x_scale, x_zero, w, w_scale, w_zero, *output, bias]
    check_operator("QLinearConv", *inputs, expected=requantized(real, *output), **attributes)


@pytest.mark.parametrize(
    ("message", "op_type", "shapes"),
    [
        ("one for each along axis 0", "MatMulInteger", [(2, 3), (3, 4), (3,)]),
        ("one for each along axis 0", "MatMulInteger", [(2, 3), (3, 4), (1, 3)]),
        ("one for each along axis 1", "MatMulInteger", [(2, 3), (3, 4), (), (2, 1, 4)]),
        ("single value", "ConvInteger", [(1, 2, 2), (2, 2, 1), (2,)]),
        ("one for each along axis 0", "ConvInteger", [(1, 3, 3), (2, 3, 3), (), (3,)]),
    ],
)
def test_zero_points_that_do_not_fit_are_refused(message, op_type, shapes):
    check_operator_error(message, op_type, *[codes(np.uint8, *shape) for shape in shapes])


def test_a_zero_point_must_have_the_type_of_its_operand():
    a = codes(np.uint8, 2, 2)
    check_operator_error("to be uint8, not int8", "MatMulInteger", a, a, np.int8(0))
