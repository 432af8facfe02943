"""A small network, in each form that onnxruntime.quantization writes."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from tests.python.models import MICROSOFT, feed_of, floats, load, make_model, node
from tests.python.steps import spell, weights

NODES = [
    node("Conv", "x w0 b0", "c0", pads=[1] * 4),
    node("Relu", "c0", "r0"),
    node("MaxPool", "r0", "p0", kernel_shape=[2, 2], strides=[2, 2]),
    node("Conv", "p0 w1 b1", "c1", pads=[1] * 4, group=8),
    *spell("Sigmoid c1 s1; Mul c1 s1 m1; Conv m1 w2 c2; Add c2 p0 a2; Relu a2 r2"),
    node("Concat", "r2 m1", "j", axis=1),
    *spell("GlobalAveragePool j mean; Flatten mean flat"),
    node("Gemm", "flat w3 b3", "g3", transB=1),
    node("MatMul", "g3 w4", "y"),
]
INPUTS = {
    "x": floats(4, 3, 8, 8),
    "w0": weights(8, 3, 3, 3, depth=27),
    "b0": weights(8),
    "w1": weights(8, 1, 3, 3, depth=9),
    "b1": weights(8, seed=1),
    "w2": weights(8, 8, 1, 1, depth=8),
    "w3": weights(12, 16, depth=16),
    "b3": weights(12),
    "w4": weights(12, 10, depth=12),
}
FEED = feed_of(INPUTS)


def decoded(*operands):
    """The real values of operands that are each three inputs: codes, a scale and a zero point."""
    triples = zip(operands[::3], operands[1::3], operands[2::3], strict=True)
    return [(codes.astype(float) - zero) * scale for codes, scale, zero in triples]


def encoded(real, scale, zero):
    limits = np.iinfo(zero.dtype)
    return (np.clip(np.rint(real / scale) + zero, limits.min, limits.max).astype(zero.dtype),)


def on_reals(function):
    return lambda *inputs: encoded(function(*decoded(*inputs[:-2])), *inputs[-2:])


def concat(scale, zero, *operands):
    return encoded(np.concatenate(decoded(*operands), axis=1), scale, zero)


def gemm(a, a_scale, a_zero, b, b_scale, b_zero, bias, scale, zero):
    left, right = decoded(a, a_scale, a_zero, b.T, b_scale, b_zero)
    return encoded(left @ right + bias * a_scale * b_scale, scale, zero)


# For the reference, in float64, and with the attributes that they have in this network.
CONTRIB_OPERATORS = [
    type(name, (OpRun,), {"op_domain": MICROSOFT, "_run": lambda _, *x, f=function, **__: f(*x)})
    for name, function in {
        "QGemm": gemm,
        "QLinearAdd": on_reals(np.add),
        "QLinearConcat": concat,
        "QLinearGlobalAveragePool": on_reals(lambda x: x.mean((2, 3), keepdims=True)),
        "QLinearMul": on_reals(np.multiply),
        "QLinearSigmoid": on_reals(lambda x: 1 / (1 + np.exp(-x))),
    }.items()
]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([FEED])

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture
def quantized(tmp_path):
    def write(quantize, *arguments, **options):
        model = onnx.shape_inference.infer_shapes(make_model(NODES, INPUTS))
        onnx.save(model, tmp_path / "float.onnx")
        quantize(tmp_path / "float.onnx", tmp_path / "int8.onnx", *arguments, **options)
        return onnx.load(tmp_path / "int8.onnx")

    return write


def steps_in(session):
    return [step.op_type for step in session._profile(FEED, 1).steps if step.op_type != "Copy"]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("dtype", [QuantType.QInt8, QuantType.QUInt8])
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_a_static_model_stays_in_codes_from_end_to_end(quantized, form, dtype, per_channel):
    options = {"activation_type": dtype, "weight_type": dtype, "per_channel": per_channel}
    model = quantized(quantization.quantize_static, Calibration(), quant_format=form, **options)
    session = load(model)

    first, *inner, last = steps_in(session)
    assert (first, last) == ("QuantizeLinear", "DequantizeLinear")
    assert not {"QuantizeLinear", "DequantizeLinear", "Conv", "Linear", "Add", "Mul"} & set(inner)

    # The reference sums floats, so a result that is nearly a tie may fall the other way.
    (expected,) = ReferenceEvaluator(model, new_ops=CONTRIB_OPERATORS).run(None, FEED)
    step = np.ptp(expected) / 250
    np.testing.assert_allclose(session.run(None, FEED)[0], expected, rtol=0, atol=step)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("dtype", [QuantType.QInt8, QuantType.QUInt8])
def test_a_dynamic_model_scales_its_sums_in_its_products(quantized, dtype, per_channel):
    model = quantized(quantization.quantize_dynamic, weight_type=dtype, per_channel=per_channel)
    session = load(model)

    steps = steps_in(session)
    assert (steps.count("IntegerConv"), steps.count("IntegerLinear")) == (3, 2)
    assert not {"Cast", "Mul", "Add", "Relu"} & set(steps)

    (expected,) = ReferenceEvaluator(model).run(None, FEED)
    np.testing.assert_allclose(session.run(None, FEED)[0], expected, rtol=1e-5, atol=1e-5)
