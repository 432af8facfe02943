import functools
import math

import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    NUMBERS,
    SIGNED,
    UNSIGNED,
    Weight,
    check,
    check_operator,
    check_operator_error,
    floats,
    node,
    sample,
)

INF = math.inf
NAN = math.nan


def rounding(dtype):
    """A few units in the last place, for functions that are not correctly rounded."""
    return {"rtol": 8 * np.finfo(dtype).eps, "atol": 2 * np.finfo(dtype).eps}


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul", "Min", "Max"])
def test_binary_operators_serve_every_number_type(op_type, dtype):
    check_operator(op_type, sample(dtype, 2, 3, 37), sample(dtype, 3, 1))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((), ()),
        ((5,), ()),
        ((), (2, 5)),
        ((1, 1, 1), (4,)),
        ((4, 1), (1, 5)),
        ((2, 1, 3, 1), (4, 1, 5)),
        ((2, 1, 2, 1, 2, 1, 2, 3), (2, 1, 2, 1, 2, 1, 3)),
        ((0, 3), (3,)),
        ((2, 0), (2, 1)),
        ((3, 20011), (20011,)),
        ((20011, 3), (20011, 1)),
    ],
)
def test_operands_broadcast(a, b, dtype):
    check_operator("Sub", sample(dtype, *a), sample(dtype, *b, seed=1))


@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED)
@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul"])
def test_integers_wrap(op_type, dtype):
    edges = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2], dtype)
    check_operator(op_type, edges[:, None], edges)


@pytest.mark.parametrize("dtype", SIGNED)
def test_integer_division_truncates_and_wraps(dtype):
    least = np.iinfo(dtype).min
    a = np.array([7, -7, 7, -7, least], dtype)
    b = np.array([2, 2, -2, -2, -1], dtype)
    check_operator("Div", a, b, expected=np.array([3, -3, -3, 3, least], dtype))
    check_operator("Mod", a, b, expected=np.array([1, 1, -1, -1, 0], dtype))
    check_operator("Mod", a, b, fmod=1, expected=np.array([1, -1, 1, -1, 0], dtype))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_the_largest_unsigned_divisor_is_not_minus_one(dtype):
    a, b = np.array([5], dtype), np.array([np.iinfo(dtype).max], dtype)
    check_operator("Div", a, b, expected=np.array([0], dtype))
    check_operator("Mod", a, b, expected=a)


@pytest.mark.parametrize("op_type", ["Div", "Mod"])
def test_integer_division_by_zero_is_an_error_on_any_thread(op_type):
    divisors = np.ones(100_000, np.int32)
    divisors[-1] = 0
    check_operator_error("divides an integer by zero", op_type, divisors, divisors)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("op_type", "attributes", "function"),
    [("Div", {}, np.divide), ("Mod", {"fmod": 1}, np.fmod), ("Mod", {}, np.mod)],
)
def test_float_division_handles_special_values(op_type, attributes, function, dtype):
    values = np.array([-INF, -5.5, -2, -0.0, 0, 2, 7.25, INF, NAN], dtype)
    with np.errstate(all="ignore"):
        expected = function(values[:, None], values)
    check_operator(op_type, values[:, None], values, expected=expected, opset=28, **attributes)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("op_type", "function"), [("Min", np.minimum), ("Max", np.maximum)])
@pytest.mark.parametrize("other", [[0.5], [NAN], [NAN, 1, 2] * 7])
def test_min_and_max_pass_nan_from_either_side(op_type, function, other, dtype):
    a, b = np.array([1, NAN, -1] * 7, dtype), np.array(other, dtype)
    check_operator(op_type, a, b, expected=function(a, b))
    check_operator(op_type, b, a, expected=function(a, b))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("count", [1, 2, 3, 9])
