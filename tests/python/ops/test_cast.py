import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.python.models import (
    NUMBERS,
    SIGNED,
    UNSIGNED,
    assert_same,
    check,
    check_operator,
    check_operator_error,
    floats,
    node,
    run,
    sample,
)

TYPES = [*NUMBERS, np.float16, np.bool_, ml_dtypes.bfloat16]


def cast(source, target, dtype):
    return node("Cast", source, target, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def through(x, *dtypes):
    """`x` after a chain of casts, which ends in float64 so that any type can be on the way."""
    chain = [cast(f"x{i}", f"x{i + 1}", dtype) for i, dtype in enumerate([*dtypes, np.float64])]
    return run(chain, {"x0": x})


@pytest.mark.parametrize("source", TYPES)
@pytest.mark.parametrize("target", TYPES)
def test_every_type_converts_to_every_other(source, target):
    x = np.arange(1300, dtype=np.float32) % 509 / 4
    expected = x.astype(source).astype(np.float64).astype(target).astype(np.float64)
    assert_same(through(x, source, target), [expected])


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 5), (3, 20011)])
@pytest.mark.parametrize("to", [TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64])
def test_any_shape_and_layout_converts(shape, to):
    check_operator("Cast", np.asarray(100 * floats(*shape)), to=to)


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_round_to_nearest_even_around_every_tie(narrow):
    with np.errstate(all="ignore"):
        values = np.arange(2**16, dtype=np.uint16).view(narrow).astype(np.float64)
        ties = ((values[:-1] + values[1:]) / 2).astype(np.float32)
        near = [np.nextafter(ties, np.float32(limit)) for limit in (-np.inf, np.inf)]
        extremes = np.float32([65519.996, 65520, 1e5, 3.4e38, 1e-45])
        x = np.concatenate([values.astype(np.float32), ties, *near, extremes, -extremes])
        expected = x.astype(narrow).astype(np.float64)
    assert_same(through(x, narrow), [expected])


@pytest.mark.parametrize(
    ("x", "target", "expected"),
    [
        (np.float64(1 + 2**-11 + 2**-40), np.float16, 1 + 2**-10),
        (np.float64(1 + 3 * 2**-11 - 2**-40), np.float16, 1 + 2**-10),
        (np.float64(-1 - 2**-8 - 2**-40), ml_dtypes.bfloat16, -1 - 2**-7),
        (np.float64(1e300), np.float16, np.inf),
        (np.float64(1e300), ml_dtypes.bfloat16, np.inf),
        (np.float64(1e-300), ml_dtypes.bfloat16, 0),
        (np.float64(np.nan), np.float16, np.nan),
        (np.int32(2**30 + 2**22 + 1), ml_dtypes.bfloat16, 2**30 + 2**23),
        (np.int64(2**62 + 2**54 + 1), ml_dtypes.bfloat16, 2**62 + 2**55),
        (np.int64(2**62 + 2**38 + 1), np.float32, 2**62 + 2**39),
        (np.uint64(2**64 - 1), np.float32, 2**64),
        (np.float64(0.1), np.float32, np.float32(0.1)),
    ],
)
def test_a_value_is_rounded_exactly_once(x, target, expected):
    assert_same(through(np.asarray(x), target), [np.float64(expected)])


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("target", SIGNED + UNSIGNED)
def test_floats_out_of_range_saturate_and_nan_is_zero(source, target):
    least, most = np.iinfo(target).min, np.iinfo(target).max
    x = np.array([-np.inf, -1e30, -0.9, 1.9, most + 1, np.inf, np.nan], source)
    expected = np.array([least, least, 0, 1, most, most, 0], target)
    check([cast("x", "y", target)], {"x": x}, expected=expected)


@pytest.mark.parametrize("target", SIGNED + UNSIGNED)
def test_integers_keep_their_low_bits(target):
    x = np.int64([-1, 200, 2**31, 2**40 + 5, -(2**63)])
    check([cast("x", "y", target)], {"x": x}, expected=x.astype(target))


@pytest.mark.parametrize(
    "x", [np.float64([0, -0.0, 1e-300, 0.5, np.nan]), np.int64([0, 0, 256, 2**32, -1])]
)
def test_all_but_zero_is_true(x):
    check([cast("x", "y", bool)], {"x": x}, expected=np.array([False, False, True, True, True]))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_cast_like_takes_only_the_type_of_its_second_input(dtype):
    check_operator("CastLike", 10 * floats(2, 3), sample(dtype, 0, 7, 7))


@pytest.mark.parametrize("to", [99, -1, 2**32 + 1])
def test_an_unknown_target_is_refused(to):
    check_operator_error(f"element type {to}", "Cast", floats(2), to=to)
