import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    Weight,
    assert_same,
    check,
    check_operator,
    check_operator_error,
    load,
    make_model,
    node,
    one_node,
    reference,
    run,
    sample,
)
from tests.python.regions import codes
from tests.python.steps import check_steps, steps_of


def scales(*shape, seed=0):
    return np.asarray(abs(sample(np.float32, *shape, seed=seed)) / 20 + np.float32(0.01))


def by_row(parameter, a):
    return parameter[:, None] if parameter.ndim == 1 and a.ndim > 1 else parameter


def requantized(sums, scales, y_scale, zero):
    limits, steps = np.iinfo(zero.dtype), np.rint(sums.astype(np.float32) * (scales / y_scale))
    return np.clip(steps + zero, limits.min, limits.max).astype(zero.dtype)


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
    ((2, 3, 600), (), (600, 4), (4,)),
]


@pytest.mark.parametrize(("a_shape", "rows", "b_shape", "columns"), PRODUCTS)
def test_matrices_have_parameters_by_row_and_by_column(a_shape, rows, b_shape, columns):
    a, a_zero, a_scale = codes(np.uint8, *a_shape), codes(np.uint8, *rows, seed=1), scales(*rows)
    b, b_zero = codes(np.int8, *b_shape, seed=2), codes(np.int8, *columns, seed=3)
    left, right = a.astype(np.int32) - by_row(a_zero, a), b.astype(np.int32) - b_zero
    check_operator("MatMulInteger", a, b, a_zero, b_zero, expected=left @ right)

    b_scale, output = scales(*columns, seed=1), [np.float32(0.7), np.int8(-3)]
    factors = np.ones((*a.shape[:-1], 1), np.float32) * by_row(a_scale, a)
    factors = factors @ (np.ones((*b.shape[:-2], 1, *b.shape[1:][-1:]), np.float32) * b_scale)
    expected = requantized(left @ right, factors, *output)
    check_operator(
        "QLinearMatMul", a, a_scale, a_zero, b, b_scale, b_zero, *output, expected=expected
    )


def test_constant_weights_are_packed_whatever_the_rows_zero_points_are():
    a, b, zero = codes(np.uint8, 2, 3, 7), codes(np.int8, 7, 4), codes(np.uint8, 3)
    model = one_node("MatMulInteger", a, Weight(b), zero, Weight(np.int8(5)))
    assert steps_of(*model)[0].op_type == "IntegerLinear"
    check(*model, expected=(a.astype(np.int32) - zero[:, None]) @ (b.astype(np.int32) - 5))


def test_parameters_line_up_when_their_rank_is_unknown_at_load():
    a, b, zero = codes(np.uint8, 4, 4), codes(np.uint8, 4, 4, seed=1), codes(np.uint8, 4, 1)
    nodes = [node("Squeeze", "column", "zero"), node("MatMulInteger", "a b zero", "y")]
    check(nodes, {"a": a, "b": b, "column": zero}, expected=(a.astype(np.int32) - zero) @ b)


@pytest.mark.parametrize("weights", [Weight, np.asarray])
@pytest.mark.parametrize("depth", [258, 259, 1025, 33_100])
def test_large_sums_are_exact_modulo_2_to_the_32(weights, depth):
    a, b = np.full((2, depth), 255, np.uint8), np.tile(np.int8([127, -128]), (depth, 1))
    zeros = [None, weights(np.int8([-128, 127]))]
    expected = np.tile(np.int64([255, -255]) * 255 * depth, (2, 1)).astype(np.int32)
    check_operator("MatMulInteger", a, weights(b), *zeros, expected=expected)
    check_operator(
        "ConvInteger", a[..., None], weights(b.T[..., None]), *zeros, expected=expected[..., None]
    )


@pytest.mark.parametrize("op_type", ["QLinearMatMul", "QLinearConv"])
def test_constant_weights_take_one_step_that_rounds_as_the_general_form_does(op_type):
    convolves = op_type == "QLinearConv"
    x = codes(np.uint8, *((4, 5, 60, 60) if convolves else (14_400, 5)))
    w = codes(np.int8, *((16, 5, 1, 1) if convolves else (5, 16)))
    others = [scales(), np.uint8(131), w, scales(16), codes(np.int8, 16), scales(seed=1) * 9]
    others += [np.int8(-3), sample(np.int32, 16)][: 1 + convolves]

    expected = run(*one_node(op_type, x, *others))
    fast = one_node(op_type, x, *(Weight(np.asarray(other)) for other in others))
    check_steps(*fast, f"Integer{'Conv' if convolves else 'Linear'}", expected=expected)


def test_weights_that_become_constant_late_are_not_transformed():
    x, w = codes(np.uint8, 1, 28, 24, 24), codes(np.int8, 64, 28, 3, 3)
    nodes = [
        node("DequantizeLinear", "stored one", "real"),
        node("QuantizeLinear", "real one zero", "w"),
        node("ConvInteger", "x w _ zeros", "y"),
    ]
    inputs = {"x": x, "stored": Weight(w), "one": Weight(np.float32(1)), "zero": Weight(np.int8(0))}
    inputs["zeros"] = Weight(np.zeros(64, np.int8))
    assert not any("winograd" in step.algorithm for step in steps_of(nodes, inputs))
    assert_same(run(nodes, inputs), [convolved(x, w).astype(np.int32)])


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
        ((1, 70, 4, 4), (4, 70, 3, 3), {"pads": [1, 0, 0, 1]}),
        ((1, 140, 3, 3), (4, 70, 2, 2), {"group": 2}),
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
    sums, factors = sums + bias.reshape(-1, *spatial), x_scale * w_scale.reshape(-1, *spatial)
    inputs = [x, x_scale, x_zero, w, w_scale, w_zero, *output, bias]
    check_operator(
        "QLinearConv", *inputs, expected=requantized(sums, factors, *output), **attributes
    )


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


def test_a_huge_declared_filter_does_not_make_a_huge_graph():
    codes = np.zeros((1, 1, 5, 5), np.uint8)
    model = make_model([node("ConvInteger", "x w", "y")], {"x": codes, "w": codes})
    for declared in model.graph.input:
        declared.type.tensor_type.shape.dim[1].dim_value = 2**34
    assert load(model).get_outputs()[0].shape == [1, 1, 1, 1]
