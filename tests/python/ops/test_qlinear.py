"""The eight-bit operators of com.microsoft, against ONNX Runtime.

Its products saturate on some processors, so weights here keep to seven bits.
"""

import numpy as np
import pytest

from tests.python.models import Weight, assert_same, check, floats, run, sample
from tests.python.ops.microsoft import check_fused, check_fused_error, fused, i32
from tests.python.peer import peer_result
from tests.python.steps import scalar

each_type = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def codes(dtype, *shape, seed=0):
    """Over the type's whole range."""
    return np.asarray(np.random.default_rng(seed).integers(256, size=shape)).astype(dtype)


def weight_codes(*shape, dtype=np.int8, seed=0):
    return Weight(
        (sample(np.int8, *shape, seed=seed) // 2 + (dtype == np.uint8) * 64).astype(dtype)
    )


def parameters(dtype, scale, offset=3):
    """A scale, and a zero point near the middle of the range."""
    return scalar(scale), scalar(offset + (128 if dtype == np.uint8 else 0), dtype)


def operand(dtype, *shape, scale=0.0317, seed=0):
    return codes(dtype, *shape, seed=seed), *parameters(dtype, scale, 3 - seed)


def scales(*shape):
    return Weight(np.abs(floats(*shape)) / 100 + 0.001)


def check_codes(op_type, *inputs, **attributes):
    """The two engines round in different places, so a result that lies on a tie may differ."""
    nodes, values = fused(op_type, *inputs, **attributes)
    (expected,) = peer_result(nodes, values)
    (actual,) = run(nodes, values)

    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert len(np.unique(expected)) > 3
    distances = np.abs(actual.astype(int) - expected)
    assert distances.max() <= 1
    assert distances.mean() < 0.01
    check(nodes, values, expected=actual)


@each_type
@pytest.mark.parametrize("op_type", ["QLinearAdd", "QLinearMul"])
@pytest.mark.parametrize("shape", [(2, 5, 19), (5, 1), ()])
def test_binary_operators_broadcast(dtype, op_type, shape):
    other = operand(dtype, *shape, scale=0.0173, seed=1)
    check_codes(op_type, *operand(dtype, 2, 5, 19), *other, *parameters(dtype, 0.0531))


@each_type
def test_a_zero_point_that_is_left_out_is_zero(dtype):
    """ONNX Runtime's schemas allow it, but loading such a node aborts it."""
    x, zero = codes(dtype, 200), scalar(0, dtype)
    expected = run(*fused("QLinearLeakyRelu", x, scalar(0.113), zero, scalar(0.197), zero))
    check(*fused("QLinearLeakyRelu", x, scalar(0.113), None, scalar(0.197)), expected=expected)


@each_type
def test_activations(dtype):
    x = operand(dtype, 3, 100)
    check_codes("QLinearSigmoid", *x, *parameters(dtype, 1 / 255, -128))
    check_codes("QLinearLeakyRelu", *x, *parameters(dtype, 0.0211), alpha=0.2)


@each_type
@pytest.mark.parametrize("attributes", [{"opset": 13}, {"opset": 13, "axis": 1}, {"opset": 11}])
def test_softmax(dtype, attributes):
    result = parameters(dtype, 1 / 256, -128)
    check_codes("QLinearSoftmax", *operand(dtype, 9, 6, 7), *result, **attributes)


@each_type
def test_an_old_softmax_takes_every_axis_from_its_own_on(dtype):
    result = parameters(dtype, 1 / 256, -128)
    check_codes("QLinearSoftmax", *operand(dtype, 30, 2, 5), *result, opset=11, axis=1)


@each_type
@pytest.mark.parametrize("channels_last", [0, 1])
def test_average_pools(dtype, channels_last):
    inputs = *operand(dtype, 2, 11, 9, 13), *parameters(dtype, 0.0123)
    check_codes("QLinearGlobalAveragePool", *inputs, channels_last=channels_last)
    window = {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 1, 1, 1]}
    check_codes("QLinearAveragePool", *inputs, channels_last=channels_last, **window)


@each_type
def test_max_pool_with_channels_last(dtype):
    check_fused("NhwcMaxPool", codes(dtype, 1, 6, 7, 5), kernel_shape=[2, 3], needs_ranks=True)


@each_type
def test_concat_brings_its_operands_to_one_scale(dtype):
    parts = *operand(dtype, 4, 30), *operand(dtype, 4, 20, scale=0.0173, seed=1)
    check_codes("QLinearConcat", *parameters(dtype, 0.0317), *parts, axis=1)


@each_type
def test_where(dtype):
    branches = *operand(dtype, 4, 50), *operand(dtype, 50, scale=0.0173, seed=1)
    check_codes("QLinearWhere", sample(bool, 4, 50), *branches, *parameters(dtype, 0.0291))


