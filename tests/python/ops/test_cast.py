import re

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
FLOAT8S = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
FINITE_FLOATS = [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float4_e2m1fn]
TINY_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
POWER = ml_dtypes.float8_e8m0fnu
INF, NAN = np.inf, np.nan


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def cast(source, target, dtype, **attributes):
    return node("Cast", source, target, to=number_of(dtype), **attributes)


def converted(x, dtype, opset=28, **attributes):
    return run([cast("x", "y", dtype, **attributes)], {"x": x}, opset=opset)[0]


def every_value(dtype):
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)


def strings(*items):
    return np.array(items, object)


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
        (np.float64(1 + 2**-4 + 2**-40), ml_dtypes.float8_e4m3fn, 1 + 2**-3),
        (np.float64(2.5 + 2**-40), ml_dtypes.float4_e2m1fn, 3),
        (np.int64(2**40 + 1), POWER, 2**41),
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


def test_a_round_trip_through_float32_is_not_optimised_away():
    nodes = [cast("x", "f", np.float32), cast("f", "d", np.float64), node("Sub", "x d", "y")]
    x = np.float64([0.1, 1 + 2**-30, 1])
    check(nodes, {"x": x}, expected=x - x.astype(np.float32))


@pytest.mark.parametrize("dtype", [*FLOAT8S, *FINITE_FLOATS, POWER])
def test_every_tiny_float_widens_exactly(dtype):
    x = every_value(dtype)
    check([cast("x", "y", np.float64)], {"x": x}, expected=x.astype(np.float64), opset=28)


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("dtype", FLOAT8S + FINITE_FLOATS)
def test_tiny_floats_round_to_nearest_even_around_every_tie(dtype, saturate):
    values = np.unique(every_value(dtype).astype(np.float32))
    values = values[np.isfinite(values) & (values >= 0)]
    values = np.append(values, 2 * values[-1] - values[-2])
    ties = (values[:-1] + values[1:]) / 2
    near = [np.nextafter(ties, np.float32(limit)) for limit in (0, INF)]
    x = np.concatenate([values, ties, *near, np.float32([1e-45, 1e38, INF])])
    x = np.append(x, -x)

    most = values[-2]
    expected = (np.clip(x, -most, most) if saturate else x).astype(dtype)
    assert converted(x, dtype, saturate=saturate).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [*FLOAT8S, POWER, *FINITE_FLOATS])
def test_nan_stays_nan_or_else_becomes_zero(dtype):
    expected = np.array([0 if dtype in FINITE_FLOATS else NAN], dtype)
    assert_same([converted(np.float32([NAN]), dtype)], [expected])


@pytest.mark.parametrize(("opset", "expected"), [(23, [NAN, 240]), (24, [240, 240])])
def test_infinity_saturates_as_an_fnuz_type_from_opset_24(opset, expected):
    dtype = ml_dtypes.float8_e4m3fnuz
    assert_same([converted(np.float32([INF, 3e38]), dtype, opset)], [np.array(expected, dtype)])


@pytest.mark.parametrize(
    ("round_mode", "expected"),
    [
        ("up", [1, 2, 2, 2, 2.0**-126]),
        ("down", [1, 1, 1, 1, 2.0**-127]),
        ("nearest", [1, 1, 2, 2, 2.0**-126]),
    ],
)
def test_powers_of_two_round_as_asked(round_mode, expected):
    x = np.float32([1, 1.49, 1.5, 1.99, 1.5 * 2.0**-127])
    assert converted(x, POWER, round_mode=round_mode).astype(float).tolist() == expected


@pytest.mark.parametrize(("saturate", "codes"), [(1, [0, 0, 254, 254]), (0, [255] * 4)])
def test_powers_of_two_out_of_range_saturate_or_are_nan(saturate, codes):
    x = np.float64([0, 1e-300, 1e300, INF])
    assert converted(x, POWER, saturate=saturate).view(np.uint8).tolist() == codes


