import numpy as np
import pytest
from onnx import numpy_helper

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    check_operator,
    check_operator_error,
    floats,
    sample,
)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(), (2, 0), (2, 3, 4), (300, 300)])
def test_constant_of_shape_fills(shape, dtype):
    value = numpy_helper.from_array(np.array([7]).astype(dtype))
    expected = np.full(shape, 7).astype(dtype)
    check_operator("ConstantOfShape", np.array(shape, np.int64), value=value, expected=expected)


def test_constant_of_shape_is_float_zero_by_default():
    check_operator("ConstantOfShape", np.int64([3]), expected=np.zeros(3, np.float32))


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize(
    "bounds", [(0, 5, 1), (3, 10, 3), (10, 4, -2), (5, 5, 1), (5, 0, 1), (-30000, 30000, 1)]
)
def test_range_counts(bounds, dtype):
    check_operator("Range", *map(dtype, bounds), expected=np.arange(*bounds).astype(dtype))


@pytest.mark.parametrize(
    "bounds", [(2**62 + 1, 2**62 + 4, 1), (0, 2**63 - 1, 2**62), (0, 5, 2**63 - 1)]
)
def test_range_is_exact_for_large_integers(bounds):
    check_operator("Range", *map(np.int64, bounds), expected=np.int64(range(*bounds)))


@pytest.mark.parametrize(("dtype", "count"), [(np.float32, 10001), (np.float16, 10003)])
def test_range_does_not_accumulate_rounding_errors(dtype, count):
    delta = dtype(0.1)
    expected = (np.arange(count) * np.float64(delta)).astype(dtype)
    limit = dtype(1000.05)
    check_operator("Range", dtype(0), limit, delta, opset=27, expected=expected)


@pytest.mark.parametrize("upper", [0, 1])
@pytest.mark.parametrize("k", [None, 1, -2, 9, -9, 2**63 - 1, -(2**63)])
def test_trilu_keeps_one_side_of_any_diagonal(k, upper):
    x = floats(2, 4, 5)
    expected = (np.triu if upper else np.tril)(x, min(max(k or 0, -9), 9))
    check_operator("Trilu", x, None if k is None else np.int64(k), upper=upper, expected=expected)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(1, 1), (3, 0), (5, 1), (3, 130, 120)])
def test_trilu_serves_any_type_and_shape(shape, dtype):
    check_operator("Trilu", sample(dtype, *shape))


@pytest.mark.parametrize(
    ("message", "op_type", "inputs"),
    [
        (r"shape \(2,-1\)", "ConstantOfShape", [np.int64([2, -1])]),
        ("beyond 64 bits", "ConstantOfShape", [np.int64([2**40, 2**40])]),
        ("delta of zero", "Range", np.int64([0, 5, 0])),
        ("cannot count", "Range", np.float32([0, 5, 0])),
        ("cannot count", "Range", np.float32([0, np.inf, 1])),
        ("cannot count", "Range", np.float32([np.nan, 1, 1])),
        ("single value", "Range", np.zeros((3, 0), np.int64)),
        ("rank 2 or more", "Trilu", [floats(3)]),
        ("single value", "Trilu", [floats(3, 3), np.int64([])]),
    ],
)
def test_bad_inputs_are_refused(message, op_type, inputs):
    check_operator_error(message, op_type, *inputs)
