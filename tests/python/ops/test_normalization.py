import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    Weight,
    check,
    check_operator,
    check_operator_error,
    floats,
    node,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large

EPSILON = float(np.float32(1e-5))


def close(dtype=np.float32):
    return dict.fromkeys(["rtol", "atol"], 20 * np.finfo(dtype).eps)


def softmax(op_type, x, axis):
    shifted = x.astype(np.float64) - x.max(axis, keepdims=True)
    logarithm = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return (logarithm if op_type == "LogSoftmax" else np.exp(logarithm)).astype(x.dtype)


def standardized(x, axis, *, centre=True, epsilon=EPSILON):
    """The result, the mean and the inverse deviation over the axes from `axis` on, in float64."""
    axes, x = tuple(range(axis % x.ndim, x.ndim)), x.astype(np.float64)
    mean = x.mean(axes, keepdims=True) if centre else 0
    factor = 1 / np.sqrt(np.square(x - mean).mean(axes, keepdims=True) + epsilon)
    return (x - mean) * factor, mean, factor


def per_channel(parameter, x):
    return parameter.reshape(parameter.shape + (1,) * (x.ndim - 1 - parameter.ndim))


def group_normalized(x, scale, bias, groups):
    y = standardized(x.reshape(len(x), groups, -1), 2)[0].reshape(x.shape)
    return (y * per_channel(scale, x) + per_channel(bias, x)).astype(x.dtype)


def batch_normalized(x, *parameters):
    scale, bias, mean, variance = (per_channel(p, x).astype(np.float64) for p in parameters)
    return ((x - mean) / np.sqrt(variance + EPSILON) * scale + bias).astype(x.dtype)


def batch_parameters(dtype, *shape):
    return [np.abs(sample(dtype, *shape, seed=seed)) + dtype(0.5) for seed in range(4)]


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_softmax_runs_along_any_axis_without_overflow(op_type, dtype, axis):
    x = sample(dtype, 2, 19, 1, 37) * 3 + 1000
    x[0, 3, 0, 5] = -np.inf if axis != 2 else 0
    check_operator(op_type, x, axis=axis, expected=softmax(op_type, x, axis), **close(dtype))


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    ("opset", "attributes", "axes"),
    [(7, {}, (1, 2)), (12, {"axis": 0}, (0, 1, 2)), (12, {"axis": -1}, 2), (13, {}, 2)],
)
def test_softmax_flattens_before_opset_13(op_type, opset, attributes, axes):
    x = floats(2, 3, 4)
    check_operator(
        op_type, x, opset=opset, expected=softmax(op_type, x, axes), **attributes, **close()
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_keeps_nan_to_its_line(dtype):
    x = np.array([[0, np.nan], [-np.inf, -np.inf], [1, 1]], dtype)
    expected = np.array([[np.nan, np.nan], [np.nan, np.nan], [0.5, 0.5]], dtype)
    check_operator("Softmax", x, expected=expected)


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("axis", [1, 2])
def test_a_large_softmax_is_split_over_threads(op_type, axis):
    x = floats(3, 16, 1301)
    check_large(op_type, x, axis=axis, expected=softmax(op_type, x, axis), **close())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("axis", "scale_shape", "bias_shape"),
    [
        (-1, (5,), (5,)),
        (-1, (1, 1, 5), None),
        (1, (5, 5), (5, 5)),
        (0, (2, 5, 5), None),
        (1, (5,), (5, 1)),
        (-1, (5, 1), (5,)),
        (-1, (), None),
        (-1, (5,), (2, 1, 5)),
    ],
)
def test_layer_norm_broadcasts_its_parameters_and_gives_its_statistics(
    dtype, axis, scale_shape, bias_shape
):
    x, scale = sample(dtype, 2, 5, 5), sample(dtype, *scale_shape, seed=1)
    bias = [] if bias_shape is None else [sample(dtype, *bias_shape, seed=2)]
    y, mean, factor = standardized(x, axis)
    y = (y * scale + sum(bias)).astype(dtype)

    check_operator("LayerNormalization", x, scale, *bias, axis=axis, expected=y, **close(dtype))
    expected = [y, np.float32(mean), np.float32(factor)]
    check_operator(
        "LayerNormalization",
        x,
        scale,
        *bias,
        axis=axis,
        output_count=3,
        expected=expected,
        **close(),
    )


def test_layer_norm_may_give_only_its_last_statistic():
    x, scale = floats(3, 4), floats(4)
    y, _, factor = standardized(x, 1, epsilon=0.5)
    nodes = [node("LayerNormalization", "x scale", "y _ factor", epsilon=0.5)]
    check(
        nodes,
        {"x": x, "scale": scale},
        expected=[np.float32(y * scale), np.float32(factor)],
        **close(),
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("axis", "scale_shape"), [(-1, (7,)), (1, (3, 7)), (1, (7,))])
def test_rms_norm_leaves_the_mean_in(dtype, axis, scale_shape):
    x, scale = sample(dtype, 2, 3, 7) + 2, sample(dtype, *scale_shape)
    expected = (standardized(x, axis, centre=False)[0] * scale).astype(dtype)
    check_operator(
        "RMSNormalization", x, scale, axis=axis, opset=23, expected=expected, **close(dtype)
    )


