import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from tests.python.models import (
    Weight,
    check,
    check_operator,
    check_operator_error,
    floats,
    node,
    sample,
)

INTEGER_CODES = [np.int8, np.uint8, np.int16, np.uint16]
INTEGER_CODES += [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
FLOAT_CODES = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float6_e3m2fn,
    ml_dtypes.float4_e2m1fn,
]

# The shapes of the data and of the scales, and the attributes.
GRANULARITIES = [
    ((), (), {}),
    ((0, 3), (3,), {}),
    ((3, 20011), (), {}),
    ((7,), (1,), {}),
    ((2, 3, 5, 7), (3,), {}),
    ((3, 20011), (3,), {"axis": 0}),
    ((20011, 3), (3,), {"axis": -1}),
    ((5, 7001), (5, 219), {"block_size": 32}),
    ((2, 7, 3, 5), (2, 3, 3, 5), {"block_size": 3}),
    ((4, 1, 3), (4, 1, 3), {"block_size": 2}),
    ((4, 6), (1, 6), {"axis": 0, "block_size": 2**62}),
]


def codes(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(np.random.default_rng(1).integers(limits.min, limits.max + 1, shape)).astype(
        dtype
    )


def scales(*shape):
    return np.asarray(abs(floats(*shape, seed=2)) / 50 + np.float32(0.01))


def spread(parameter, shape, axis=1, block_size=0):
    """A scale or a zero point, in float32, as it broadcasts to the data."""
    parameter = parameter.astype(np.float32)
    if block_size:
        return parameter.take(np.arange(shape[axis]) // block_size, axis)
    if parameter.size == 1:
        return parameter.reshape(())
    return parameter.reshape(-1, *[1] * (len(shape) - 1 - axis % len(shape)))


def saturated(x, dtype):
    limits = ml_dtypes.iinfo(dtype)
    return np.clip(x, limits.min, limits.max).astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, ml_dtypes.int4])
@pytest.mark.parametrize(("shape", "parameters", "attributes"), GRANULARITIES)
def test_each_element_has_its_own_parameters(shape, parameters, attributes, dtype):
    x, scale, zero = floats(*shape), scales(*parameters), codes(dtype, *parameters)
    each_scale, each_zero = (spread(p, shape, **attributes) for p in (scale, zero))
    y = saturated(np.rint(x / each_scale) + each_zero, dtype)
    check_operator("QuantizeLinear", x, scale, zero, expected=y, **attributes)

    expected = (y.astype(np.float32) - each_zero) * each_scale
    check_operator("DequantizeLinear", y, scale, zero, expected=expected, **attributes)


@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_ties_go_to_even_before_the_zero_point_is_added(dtype):
    x = np.float32(
        [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2**23 + 1, -(2**23) - 1, 1e30, np.inf, -np.inf]
    )
    expected = saturated(np.rint(x) + 1, dtype)
    check_operator(
        "QuantizeLinear", x, np.float32(1), np.array(1, dtype), expected=expected, opset=25
    )


def test_nan_becomes_the_least_code():
    x = np.float32([np.nan] * 19)
    check_operator("QuantizeLinear", x, np.float32(1), np.int8(3), expected=np.int8([-128] * 19))