def test_convolution_with_channels_last():
    weights = weight_codes(8, 5, 3, 3), scales(8), Weight(np.zeros(8, np.int8))
    inputs = *operand(np.uint8, 1, 7, 6, 5), *weights, *parameters(np.uint8, 0.21)
    check_codes("QLinearConv", *inputs, Weight(sample(np.int32, 8)), channels_last=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_quantize_and_dequantize(dtype):
    per_row = scales(3), Weight(sample(dtype, 3))
    check_fused("QuantizeLinear", floats(3, 20), *per_row, axis=0)
    check_fused("DequantizeLinear", sample(dtype, 3, 20), *per_row, axis=0)


@each_type
@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (1, 1)])
@pytest.mark.parametrize("addend", [(17,), (12, 17), (1,), None])
def test_gemm(dtype, trans_a, trans_b, addend):
    a = operand(dtype, *((20, 12) if trans_a else (12, 20)))
    b = weight_codes(*((17, 20) if trans_b else (20, 17))), scales(17), weight_codes(17)
    c = Weight(sample(np.int32, *addend) * 50) if addend else None
    attributes = {"transA": trans_a, "transB": trans_b, "alpha": 0.75}

    check_fused("QGemm", *a, *b, c, **attributes)
    check_codes("QGemm", *a, *b, c, *parameters(dtype, 0.13), **attributes)


@each_type
@pytest.mark.parametrize("columns", [(), (17,)])
def test_products_to_float(dtype, columns):
    b = weight_codes(20, 17, dtype=dtype)
    b_scale, b_zero = scales(*columns), weight_codes(*columns, dtype=dtype)
    a, a_scale, a_zero = operand(np.uint8, 2, 3, 20)
    bias = Weight(floats(17))

    check_fused("MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, bias)
    check_fused("MatMulIntegerToFloat", a, b, a_scale, b_scale)
    check_fused("DynamicQuantizeMatMul", floats(2, 3, 20), b, b_scale, b_zero, bias)


@pytest.mark.parametrize("columns", [(), (36,)])
def test_attention(columns):
    x, x_scale, x_zero = operand(np.uint8, 2, 5, 12, scale=0.005)
    start = x, weight_codes(12, 36), Weight(floats(36)), x_scale, scales(*columns)
    zeros = x_zero, weight_codes(*columns)

    check_fused("QAttention", *start, i32([5, 3]), *zeros, num_heads=3)
    past = floats(2, 2, 3, 4, 4)
    check_fused(
        "QAttention", *start, None, *zeros, past, num_heads=3, unidirectional=1, output_count=2
    )


@pytest.mark.parametrize("has_segments", [False, True])
def test_embedding(has_segments):
    ids = i32([[3, 0, 9], [1, 1, 2]])
    tables = [Weight(codes(np.uint8, *shape)) for shape in [(10, 8), (4, 8), (2, 8), (8,), (8,)]]
    table_scales = [scalar(0.01 * (i + 1)) for i in range(5)]
    zeros = [scalar(120 + i, np.uint8) for i in range(5)]
    if not has_segments:
        tables[2] = table_scales[2] = zeros[2] = None

    segments = ids % 2 if has_segments else None
    inputs = ids, segments, *tables, i32([[1, 1, 1], [1, 1, 0]]), *table_scales, *zeros
    check_fused("QEmbedLayerNormalization", *inputs, output_count=2, epsilon=1e-5)


@each_type
@pytest.mark.parametrize(("hidden", "per_gate"), [(6, False), (6, True), (70, True)])
def test_lstm(dtype, hidden, per_gate):
    w, r = (
        weight_codes(2, 5, 4 * hidden, dtype=dtype),
        weight_codes(2, hidden, 4 * hidden, dtype=dtype),
    )
    shape = (2, 4 * hidden) if per_gate else (2,)
    parameters = scales(*shape), Weight(np.full(shape, 64 * (dtype == np.uint8), dtype))
    state = Weight(floats(2, 8 * hidden)), i32([3, 3]), floats(2, 2, hidden), None, None
    attributes = {"hidden_size": hidden, "direction": "bidirectional", "output_count": 3}
    nodes, values = fused(
        "DynamicQuantizeLSTM", floats(3, 2, 5), w, r, *state, *parameters * 2, **attributes
    )

    actual = run(nodes, values)
    assert_same(actual, peer_result(nodes, values), atol=1e-5)
    check(nodes, values, expected=actual)
    fed = {name: x.array if isinstance(x, Weight) else x for name, x in values.items()}
    assert_same(run(nodes, fed), actual)


def test_lstm_stops_at_a_sequences_length():
    parameters = scales(1), Weight(np.zeros(1, np.int8))
    weights = weight_codes(1, 5, 24), weight_codes(1, 6, 24)
    inputs = floats(4, 1, 5), *weights, None, i32([2]), None, None, None, *parameters * 2
    check_fused("DynamicQuantizeLSTM", *inputs, hidden_size=6, output_count=3)


def test_a_scale_must_be_a_single_value():
    inputs = codes(np.uint8, 2, 3), scales(3), None, scalar(0.1)
    check_fused_error("to be a single value", "QLinearSigmoid", *inputs)


def test_operands_must_be_whole_and_of_one_type():
    a, b = operand(np.uint8, 4), operand(np.int8, 4)
    check_fused_error("needs input 3 to be uint8", "QLinearAdd", *a, *b, scalar(0.1))
    check_fused_error("cannot do without input 6", "QLinearAdd", *a, *a)
    check_fused_error("cannot do without input 6", "QLinearConcat", *a[1:], *a, a[0], axis=0)