@pytest.mark.parametrize("scale_shape", [(131,), (99, 1)])
def test_a_large_layer_norm_is_split_over_threads(scale_shape):
    x, scale = floats(5, 99, 131), floats(*scale_shape)
    check_large(
        "LayerNormalization",
        x,
        scale,
        expected=np.float32(standardized(x, 2)[0] * scale),
        **close(),
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(4, 3), (2, 3, 5), (2, 11, 3, 4), (2, 1, 3, 4), (1, 3, 1, 1)])
@pytest.mark.parametrize("wrap", [np.asarray, Weight])
def test_batch_norm_applies_stored_statistics(dtype, shape, wrap):
    x, parameters = sample(dtype, *shape), batch_parameters(dtype, shape[1])
    expected = batch_normalized(x, *parameters)
    check_operator(
        "BatchNormalization", x, *map(wrap, parameters), expected=expected, **close(dtype)
    )


@pytest.mark.parametrize("wrap", [np.asarray, Weight])
def test_batch_norm_takes_a_vector_as_one_channel_and_once_had_parameters_per_pixel(wrap):
    for x, shape, options in [
        (floats(5), (1,), {}),
        (floats(2, 3, 4), (3, 4), {"opset": 7, "spatial": 0}),
    ]:
        parameters = batch_parameters(np.float32, *shape)
        expected = batch_normalized(x, *parameters)
        check_operator(
            "BatchNormalization", x, *map(wrap, parameters), expected=expected, **options, **close()
        )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(2, 6, 7), (3, 12, 4, 5), (1, 6, 1, 9), (2, 6, 2, 3, 4)])
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_groups_and_instances_have_their_own_statistics(dtype, shape, groups):
    x, scale, bias = sample(dtype, *shape), sample(dtype, shape[1]), sample(dtype, shape[1], seed=1)
    expected = group_normalized(x, scale, bias, groups)
    check_operator(
        "GroupNormalization", x, scale, bias, num_groups=groups, expected=expected, **close(dtype)
    )
    if groups == shape[1]:
        check_operator(
            "InstanceNormalization", x, scale, bias, opset=7, expected=expected, **close(dtype)
        )


def test_a_group_shares_its_parameters_before_opset_21():
    x, scale, bias = floats(2, 6, 5), floats(2), floats(2, seed=1)
    expected = group_normalized(x, scale.repeat(3), bias.repeat(3), 2)
    check_operator(
        "GroupNormalization", x, scale, bias, num_groups=2, opset=18, expected=expected, **close()
    )


def test_a_large_mean_does_not_cancel_the_variance():
    x = np.float32(4096 + np.tile([-1, 1], (1, 2, 32)))
    ones, zeros = np.ones(2, np.float32), np.zeros(2, np.float32)
    expected = group_normalized(x, ones, zeros, 2)
    check_operator("InstanceNormalization", x, ones, zeros, expected=expected, **close())


@pytest.mark.parametrize("checker", [check_large, check_in_channel_windows])
def test_large_images_are_split_over_threads_and_may_be_channel_windows(checker):
    x, parameters = floats(2, 12, 95, 97), batch_parameters(np.float32, 12)
    checker(
        "BatchNormalization", x, *parameters, expected=batch_normalized(x, *parameters), **close()
    )
    expected = group_normalized(x, *parameters[:2], 3)
    checker("GroupNormalization", x, *parameters[:2], num_groups=3, expected=expected, **close())
    checker("Softmax", x, axis=1, expected=softmax("Softmax", x, 1), **close())


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 3, 0)])
def test_empty_tensors_pass_through(shape):
    x, three = floats(*shape), floats(3)
    check_operator("Softmax", x, expected=x)
    check_operator("LayerNormalization", x, floats(shape[2]), expected=x)
    check_operator("InstanceNormalization", x, three, three, expected=x)
    check_operator("BatchNormalization", x, three, three, three, three, expected=x)


def test_the_statistics_of_an_empty_row_are_nan():
    expected = [floats(2, 0), np.full((2, 1), np.nan, np.float32)]
    check_operator("LayerNormalization", floats(2, 0), floats(0), output_count=2, expected=expected)


@pytest.mark.parametrize(
    ("message", "op_type", "shapes", "attributes"),
    [
        ("axis 3, which is out of range", "Softmax", [], {"axis": 3}),
        (r"cannot broadcast 'x1' \(3\)", "LayerNormalization", [(3,)], {}),
        ("cannot broadcast 'x2'", "LayerNormalization", [(4,), (1, 1, 1, 4)], {}),
        (r"'x4' \(4\) to have the shape \(6\)", "BatchNormalization", [(6,)] * 3 + [(4,)], {}),
        ("training", "BatchNormalization", [(6,)] * 4, {"training_mode": 1}),
        (r"'x2' \(1\) to have the shape \(6\)", "InstanceNormalization", [(6,), (1,)], {}),
        ("into 4 groups", "GroupNormalization", [(6,)] * 2, {"num_groups": 4}),
        ("num_groups 0", "GroupNormalization", [(6,)] * 2, {"num_groups": 0}),
    ],
)
def test_bad_parameters_are_refused(message, op_type, shapes, attributes):
    parameters = [floats(*shape) for shape in shapes]
    check_operator_error(message, op_type, floats(2, 6, 4), *parameters, **attributes)