@pytest.mark.parametrize(
    ("op_type", "function"),
    [("Min", np.minimum), ("Max", np.maximum), ("Sum", np.add), ("Mean", np.add)],
)
def test_variadic_operators_take_any_number_of_inputs(op_type, function, count, dtype):
    inputs = [sample(dtype, *[(3, 1), (4,), (2, 3, 4)][i % 3], seed=i) for i in range(count)]
    expected = functools.reduce(function, inputs) / (count if op_type == "Mean" else 1)
    check_operator(op_type, *inputs, expected=expected, **rounding(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    "last",
    [
        [node("Max", "n y n", "z")],
        [node("Sub", "n n", "z")],
        [node("Transpose", "n", "t"), node("Sub", "n t", "z")],
    ],
)
def test_working_in_place_spares_an_input_that_is_read_twice(last, dtype):
    nodes = [node("Neg", "x", "n"), *last, node("Neg", "z", "out")]
    check(nodes, {"x": sample(dtype, 70, 70), "y": sample(dtype, 70, 70, seed=1)})


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("op_type", "function"),
    [
        ("Acos", np.arccos),
        ("Acosh", np.arccosh),
        ("Asin", np.arcsin),
        ("Asinh", np.arcsinh),
        ("Atan", np.arctan),
        ("Atanh", np.arctanh),
        ("Cos", np.cos),
        ("Cosh", np.cosh),
        ("Erf", np.vectorize(math.erf)),
        ("Exp", np.exp),
        ("Log", np.log),
        ("Reciprocal", np.reciprocal),
        ("Sin", np.sin),
        ("Sinh", np.sinh),
        ("Sqrt", np.sqrt),
        ("Tan", np.tan),
        ("Tanh", np.tanh),
    ],
)
def test_functions_are_accurate(op_type, function, dtype):
    x = np.append(3 * sample(dtype, 100), np.array([0, INF, -INF, NAN], dtype)).reshape(8, 13)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(dtype)
    check_operator(op_type, x, expected=expected, **rounding(dtype))


@pytest.mark.parametrize("dtype", [*FLOATS, np.float16])
@pytest.mark.parametrize(("op_type", "function"), [("Log1p", np.log1p), ("Expm1", np.expm1)])
def test_log1p_and_expm1_keep_small_results(op_type, function, dtype):
    x = np.array([1e-30, -1e-7, 1e-4, 0, -1, -2, 3, INF, -INF, NAN], dtype)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(dtype)
    check_operator(op_type, x, expected=expected, opset=29, rtol=2 * np.finfo(dtype).eps)


