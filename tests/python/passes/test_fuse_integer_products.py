import numpy as np
import pytest

from tests.python.models import floats
from tests.python.regions import Region, channel_scales, codes
from tests.python.steps import CLOSE

DYNAMIC = "DynamicQuantizeLinear"
SYMMETRIC = np.int8(0)


def quantized(g, x):
    return g.add(DYNAMIC, x, outputs=3)


def project(g, x, shape, *, scale=0.002, zero=SYMMETRIC, op_type="MatMulInteger"):
    """A product as dynamic quantisation spells it. `x` is the outputs of DynamicQuantizeLinear."""
    w = codes(zero.dtype, *shape, seed=len(g.nodes))
    sums = g.add("Cast", g.add(op_type, x[0], w, x[2], zero), to=1)
    return g.add("Mul", sums, g.add("Mul", x[1], np.asarray(scale, np.float32)))


@pytest.mark.parametrize("scale", [0.002, channel_scales(9)])
def test_scales_bias_gelu_and_residual_are_one_product(scale):
    g = Region()
    x = g.given(floats(2, 5, 9), constant=False)
    y = g.add("Add", floats(9), project(g, quantized(g, x), (9, 9), scale=scale))
    gate = g.add("Add", g.add("Erf", g.add("Div", y, np.float32(2**0.5))), np.float32(1))
    g.add("Add", g.add("Mul", g.add("Mul", y, gate), np.float32(0.5)), x)
    g.check(f"{DYNAMIC} IntegerLinear", tolerance=CLOSE)


def test_a_convolution_takes_its_scale_bias_and_activation():
    g = Region()
    x = quantized(g, g.given(floats(2, 3, 6, 6), constant=False))
    y = project(g, x, (5, 3, 3, 3), zero=np.uint8(120), op_type="ConvInteger")
    g.add("Relu", g.add("Add", y, g.add("Reshape", floats(5), np.int64([1, -1, 1, 1]))))
    g.check(f"{DYNAMIC} IntegerConv")


@pytest.mark.parametrize(("shape", "rest"), [((2, -1, 6), ""), ((2, 6, -1), "Relu")])
def test_an_activation_is_found_behind_a_reshape_that_keeps_the_columns(shape, rest):
    g = Region()
    rows = g.add("Reshape", g.given(floats(2, 5, 9), constant=False), np.int64([-1, 9]))
    y = g.add("Add", project(g, quantized(g, rows), (9, 6)), floats(6))
    g.add("Relu", g.add("Reshape", y, np.int64(shape)))
    g.check(f"{DYNAMIC} IntegerLinear {rest}")


def test_a_scale_for_each_row_is_not_taken():
    g = Region()
    x = quantized(g, g.given(floats(9, 9), constant=False))
    project(g, x, (9, 9), scale=channel_scales(9)[:, None])
    g.check(f"{DYNAMIC} IntegerLinear Mul Mul")


def test_a_computed_scale_does_not_pass_a_bias():
    g = Region()
    x = quantized(g, g.given(floats(4, 9), constant=False))
    sums = g.add("Cast", g.add("MatMulInteger", x[0], codes(np.int8, 9, 5), x[2]), to=1)
    g.add("Mul", g.add("Add", sums, floats(5)), x[1])
    g.check(f"{DYNAMIC} IntegerLinear Mul", tolerance=CLOSE)


def test_sums_that_are_also_an_output_stay_int32():
    g = Region()
    x = g.given(codes(np.uint8, 4, 9), constant=False)
    sums = g.add("MatMulInteger", x, codes(np.int8, 9, 5))
    g.check("IntegerLinear Cast", outputs=[sums, g.add("Cast", sums, to=1)])


def test_attention_shares_one_quantisation_and_one_projection():
    g = Region()
    x = g.given(floats(2, 5, 12), constant=False)
    q = g.add("Add", project(g, quantized(g, x), (12, 6)), floats(6))
    k = project(g, quantized(g, x), (12, 6), scale=channel_scales(6), zero=codes(np.int8, 6))
    v = g.add("Add", project(g, quantized(g, x), (12, 7), zero=np.int8(5)), floats(7))
    scores = g.add("MatMul", q, g.add("Transpose", k, perm=[0, 2, 1]))
    g.add("MatMul", g.add("Softmax", g.add("Mul", scores, np.float32(0.25))), v)
    g.check(f"{DYNAMIC} IntegerLinear Attend", tolerance=CLOSE)


@pytest.mark.parametrize("difference", ["zero point", "scale", "type"])
def test_projections_that_read_codes_differently_stay_apart(difference):
    g = Region()
    x = quantized(g, g.given(floats(5, 12), constant=False))
    other = [
        x[0],
        g.given(np.float32([0.5]), constant=False) if difference == "scale" else x[1],
        np.uint8(7) if difference == "zero point" else x[2],
    ]
    zero = np.uint8(128) if difference == "type" else np.int8(0)
    outputs = [project(g, x, (12, 6)), project(g, other, (12, 6), zero=zero)]
    g.check(f"{DYNAMIC} IntegerLinear IntegerLinear", outputs=outputs)
