import math

import numpy as np
import pytest
from onnx import helper

from tests.python.models import (
    FLOATS,
    MICROSOFT,
    NUMBERS,
    SIGNED,
    Weight,
    assert_same,
    check_operator,
    check_operator_error,
    floats,
    load,
    make_model,
    node,
    sample,
)
from tests.python.ops.microsoft import (
    check_error_at_load,
    check_float16,
    check_fused,
    check_fused_steps,
)
from tests.python.steps import weights

# 101 is a multiple of no vector's width.
X = np.concatenate([np.linspace(-12, 12, 95), [0, 1e-20, -100, 100, 1e30, np.nan]])
TOLERANCE = {np.float32: {"rtol": 2e-6, "atol": 1e-6}, np.float64: {"rtol": 1e-13, "atol": 1e-15}}
SELU_ALPHA, SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def tanh_gelu(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def elu(x, alpha):
    return np.where(x < 0, alpha * np.expm1(x), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("op_type", "attributes", "function"),
    [
        ("Relu", {}, lambda x: np.maximum(x, 0)),
        ("LeakyRelu", {}, lambda x: np.where(x < 0, np.float32(0.01) * x, x)),
        ("LeakyRelu", {"alpha": 1.5}, lambda x: np.where(x < 0, 1.5 * x, x)),
        ("Elu", {}, lambda x: elu(x, 1)),
        ("Elu", {"alpha": 0.5}, lambda x: elu(x, 0.5)),
        ("Celu", {}, lambda x: elu(x, 1)),
        ("Celu", {"alpha": 3.0}, lambda x: 3 * elu(x / 3, 1)),
        ("Celu", {"alpha": -64.0}, lambda x: np.where(x < 0, -64 * np.expm1(x / -64), x)),
        ("Selu", {}, lambda x: SELU_GAMMA * elu(x, SELU_ALPHA)),
        ("Selu", {"alpha": 2.0, "gamma": -3.0}, lambda x: -3 * elu(x, 2)),
        ("Softsign", {}, lambda x: x / (1 + abs(x))),
        ("ThresholdedRelu", {}, lambda x: np.where(x > 1, x, 0)),
        ("ThresholdedRelu", {"alpha": -12.0}, lambda x: np.where(x > -12, x, 0)),
        ("Shrink", {}, lambda x: np.where(abs(x) > 0.5, x, 0)),
        (
            "Shrink",
            {"lambd": 2.0, "bias": 1.5},
            lambda x: np.where(abs(x) > 2, x - 1.5 * np.sign(x), 0),
        ),
        ("Sigmoid", {}, sigmoid),
        ("HardSigmoid", {}, lambda x: np.clip(np.float32(0.2) * x + 0.5, 0, 1)),
        ("HardSigmoid", {"alpha": 0.5, "beta": 0.25}, lambda x: np.clip(x / 2 + 0.25, 0, 1)),
        ("HardSwish", {}, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
        ("Softplus", {}, lambda x: np.logaddexp(0, x)),
        ("Mish", {}, lambda x: x * np.tanh(np.logaddexp(0, x))),
        ("Swish", {}, lambda x: x * sigmoid(x)),
        ("Swish", {"alpha": 1.75}, lambda x: x * sigmoid(1.75 * x)),
        ("Gelu", {}, lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2),
        ("Gelu", {"approximate": "tanh"}, tanh_gelu),
    ],
)
def test_activations_follow_their_definitions(op_type, attributes, function, dtype):
    x = np.stack([X, -X]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(dtype)
    check_operator(op_type, x, expected=expected, opset=28, **attributes, **TOLERANCE[dtype])


@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (3, 1, 5), (2, 4100)])
def test_an_activation_takes_any_shape(shape):
    check_operator("Relu", floats(*shape))


@pytest.mark.parametrize("shape", [(), (5,), (3, 1, 1), (2, 3, 4, 5)])
def test_prelu_broadcasts_its_slope(shape):
    x, slope = floats(2, 3, 4, 5), floats(*shape, seed=1)
    for given in (slope, Weight(slope)):
        check_operator("PRelu", x, given, expected=np.where(x < 0, slope * x, x))


def test_prelu_has_a_slope_for_each_channel_before_opset_7():
    x, slope = floats(2, 3, 3), floats(3)
    check_operator("PRelu", x, slope, opset=6, expected=np.where(x < 0, slope[:, None] * x, x))


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64, np.uint32, np.uint64])
def test_prelu_serves_other_types(dtype):
    x, slope = sample(dtype, 4, 9), sample(dtype, 9)
    check_operator("PRelu", x, slope, expected=np.where(x < 0, slope * x, x))


