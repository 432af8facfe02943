import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    NUMBERS,
    ONE_OF_EACH_SIZE,
    check_operator,
    check_operator_error,
    floats,
    sample,
)

SPECIAL_VALUES = [-np.inf, -1, -0.0, 0, 1, np.inf, np.nan]


def edges(dtype):
    if np.issubdtype(dtype, np.floating):
        return np.array(SPECIAL_VALUES, dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, 1, limits.max - 1, limits.max], dtype)


@pytest.mark.parametrize("dtype", [*NUMBERS, np.float16])
@pytest.mark.parametrize("op_type", ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
def test_comparisons_serve_every_number_type(op_type, dtype):
    check_operator(op_type, edges(dtype)[:, None], edges(dtype))


@pytest.mark.parametrize("op_type", ["And", "Or", "Xor", "Equal"])
def test_any_byte_but_zero_is_true(op_type):
    flags = np.uint8([0, 1, 2, 255]).view(bool)
    truths = np.array([False, True, True, True])
    function = {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor}
    expected = function.get(op_type, np.equal)(truths[:, None], truths)
    check_operator(op_type, flags[:, None], flags, expected=expected)


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 50)])
def test_not(shape):
    check_operator("Not", sample(bool, *shape))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    ("condition", "x", "y"),
    [((), (), ()), ((2, 1, 5), (3, 1), ()), ((0,), (1,), (3, 1)), ((150, 150), (2, 150, 150), ())],
)
def test_where_broadcasts_all_three_inputs(condition, x, y, dtype):
    check_operator("Where", sample(bool, *condition), sample(dtype, *x), sample(dtype, *y, seed=1))


@pytest.mark.parametrize("dtype", [*FLOATS, np.float16])
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("IsNaN", {}),
        ("IsInf", {}),
        ("IsInf", {"detect_negative": 0}),
        ("IsInf", {"detect_positive": 0}),
        ("IsInf", {"detect_negative": 0, "detect_positive": 0}),
    ],
)
def test_special_values_are_found(op_type, attributes, dtype):
    check_operator(op_type, edges(dtype), **attributes)


@pytest.mark.parametrize("name", ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"])
@pytest.mark.parametrize(("op_type", "function"), [("IsNaN", np.isnan), ("IsInf", np.isinf)])
def test_special_values_are_found_among_all_float8s(op_type, function, name):
    x = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{name}"))
    check_operator(op_type, x, expected=function(x.astype(np.float32)))


def test_strings_are_equal_by_their_characters():
    words = np.array(["", "a", "ab", "é", "a"], object)
    check_operator("Equal", words[:, None], words, expected=words[:, None] == words)


@pytest.mark.parametrize(
    "x",
    [np.array(["", "one", "x" * 40], object), np.complex64([1j, 2, 3]), np.complex128([1j, 2, 3])],
)
def test_where_moves_strings_and_complex_numbers(x):
    condition = sample(bool, 500, 3)
    check_operator("Where", condition, x, x[1:2], expected=np.where(condition, x, x[1:2]))


@pytest.mark.parametrize(
    ("message", "op_type", "inputs"),
    [
        ("float32", "Where", [floats(2), floats(2), floats(2)]),
        ("one type", "Where", [sample(bool, 2), floats(2), sample(np.int64, 2)]),
        ("cannot broadcast", "Less", [floats(2), floats(3)]),
    ],
)
def test_bad_operands_are_refused(message, op_type, inputs):
    check_operator_error(message, op_type, *inputs)
