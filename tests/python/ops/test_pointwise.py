import math

import numpy as np
import pytest

from tests.python.models import Weight, check_operator, check_operator_error, floats

# 101 is a multiple of no vector's width.
X = np.concatenate([np.linspace(-12, 12, 95), [0, 1e-20, -100, 100, 1e30, np.nan]])
TOLERANCE = {"rtol": 2e-6, "atol": 1e-6}


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def tanh_gelu(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


@pytest.mark.parametrize(
    ("op_type", "attributes", "function"),
    [
        ("Relu", {}, lambda x: np.maximum(x, 0)),
        ("LeakyRelu", {}, lambda x: np.where(x < 0, 0.01 * x, x)),
        ("LeakyRelu", {"alpha": 1.5}, lambda x: np.where(x < 0, 1.5 * x, x)),
        ("Elu", {}, lambda x: np.where(x < 0, np.expm1(x), x)),
        ("Elu", {"alpha": 0.5}, lambda x: np.where(x < 0, 0.5 * np.expm1(x), x)),
        ("Sigmoid", {}, sigmoid),
        ("HardSigmoid", {}, lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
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
def test_activations_follow_their_definitions(op_type, attributes, function):
    x = np.stack([X, -X]).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(np.float32)
    check_operator(op_type, x, expected=expected, opset=24, **attributes, **TOLERANCE)


@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (3, 1, 5), (2, 4100)])
def test_an_activation_takes_any_shape(shape):
    check_operator("Relu", floats(*shape))


@pytest.mark.parametrize("shape", [(), (5,), (3, 1, 1), (2, 3, 4, 5)])
def test_prelu_broadcasts_its_slope(shape):
    x, slope = floats(2, 3, 4, 5), floats(*shape, seed=1)
    for given in (slope, Weight(slope)):
        check_operator("PRelu", x, given, expected=np.where(x < 0, slope * x, x))


def test_gelu_refuses_an_unknown_approximation():
    check_operator_error("unknown approximation 'fast'", "Gelu", floats(3), approximate="fast")