@pytest.mark.parametrize("dtype", TINY_INTEGERS)
def test_tiny_integers_keep_low_bits_but_no_float_out_of_range(dtype):
    limits = ml_dtypes.iinfo(dtype)
    x = np.arange(-20, 20)
    wrapped = (x - limits.min) % 2**limits.bits + limits.min
    assert_same(through(x, dtype), [wrapped.astype(np.float64)])
    assert_same(through(x + np.sign(x) / 2, dtype), [np.where(x == wrapped, x, 0.0)])


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (
            np.float32([0.1, 1, -0.0, 100000, 1e-4, 1e-5]),
            ["0.1", "1", "-0", "100000", "0.0001", "1e-05"],
        ),
        (np.float32([INF, -INF, NAN, 3e38]), ["INF", "-INF", "NaN", "3e+38"]),
        (np.float64([1 / 3, -2.2250738585072014e-308]), [str(1 / 3), "-2.2250738585072014e-308"]),
        (np.float16([0.5, 2048]), ["0.5", "2048"]),
        (np.int64([-(2**63), 0]), [str(-(2**63)), "0"]),
        (np.uint64([2**64 - 1]), [str(2**64 - 1)]),
        (np.int8([-65]), ["-65"]),
        (np.array([-8], ml_dtypes.int4), ["-8"]),
        (np.array([True, False]), ["1", "0"]),
        (np.float32([]), []),
        (strings("as it is"), ["as it is"]),
    ],
)
def test_numbers_become_their_shortest_strings(x, expected):
    check_operator("Cast", x, to=TensorProto.STRING, expected=strings(*expected))


@pytest.mark.parametrize(
    ("numerals", "expected"),
    [
        (["3.14", "1E8", " +.5\n", "-2e-3", "7."], np.float32([3.14, 1e8, 0.5, -2e-3, 7])),
        (["+INF", "inf", "-Inf", "nAn"], np.float16([INF, INF, -INF, NAN])),
        (["1e39", "-1e-50", "1e-45", "1" + "0" * 50], np.float32([INF, 0, 1e-45, INF])),
        (
            ["-0.01e999", "100e-999", "1e" + "9" * 30, "1e-" + "9" * 30],
            np.float64([-INF, 0, INF, 0]),
        ),
        (["1.00000005960464477539062500001"], np.float32([1 + 2**-23])),
        ([str(2**63 - 1), "-100.5", "1e3"], np.int64([2**63 - 1, -100, 1000])),
        ([str(2**64 - 1)], np.uint64([2**64 - 1])),
        (["0", "2", "0.5"], np.array([False, True, True])),
    ],
)
def test_strings_are_read_as_numbers(numerals, expected):
    check_operator("Cast", strings(*numerals), to=number_of(expected.dtype), expected=expected)


@pytest.mark.parametrize(("dtype", "bits"), [(np.float32, np.uint32), (np.float64, np.uint64)])
def test_any_float_comes_back_from_its_string(dtype, bits):
    x = np.random.default_rng(0).integers(0, np.iinfo(bits).max, 5000, bits).view(dtype)
    assert_same([converted(converted(x, object), dtype)], [x])


@pytest.mark.parametrize("to", [TensorProto.FLOAT, TensorProto.INT64])
@pytest.mark.parametrize("numeral", ["", "seven", "1,5", "12 px", "0x10", "+-1", "1e"])
def test_a_string_that_is_no_number_is_quoted(numeral, to):
    message = re.escape(f"cannot read '{numeral}' as a number")
    check_operator_error(message, "Cast", strings("1", numeral), to=to)


def test_the_target_is_a_name_in_opset_1():
    check_operator("Cast", np.float32([1.5]), to="INT32", opset=1, expected=np.int32([1]))
    check_operator_error("element type 'REAL'", "Cast", floats(1), to="REAL", opset=1)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.float32, np.int32),
        (np.int16, ml_dtypes.bfloat16),
        (np.float16, np.uint16),
        (np.int64, np.int64),
        (np.float64, np.complex64),
        (ml_dtypes.int4, ml_dtypes.float4_e2m1fn),
    ],
)
def test_bit_cast_keeps_every_bit(source, target):
    x = np.arange(-7, 8).reshape(3, 5).astype(source)
    check_operator("BitCast", x, to=number_of(target), expected=x.view(target), opset=26)


@pytest.mark.parametrize(
    ("message", "op_type", "x", "attributes"),
    [
        ("int8 has 8 bits and int4 has 4", "BitCast", np.int8([1]), {"to": TensorProto.INT4}),
        ("complex64", "Cast", np.complex64([1]), {"to": TensorProto.FLOAT}),
        ("round_mode 'even'", "Cast", floats(1), {"to": number_of(POWER), "round_mode": "even"}),
    ],
)
def test_impossible_casts_are_refused(message, op_type, x, attributes):
    check_operator_error(message, op_type, x, opset=26, **attributes)


@pytest.mark.parametrize("to", [99, -1, 2**32 + 1])
def test_an_unknown_target_is_refused(to):
    check_operator_error(f"element type {to}", "Cast", floats(2), to=to)