def test_erf_of_an_integer_truncates():
    check_operator("Erf", np.int32([-9, -1, 0, 2, 9]), opset=9, expected=np.int32([-1, 0, 0, 0, 1]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op_type", ["Abs", "Ceil", "Floor", "Neg", "Round", "Sign"])
def test_exact_functions_of_floats(op_type, dtype):
    values = [-2.5, -1.5, -0.5, 0, 0.49999997, 0.5, 1.5, 2.5, 8388609, 1e30, -INF, NAN]
    check_operator(op_type, np.array(values, dtype))


@pytest.mark.parametrize(
    ("op_type", "dtype"),
    [("Neg", dtype) for dtype in SIGNED]
    + [(op_type, dtype) for op_type in ("Abs", "Sign") for dtype in SIGNED + UNSIGNED],
)
def test_functions_of_integers(op_type, dtype):
    edges = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
    check_operator(op_type, np.append(sample(dtype, 40), edges))


@pytest.mark.parametrize("base", FLOATS)
@pytest.mark.parametrize("exponent", [np.float16, np.float32, np.float64, np.int8, np.uint64])
def test_pow_takes_an_exponent_of_any_type(base, exponent):
    x, y = sample(base, 5, 1), np.array([0, 1, 2, 3, 7], exponent)
    expected = (x.astype(np.float64) ** y.astype(np.float64)).astype(base)
    check_operator("Pow", x, y, expected=expected, **rounding(base))


@pytest.mark.parametrize(
    ("base", "exponent", "expected"),
    [
        (np.int64([3, -3, 0, 2]), np.int64([39, 3, 0, 64]), np.int64([3**39, -27, 1, 0])),
        (np.int32([1, -1, -1, 2]), np.int8([-5, -5, -4, -1]), np.int32([1, -1, 1, 0])),
        (np.int32([-1, 2]), np.uint64([2**64 - 1, 2**63]), np.int32([-1, 0])),
        (
            np.int64([3, -3, 2**60 + 1]),
            np.float32([39, 39, 1]),
            np.int64([3**39, -(3**39), 2**60 + 1]),
        ),
        (np.int32([10, 10, -8]), np.float32([0.5, 20, 0.5]), np.int32([3, 2**31 - 1, 0])),
    ],
)
def test_powers_of_integers(base, exponent, expected):
    check_operator("Pow", base, exponent, expected=expected)


@pytest.mark.parametrize("whole", [-1, 1, 2, 3])
def test_an_exponent_that_only_rounds_to_a_whole_number_is_a_fraction(whole):
    exponent = Weight(np.array(whole + 1e-9))
    check_operator("Pow", np.float32([-2, 1]), exponent, expected=np.float32([NAN, 1]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_huge_odd_exponent_keeps_the_sign(dtype):
    base, exponent = np.array([-1, -1, -2], dtype), np.int64([2**60 + 1, 2**60, 2**60 + 1])
    check_operator("Pow", base, exponent, expected=np.array([-1, 1, -INF], dtype))


@pytest.mark.parametrize(
    ("op_type", "function"), [("Sub", np.subtract), ("Div", np.divide), ("Less", np.less)]
)
@pytest.mark.parametrize(
    ("shape", "attributes", "aligned"),
    [
        ((3,), {"axis": 0}, (3, 1, 1)),
        ((3, 3), {"axis": 1}, (3, 3)),
        ((3,), {}, (3,)),
        ((), {"axis": 1}, ()),
    ],
)
def test_broadcasting_may_start_at_any_axis_before_opset_7(
    op_type, function, shape, attributes, aligned
):
    a, b = floats(3, 3, 3), floats(*shape)
    expected = function(a, b.reshape(aligned))
    check_operator(op_type, a, b, opset=6, broadcast=1, expected=expected, **attributes)


def test_an_old_broadcast_must_fit_after_its_axis():
    a, b = floats(3, 3), Weight(floats(3, 3))
    check_operator_error("from axis 1", "Add", a, b, opset=6, broadcast=1, axis=1)


def test_mod_refuses_an_unknown_mode():
    check_operator_error("0 or 1, not 2", "Mod", floats(2), floats(2), fmod=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint64])
@pytest.mark.parametrize("wrap", [np.asarray, Weight])
@pytest.mark.parametrize(("low", "high"), [(1, 50), (None, 1), (1, None), (None, None), (9, 2)])
def test_clip_takes_either_bound(low, high, wrap, dtype):
    bounds = [None if bound is None else wrap(np.array(bound, dtype)) for bound in (low, high)]
    check_operator("Clip", sample(dtype, 3, 11), *bounds)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("bounds", [{"min": -0.5, "max": 0.25}, {"max": 0.25}, {"min": -0.5}])
def test_clip_reads_attributes_before_opset_11(bounds, dtype):
    x = np.array([-1, 0, 1, NAN], dtype)
    expected = np.clip(x, bounds.get("min"), bounds.get("max"))
    check_operator("Clip", x, opset=7, expected=expected, **bounds)


@pytest.mark.parametrize(
    ("message", "op_type", "inputs"),
    [
        ("cannot broadcast", "Add", [sample(np.int32, 2, 3), sample(np.int32, 2)]),
        ("inputs of one type", "Add", [floats(2), sample(np.int32, 2)]),
        ("single value", "Clip", [floats(2), floats(2)]),
        ("not implemented for int32", "Sqrt", [sample(np.int32, 2)]),
        ("by zero", "Pow", [np.int32([0]), np.int32([-1])]),
    ],
)
def test_bad_operands_are_refused(message, op_type, inputs):
    check_operator_error(message, op_type, *inputs)