@pytest.mark.parametrize("dtype", [*INTEGER_CODES, np.int32])
@pytest.mark.parametrize("real", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_dequantizing_gives_the_type_of_the_scale(dtype, real):
    x, scale = codes(dtype, 37), np.array(1e-5, real)
    expected = (x.astype(np.float32) * scale.astype(np.float32)).astype(real)
    check_operator("DequantizeLinear", x, scale, expected=expected, opset=25)


@pytest.mark.parametrize("dtype", FLOAT_CODES)
def test_codes_may_be_floats_and_scales_powers_of_two(dtype):
    x, scale = np.float32([-1e9, -3.3, 0, 0.7, 9, 1e9]), np.array(2, ml_dtypes.float8_e8m0fnu)
    zero, most = np.array(1, dtype), float(ml_dtypes.finfo(dtype).max)
    y = np.clip(x / 2 + 1, -most, most).astype(dtype)
    check_operator("QuantizeLinear", x, scale, zero, expected=y, opset=28)

    expected = (y.astype(np.float32) - 1) * 2
    check_operator(
        "DequantizeLinear",
        y,
        scale,
        zero,
        output_dtype=TensorProto.FLOAT,
        expected=expected,
        opset=28,
    )


def test_float8_codes_overflow_unless_they_saturate():
    expected = np.array([np.inf, 1], ml_dtypes.float8_e5m2)
    attributes = {"output_dtype": TensorProto.FLOAT8E5M2, "saturate": 0}
    check_operator(
        "QuantizeLinear", np.float32([1e9, 1]), np.float32(1), expected=expected, **attributes
    )


@pytest.mark.parametrize(
    ("x", "scale", "attributes", "expected"),
    [
        (np.float16(20000), np.float32(3), {}, 6667),
        (np.float16(20000), np.float16(3), {}, 6668),
        (np.float16(20000), np.float16(3), {"precision": TensorProto.FLOAT}, 6667),
        (np.float32(2049), np.float32(1), {"precision": TensorProto.FLOAT16}, 2048),
        (np.int32(2**29 + 2**27 + 1), np.int32(2**28), {}, 3),
    ],
)
def test_the_scale_or_the_attribute_gives_the_precision(x, scale, attributes, expected):
    check_operator(
        "QuantizeLinear", x, scale, np.int16(0), expected=np.int16(expected), opset=23, **attributes
    )


def test_blocked_int4_weights_leave_a_product_in_float32():
    weights, scale = codes(ml_dtypes.int4, 64, 24), scales(2, 24)
    nodes = [
        node("DequantizeLinear", "w scale", "real", axis=0, block_size=32),
        node("MatMul", "x real", "y"),
    ]
    x = floats(3, 64)
    expected = x.astype(np.float64) @ (weights.astype(np.float32) * scale.repeat(32, axis=0))
    inputs = {"x": x, "w": Weight(weights), "scale": Weight(scale)}
    check(nodes, inputs, expected=expected.astype(np.float32), atol=2e-6)


@pytest.mark.parametrize(
    "x",
    [floats(3, 50021), abs(floats(2, 3, 5)), -abs(floats(7)), floats(), np.zeros(4, np.float32)],
)
def test_dynamic_quantization_covers_the_range_and_zero(x):
    check_operator("DynamicQuantizeLinear", x, output_count=3)


def test_dynamic_quantization_of_nothing_has_a_scale_of_one():
    expected = [np.zeros((0, 2), np.uint8), np.float32(1), np.uint8(0)]
    check_operator("DynamicQuantizeLinear", floats(0, 2), output_count=3, expected=expected)


@pytest.mark.parametrize(
    ("message", "parameters", "attributes"),
    [
        (r"shape \(6\)", [scales(4)], {}),
        (r"shape \(4,2\)", [scales(4, 3)], {"block_size": 4}),
        (r"'x2' .* shape \(6\)", [scales(6), Weight(np.uint8(0))], {}),
        (r"'x2' \(6\)", [scales(1), sample(np.uint8, 6)], {}),
        ("axis 2", [scales(6)], {"axis": 2}),
        ("negative block_size", [scales(4, 3)], {"block_size": -2}),
        ("its zero point is uint8", [scales(), np.uint8(0)], {"output_dtype": TensorProto.INT8}),
    ],
)
def test_parameters_that_do_not_fit_are_refused(message, parameters, attributes):
    check_operator_error(message, "QuantizeLinear", floats(4, 6), *parameters, **attributes)


def test_a_zero_point_must_have_the_type_of_the_codes():
    check_operator_error("int8, not uint8", "DequantizeLinear", np.int8([1]), scales(), np.uint8(0))
