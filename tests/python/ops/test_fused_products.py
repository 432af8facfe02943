import itertools

import pytest

from tests.python.models import check, floats
from tests.python.ops.microsoft import (
    check_error_at_load,
    check_float16,
    check_fused,
    check_fused_error,
    check_fused_steps,
    check_refused,
    check_refused_without_ranks,
    fused,
)
from tests.python.steps import CLOSE, weights

BOTH_WAYS = list(itertools.product([0, 1], repeat=2))
IMAGE = floats(2, 4, 6, 5)
FILTER = weights(8, 4, 3, 3, depth=36)


@pytest.mark.parametrize(("trans_a", "trans_b"), BOTH_WAYS)
@pytest.mark.parametrize(("batch_a", "batch_b"), [((), ()), ((2, 1), (3,)), ((2,), ())])
def test_matmul_transposes_and_scales(trans_a, trans_b, batch_a, batch_b):
    a = floats(*batch_a, *((4, 5) if trans_a else (5, 4)))
    b = floats(*batch_b, *((6, 4) if trans_b else (4, 6)))
    check_fused("FusedMatMul", a, b, transA=trans_a, transB=trans_b, alpha=0.3)


@pytest.mark.parametrize(("a", "b"), [((3,), (4, 3)), ((3,), (3,)), ((3, 0), (4, 3))])
def test_matmul_transposes_no_vector(a, b):
    check_fused("FusedMatMul", floats(*a), floats(*b), transA=1, transB=1)


def test_matmul_transposes_a_matrix_before_a_vector():
    a, b = floats(3, 4), floats(3)
    check(*fused("FusedMatMul", a, b, transA=1), expected=a.T @ b, **CLOSE)


@pytest.mark.parametrize(("trans_a", "trans_b"), BOTH_WAYS)
@pytest.mark.parametrize(("inside_a", "inside_b"), BOTH_WAYS[1:])
@pytest.mark.parametrize("batch", [(2,), (2, 3)])
def test_matmul_with_the_batch_inside(trans_a, trans_b, inside_a, inside_b, batch):
    def side(matrix, transposed, inside):
        rows, columns = matrix[::-1] if transposed else matrix
        return floats(rows, *batch, columns) if inside else floats(*batch, rows, columns)

    a, b = side((5, 4), trans_a, inside_a), side((4, 6), trans_b, inside_b)
    flags = {"transA": trans_a, "transB": trans_b, "transBatchA": inside_a, "transBatchB": inside_b}
    check_fused("FusedMatMul", a, b, needs_ranks=True, **flags)


def test_batch_inside_needs_ranks_of_three_or_more():
    a, b = floats(2, 2, 2), floats(2, 2)
    check_fused_error("'x1' .* rank 3", "FusedMatMul", a, b, transBatchA=1)
    check_fused_error("'x0' .* rank 3 or more", "FusedMatMul", b, b, transBatchB=1)
    check_refused_without_ranks("transBatchB .* unknown", "FusedMatMul", a, a, transBatchB=1)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Celu", {"alpha": 0.7}),
        ("Elu", {"alpha": 0.7}),
        ("HardSigmoid", {"alpha": 0.3, "beta": 0.4}),
        ("LeakyRelu", {"alpha": 0.3}),
        ("ParametricSoftplus", {"alpha": 0.3, "beta": 1.4}),
        ("Relu", {}),
        ("ScaledTanh", {"alpha": 0.3, "beta": 1.4}),
        ("Selu", {"alpha": 0.3, "gamma": 1.4}),
        ("Sigmoid", {}),
        ("Softplus", {}),
        ("Softsign", {}),
        ("Tanh", {}),
        ("ThresholdedRelu", {"alpha": 0.3}),
    ],
)
def test_gemm_activations(activation, parameters):
    attributes = {f"activation_{name}": value for name, value in parameters.items()}
    inputs = floats(5, 4), weights(4, 6), weights(6)
    check_fused("FusedGemm", *inputs, activation=activation, **attributes)


@pytest.mark.parametrize("rows", [5, 0])
def test_gemm_keeps_its_own_attributes(rows):
    inputs = floats(4, rows), floats(6, 4), floats(rows, 1)
    attributes = {"transA": 1, "transB": 1, "alpha": 0.5, "beta": 2.0, "activation_alpha": 0.1}
    check_fused("FusedGemm", *inputs, activation="LeakyRelu", **attributes)


@pytest.mark.parametrize(
    "activation",
    [
        {},
        {"activation": "Clip", "activation_params": [-0.2, 0.6]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
        {"activation": "HardSwish"},
        {"activation": "LeakyRelu", "activation_params": [0.3]},
        {"activation": "Relu"},
        {"activation": "Sigmoid"},
        {"activation": "Tanh"},
    ],
)
@pytest.mark.parametrize("addend", [None, floats(2, 8, 4, 3)])
def test_conv_is_one_step_with_any_activation(activation, addend):
    model = fused("FusedConv", IMAGE, FILTER, weights(8), addend, **activation)
    check_fused_steps(*model, "Conv")


@pytest.mark.parametrize(
    ("inputs", "attributes"),
    [
        ((IMAGE, floats(6, 2, 2, 2)), {"group": 2, "strides": [2, 1], "dilations": [1, 2]}),
        ((IMAGE, FILTER, None, floats(2, 8, 6, 5)), {"pads": [1, 1, 1, 1]}),
        ((floats(1, 2, 9), weights(3, 2, 4), floats(3)), {"auto_pad": "SAME_LOWER"}),
        ((floats(0, 4, 6, 5), FILTER), {}),
    ],
)
def test_conv_keeps_its_own_attributes(inputs, attributes):
    check_fused("FusedConv", *inputs, activation="Relu", **attributes)


def test_constant_weights_are_packed():
    x, w = floats(5, 4), weights(6, 4)
    check_fused_steps(*fused("FusedMatMul", x, w, transB=1, alpha=0.5), "Linear")
    check_fused_steps(*fused("FusedGemm", x, w, weights(6), transB=1, activation="Tanh"), "Linear")


def test_float16():
    check_float16("FusedMatMul", floats(2, 5, 4), weights(6, 4), transB=1, alpha=0.3)
    check_float16("FusedGemm", floats(5, 4), weights(4, 6), weights(6), activation="Tanh")
    check_float16("FusedConv", IMAGE, FILTER, weights(8), floats(2, 8, 4, 3), activation="Relu")


def test_unknown_activation_is_refused():
    check_refused("activation 'Abs'", "FusedConv", IMAGE, FILTER, activation="Abs")
    check_refused("activation 'Abs'", "FusedGemm", floats(2, 2), floats(2, 2), activation="Abs")


def test_activation_needs_its_parameters():
    clip = {"activation": "Clip", "activation_params": [0.0]}
    check_fused_error("1 activation_params, but Clip takes 2", "FusedConv", IMAGE, FILTER, **clip)
    x = floats(2, 2)
    check_fused_error("attribute 'activation_alpha'", "FusedGemm", x, x, activation="Elu")


def test_addend_must_have_the_shape_of_the_output():
    inputs = IMAGE, FILTER, None, floats(2, 8, 1, 1)
    check_error_at_load(r"shape of its output, \(2,8,4,3\)", "FusedConv", *inputs)
