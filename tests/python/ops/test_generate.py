import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper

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


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.float8_e8m0fnu])
def test_constant_of_shape_makes_tiny_types(dtype):
    value = numpy_helper.from_array(np.array([2], dtype))
    expected = np.full(3, 2, dtype)
    check_operator("ConstantOfShape", np.int64([3]), value=value, opset=25, expected=expected)


def test_a_range_may_span_all_the_integers():
    bounds = -(2**63), 2**63 - 1, 2**62
    check_operator("Range", *np.int64(bounds), expected=np.int64(list(range(*bounds))))


def test_trilu_clears_strings_to_empty_ones():
    x = np.array([["a", "b"], ["c", "d"]], object)
    check_operator("Trilu", x, expected=np.array([["a", "b"], ["", "d"]], object))


@pytest.mark.parametrize("k", [0, 2, -1, 4, -3, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("shape", [(3, 4), (5, 1), (0, 2)])
def test_eye_like_sets_any_diagonal(k, shape):
    expected = np.eye(*shape, max(-9, min(k, 9)), np.float32)
    check_operator("EyeLike", floats(*shape), k=k, expected=expected)


@pytest.mark.parametrize("dtype", [*ONE_OF_EACH_SIZE, ml_dtypes.bfloat16])
def test_eye_like_makes_its_own_type_or_another(dtype):
    expected = np.eye(2, 3).astype(dtype)
    check_operator("EyeLike", np.ones((2, 3), dtype), opset=22, expected=expected)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    check_operator("EyeLike", sample(np.float16, 2, 3), dtype=code, opset=22, expected=expected)


def one_hot(places, depth, values, axis=-1):
    return np.moveaxis(values[np.int64(places[..., None] == np.arange(depth))], -1, axis)


@pytest.mark.parametrize("axis", [0, 1, -1, -3])
@pytest.mark.parametrize("values", [np.float16([2, 3]), np.array(["off", "on"], object)])
def test_one_hot_counts_from_the_end_and_skips_what_is_out_of_range(axis, values):
    places = np.int64([[0, 3, -1], [4, -5, -4]])
    expected = one_hot(np.int64([[0, 3, 3], [9, 9, 0]]), 4, values, axis)
    check_operator("OneHot", places, np.int64(4), values, axis=axis, expected=expected)


@pytest.mark.parametrize(
    ("places", "meant", "depth", "opset"),
    [
        (np.float32([1.9, -1.5, 1e30]), [1, 2, 9], np.float16([3.7]), 11),
        (np.uint64([2**64 - 1, 2]), [9, 2], np.uint8(3), 11),
        (np.int8([-1, 2]), [9, 2], np.int32(3), 9),
        (np.int32(1), 1, np.float64(3), 11),
        (np.int32([1]), [1], np.int64(0), 11),
        (np.arange(2000) % 7, np.arange(2000) % 7, np.int64(7), 11),
    ],
)
def test_one_hot_takes_indices_and_depths_of_any_number_type(places, meant, depth, opset):
    values = np.array([False, True])
    expected = one_hot(np.array(meant), int(depth.item()), values)
    check_operator("OneHot", places, depth, values, opset=opset, expected=expected)


@pytest.mark.parametrize(
    ("message", "op_type", "inputs"),
    [
        (r"shape \(2,-1\)", "ConstantOfShape", [np.int64([2, -1])]),
        ("multiply to more", "ConstantOfShape", [np.int64([2**40, 2**40])]),
        ("delta of zero", "Range", np.int64([0, 5, 0])),
        ("cannot count", "Range", np.float32([0, 5, 0])),
        ("cannot count", "Range", np.float32([0, np.inf, 1])),
        ("cannot count", "Range", np.float32([np.nan, 1, 1])),
        ("single value", "Range", np.zeros((3, 0), np.int64)),
        ("rank 2 or more", "Trilu", [floats(3)]),
        ("single value", "Trilu", [floats(3, 3), np.int64([])]),
        ("rank 2", "EyeLike", [floats(3)]),
        (r"shape \(1,-2\)", "OneHot", [np.int64([0]), np.int64(-2), floats(2)]),
        (r"shape \(2\)", "OneHot", [np.int64([0]), np.int64(2), floats(3)]),
        ("single value", "OneHot", [np.int64([0]), np.int64([]), floats(2)]),
        ("cannot count", "Range", np.int64([-(2**63), 2**63 - 1, 1])),
    ],
)
def test_bad_inputs_are_refused(message, op_type, inputs):
    check_operator_error(message, op_type, *inputs)
