import numpy as np
import pytest

from tests.python.models import floats, run
from tests.python.regions import Region, channel_scales, codes

BYTES = [np.uint8, np.int8]
IMAGE = (2, 6, 7, 7)
X_SCALE = 1 / 16


def as_spelt(g):
    return run(g.nodes, g.inputs, optimize=False)


def convolve(g, x, **attributes):
    bias = g.bias(X_SCALE * channel_scales(6), 6)
    return g.add("Conv", x, g.weights(6, 6, 3, 3, axis=0), bias, **attributes)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("weight_type", BYTES)
@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("group", [1, 2, 6])
def test_a_convolution_runs_on_codes(dtype, weight_type, axis, group):
    g = Region(dtype)
    w = g.weights(6, 6 // group, 3, 3, axis=axis, dtype=weight_type)
    bias = g.bias(X_SCALE * (1 / 256 if axis is None else channel_scales(6)), 6)
    g.quantize(g.add("Conv", g.input(*IMAGE), w, bias, group=group, pads=[1] * 4), 1 / 4)
    g.check("IntegerConv")


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_gemm_runs_on_codes(axis, alpha):
    g = Region()
    bias = g.bias(X_SCALE * (1 / 256 if axis is None else channel_scales(9)), 9)
    y = g.add("Gemm", g.input(5, 20), g.weights(9, 20, axis=axis), bias, transB=1, alpha=alpha)
    g.quantize(y, 1 / 4)
    g.check("IntegerLinear")


def test_float_weights_behind_a_pair_are_quantised_at_load():
    g = Region()
    w = g.pair(g.given(floats(20, 9)), 1 / 32, 0, np.int8)
    g.quantize(g.add("MatMul", g.input(3, 5, 20), w), 1 / 2)
    g.check("IntegerLinear")


def test_a_computed_scale_is_taken():
    g = Region()
    x = np.float32([[-4, 1, 255 / 16 - 4], [0.3, 2, 5]])
    quantized = g.add("DynamicQuantizeLinear", g.given(x, constant=False), outputs=3)
    g.add("MatMul", g.add("DequantizeLinear", *quantized), g.weights(3, 9, axis=1))
    g.check("DynamicQuantizeLinear IntegerLinear")


@pytest.mark.parametrize("kind", ["float", "other scale", "zero point", "near overflow"])
def test_a_bias_that_cannot_join_the_sums_is_added_as_floats(kind):
    g = Region()
    unit = np.float32(X_SCALE / 256)
    bias = {
        "float": lambda: np.float32([0.5, -1.25]),
        "other scale": lambda: g.bias(4 * unit, 2),
        "zero point": lambda: g.add("DequantizeLinear", np.int32([9, -7]), unit, np.int32(4096)),
        "near overflow": lambda: g.add("DequantizeLinear", np.int32([2**31 - 128, -(2**31)]), unit),
    }[kind]()
    g.quantize(g.add("Conv", g.input(*IMAGE), g.weights(2, 6, 1, 1), bias), 1 / 8)
    g.check("IntegerConv")


def test_sums_that_could_overflow_are_left_to_floats():
    g = Region()
    x = g.dequantize(g.given(np.full((1, 40_000), 255, np.uint8), constant=False), 1, -128)
    g.add("MatMul", x, g.dequantize(np.full((40_000, 1), 255, np.uint8), 1, -128))
    expected = np.float32([[255 * 255 * 40_000]])
    np.testing.assert_allclose(run(g.nodes, g.inputs)[0], expected, rtol=1e-3)


def test_scales_along_the_summed_axis_are_left_to_floats():
    g = Region()
    g.add("Conv", g.input(*IMAGE), g.weights(6, 6, 1, 1, axis=1))
    g.check("DequantizeLinear Conv")

    g = Region()
    x = g.input(*IMAGE, scale=channel_scales(6), zero=[0] * 6)
    g.add("Conv", x, g.weights(6, 6, 1, 1))
    g.check("DequantizeLinear Conv")


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("between_pairs", [False, True])
@pytest.mark.parametrize("step", ["IntegerConv", "QuantizedAdd"])
def test_relu_and_clip_narrow_the_codes(dtype, between_pairs, step):
    for clamp in [["Relu"], ["Clip", np.float32(-0.3), np.float32(6)]]:
        g = Region(dtype)
        x = g.input(*IMAGE)
        y = convolve(g, x) if step == "IntegerConv" else g.add("Add", x, g.input(*IMAGE))
        g.pair(g.add(clamp[0], g.pair(y, 1 / 4) if between_pairs else y, *clamp[1:]), 1 / 4)
        g.check(f"{step} DequantizeLinear")


def test_a_function_that_is_not_a_clamp_stays_a_table():
    g = Region()
    g.quantize(g.add("Relu", g.pair(convolve(g, g.input(*IMAGE)), 1 / 4)), 1 / 8)
    g.check("IntegerConv Lookup")


@pytest.mark.parametrize(("value", "steps"), [(0, "IntegerConv"), (1, "Pad IntegerConv")])
def test_a_border_of_the_zero_point_is_padding(value, steps):
    g = Region()
    padded = g.add("Pad", g.input(*IMAGE), np.int64([0, 0, 1, 0, 0, 0, 2, 1]), np.float32(value))
    g.quantize(convolve(g, g.pair(padded)), 1 / 4)
    g.check(steps)


def test_one_dequantisation_serves_integer_and_float_readers():
    g = Region()
    x = g.input(*IMAGE)
    outputs = [g.quantize(convolve(g, x), 1 / 4), g.add("Neg", x)]
    g.check("DequantizeLinear IntegerConv Neg", outputs=outputs)


@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("shape", [IMAGE, (2, 6, 1, 1), (7,), ()])
def test_arithmetic_on_codes_rounds_as_the_floats_do(op_type, shape):
    g = Region()
    a, b = g.input(*shape, scale=0.0371, zero=-9, dtype=np.int8), g.input(*IMAGE, scale=0.013)
    g.quantize(g.add(op_type, a, b), 0.0457, 20)
    g.check(f"Quantized{op_type}")


def test_arithmetic_takes_constant_codes():
    g = Region()
    g.quantize(g.add("Add", g.weights(7), g.input(*IMAGE)))
    g.check("QuantizedAdd")


def test_a_sum_that_is_also_an_output_is_made_in_floats():
    g = Region()
    total = g.add("Add", g.input(5), g.input(5))
    steps = "DequantizeLinear DequantizeLinear Add QuantizeLinear"
    g.check(steps, outputs=[total, g.quantize(total)])


def every_code(g):
    return g.dequantize(g.given(np.arange(256).astype(g.dtype), constant=False), 0.0371, -9)


FUNCTIONS = {
    "rescale": lambda g, x: x,
    "three codings": lambda g, x: g.pair(g.pair(x, 0.1, 5, np.int8), 0.03, 0),
    "sigmoid": lambda g, x: g.add("Sigmoid", x),
    "sine": lambda g, x: g.add("Sin", x),
    "log": lambda g, x: g.add("Log", x),
    "scalar": lambda g, x: g.add("Div", x, g.dequantize(np.int8(30), 0.1, 0, np.int8)),
    "silu": lambda g, x: g.add("Mul", x, g.pair(g.add("Sigmoid", x), 1 / 255, -128)),
    "step": lambda g, x: g.add("Cast", g.add("Less", x, np.float32(1)), to=1),
}


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_any_function_of_one_code_is_a_table(dtype, function):
    g = Region(dtype)
    g.quantize(FUNCTIONS[function](g, every_code(g)), 0.021, 11)
    g.check("Lookup", expected=as_spelt(g))


def test_pairs_of_one_coding_cancel():
    g = Region()
    g.quantize(g.pair(g.pair(every_code(g), 0.0371, -9), 0.0371, -9), 0.0371, -9)
    g.check("")


@pytest.mark.parametrize("other", [np.float32([[2]]), np.arange(256, dtype=np.float32)])
def test_a_function_of_the_position_or_of_another_shape_is_no_table(other):
    g = Region()
    g.quantize(g.add("Div", other, every_code(g)))
    g.check("DequantizeLinear Div QuantizeLinear", expected=as_spelt(g))


def test_a_bound_that_is_a_code_is_no_table():
    g = Region()
    g.quantize(g.add("Clip", np.float32(1), g.input()))
    g.check("DequantizeLinear Clip QuantizeLinear")


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("scale", [1 / 16, 1 / 64])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((2, 35, 6, 6), {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ((1, 3, 9), {"kernel_shape": [3], "pads": [1, 2]}),
        ((1, 9, 3, 4, 5), {"kernel_shape": [2, 3, 2], "pads": [1] * 6, "count_include_pad": 1}),
    ],
)
def test_averages_are_taken_of_codes(dtype, scale, shape, attributes):
    g = Region(dtype)
    g.quantize(g.add("AveragePool", g.input(*shape), **attributes), scale, -4, np.uint8)
    g.check("QuantizedAveragePool")


@pytest.mark.parametrize(
    ("operation", "steps"),
    [
        (["GlobalAveragePool"], "QuantizedGlobalAveragePool"),
        (["ReduceMean", np.int64([-1, 2])], "QuantizedGlobalAveragePool"),
        (["ReduceMean", np.int64([1, 2])], "DequantizeLinear ReduceMean QuantizeLinear"),
    ],
)
def test_whole_images_are_averaged_as_codes(operation, steps):
    g = Region(np.int8)
    g.quantize(g.add(operation[0], g.input(2, 32, 4, 8), *operation[1:]), 1 / 64)
    g.check(steps)


def test_a_mean_of_codes_may_drop_its_axes():
    g = Region()
    g.quantize(g.add("ReduceMean", g.input(2, 5, 4, 8), np.int64([2, 3]), keepdims=0), 1 / 64)
    g.check("QuantizedGlobalAveragePool")


def test_a_residual_network_has_no_float_step_inside():
    g = Region(np.int8)
    x = g.pair(g.given(floats(*IMAGE), constant=False))
    x = g.pair(g.add("MaxPool", x, kernel_shape=[2, 2]))
    y = g.pair(g.add("Relu", convolve(g, x, pads=[1] * 4)), X_SCALE, -128)
    y = g.pair(g.add("Relu", g.add("Add", g.pair(convolve(g, y, pads=[1] * 4), 1 / 4), x)), 1 / 8)
    y = g.pair(g.add("Flatten", g.pair(g.add("GlobalAveragePool", y))))
    g.pair(g.add("Gemm", y, g.dequantize(codes(np.int8, 6, 4), 1 / 256, 0)))
    g.check(
        "QuantizeLinear MaxPool IntegerConv IntegerConv QuantizedAdd QuantizedGlobalAveragePool "
        "IntegerLinear DequantizeLinear"
    )