@pytest.mark.parametrize("dtype", [*SIGNED, np.float16])
def test_relu_serves_other_types(dtype):
    check_operator("Relu", sample(dtype, 3, 21))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_shrink_truncates_only_its_result(dtype):
    x = np.array([0, 1, 2, 9], dtype)
    expected = np.array([0, 0, 0.5, 7.5]).astype(dtype)
    check_operator("Shrink", x, lambd=1.5, bias=1.5, expected=expected)


def test_shrink_is_exact_in_64_bits():
    x = np.int64([2**62 + 3, -(2**62) - 3])
    check_operator("Shrink", x, bias=1.0, expected=x - np.sign(x))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("op_type", "attributes", "gate"),
    [
        ("SwiGLU", {}, lambda x: x * sigmoid(x)),
        ("SwiGLU", {"alpha": 0.5}, lambda x: x * sigmoid(x / 2)),
        ("GeGLU", {"approximate": "tanh"}, tanh_gelu),
    ],
)
def test_gated_units_multiply_by_an_activation(op_type, attributes, gate, dtype):
    a, b = sample(dtype, 3, 17), sample(dtype, 3, 17, seed=1)
    expected = (gate(a.astype(np.float64)) * b).astype(dtype)
    check_operator(op_type, a, b, expected=expected, opset=29, **attributes, **TOLERANCE[dtype])


def test_gated_units_do_not_broadcast():
    check_operator_error("to have the shape", "SwiGLU", floats(2, 3), floats(3), opset=28)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("message", "op_type", "attributes"),
    [
        ("unknown approximation 'fast'", "Gelu", {"approximate": "fast"}),
        ("alpha, which is zero", "Celu", {"alpha": 0.0}),
    ],
)
def test_bad_attributes_are_refused(message, op_type, attributes, dtype):
    check_operator_error(message, op_type, sample(dtype, 3), **attributes)


each_microsoft_gelu = pytest.mark.parametrize(
    ("op_type", "biased", "attributes"),
    [
        ("Gelu", False, {}),
        ("BiasGelu", True, {}),
        ("FastGelu", False, {}),
        ("FastGelu", True, {}),
        ("QuickGelu", False, {}),
        ("QuickGelu", False, {"alpha": -0.5}),
    ],
)


@each_microsoft_gelu
@pytest.mark.parametrize("shape", [(7,), (2, 3, 37), (2, 0, 4)])
def test_microsoft_gelus_match_onnx_runtime(op_type, biased, attributes, shape):
    bias = [floats(shape[-1], seed=1)] if biased else []
    check_fused(op_type, 3 * floats(*shape), *bias, **attributes)


@each_microsoft_gelu
def test_microsoft_gelus_serve_float16(op_type, biased, attributes):
    check_float16(op_type, floats(3, 9), *[weights(9)] * biased, **attributes)


@each_microsoft_gelu
def test_a_microsoft_gelu_joins_the_product_before_it(op_type, biased, attributes):
    nodes = [
        node("MatMul", "x w", "p"),
        node(op_type, "p b" if biased else "p", "y", domain=MICROSOFT, **attributes),
    ]
    inputs = {"x": floats(2, 5, 8), "w": weights(8, 12, depth=8), "b": weights(12)}
    check_fused_steps(nodes, inputs, "Linear")


@pytest.mark.parametrize("op_type", ["BiasGelu", "FastGelu"])
def test_the_bias_of_a_gelu_must_span_the_last_axis(op_type):
    check_error_at_load(r"'x1' \(1\) to have the shape \(3\)", op_type, floats(2, 3), floats(1))


def test_model_may_import_domains_that_no_node_uses():
    x = floats(3)
    model = make_model([node("Neg", "x", "y")], {"x": x})
    for domain in ("com.microsoft.nchwc", "ai.onnx.training", "org.pytorch.aten"):
        model.opset_import.append(helper.make_opsetid(domain, 1))
    assert_same(load(model).run(None, {"x": x}), [np.negative(x)])
