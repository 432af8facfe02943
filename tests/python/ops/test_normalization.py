import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    Weight,
    check,
    check_operator,
    check_operator_error,
    floats,
    ints,
    node,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large
from tests.python.steps import spell

EPSILON = float(np.float32(1e-5))


def close(dtype=np.float32):
    return dict.fromkeys(["rtol", "atol"], 20 * np.finfo(dtype).eps)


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


@pytest.mark.parametrize(("dtype", "mean"), [(np.float32, 2**14), (np.float64, 2**40)])
@pytest.mark.parametrize(
    ("op_type", "parameters", "attributes"),
    [
        ("InstanceNormalization", [[1, 1], [0, 0]], {}),
        ("GroupNormalization", [[1, 1], [0, 0]], {"num_groups": 1}),
        ("LayerNormalization", [[1] * 64], {}),
        ("MeanVarianceNormalization", [], {"axes": [0, 2]}),
        ("BatchNormalization", [[1, 1], [0, 0]] * 2, {"training_mode": 1}),
    ],
)
def test_a_large_mean_does_not_cancel_the_variance(dtype, mean, op_type, parameters, attributes):
    deviations = np.tile(np.array([-1, 1], dtype), (2, 2, 32))
    parameters = [np.array(values, dtype) for values in parameters]
    check_operator(
        op_type, mean + deviations, *parameters, expected=deviations, rtol=EPSILON, **attributes
    )


def test_a_spelt_out_layer_norm_takes_a_vector_and_its_scale_first():
    nodes = spell(
        "ReduceMean x axes mean; Sub x mean deviation; Mul deviation deviation square;"
        "ReduceMean square axes variance; Add variance epsilon sum; Sqrt sum root;"
        "Div deviation root standard; Mul scale standard y"
    )
    x, scale = floats(6), floats(6, seed=1)
    constants = {"axes": ints(-1), "epsilon": Weight(np.float32(EPSILON)), "scale": Weight(scale)}
    check(
        nodes, {"x": x} | constants, expected=np.float32(standardized(x, 0)[0] * scale), **close()
    )


def test_a_chain_that_drops_the_axis_is_not_a_layer_norm():
    nodes = [
        node("ReduceMean", "x axes", "mean", keepdims=0),
        node("Sub", "x mean", "deviation"),
        node("Mul", "deviation deviation", "square"),
        node("ReduceMean", "square axes", "variance", keepdims=0),
        node("Add", "variance epsilon", "sum"),
        node("Sqrt", "sum", "root"),
        node("Div", "deviation root", "y"),
    ]
    x = floats(4, 4)
    deviation = x - x.mean(1)
    expected = deviation / np.sqrt(np.square(deviation).mean(1) + EPSILON)
    inputs = {"x": x, "axes": ints(-1), "epsilon": Weight(np.float32(EPSILON))}
    check(nodes, inputs, expected=expected, **close())


@pytest.mark.parametrize(
    ("shape", "opset", "attributes"),
    [
        ((4, 3, 2, 5), 15, {"training_mode": 1}),
        ((4, 3), 14, {"training_mode": 1}),
        ((6,), 15, {"training_mode": 1}),
        ((4, 3, 2), 9, {}),
        ((4, 3, 2), 7, {"spatial": 0}),
    ],
)
@pytest.mark.parametrize("dtype", FLOATS)
def test_batch_norm_trains_on_its_own_statistics(shape, opset, attributes, dtype):
    x = sample(dtype, *shape)
    axes = (0,) if "spatial" in attributes else (0, *range(2, x.ndim))
    mean, variance = np.atleast_1d(x.mean(axes), x.var(axes))
    scale, bias, *stored = batch_parameters(dtype, *mean.shape)
    expected = [batch_normalized(x, scale, bias, mean, variance)]
    expected += [0.75 * stored[0] + 0.25 * mean, 0.75 * stored[1] + 0.25 * variance]
    expected += [mean, variance] if opset < 14 else []
    options = {"opset": opset, "output_count": len(expected), "momentum": 0.75} | attributes
    check_operator(
        "BatchNormalization", x, scale, bias, *stored, expected=expected, **options, **close(dtype)
    )


def check_after_a_narrow_region(op_type, x, *parameters, expected, opset=23, **attributes):
    """Float16 that comes from another operator is still in float32, which must not change types."""
    names = [f"p{i}" for i in range(len(parameters))]
    nodes = [
        node("Neg", "negated", "x"),
        node(op_type, ["x", *names], [f"y{i}" for i in range(len(expected))], **attributes),
    ]
    inputs = {"negated": -x} | dict(zip(names, parameters, strict=True))
    check(nodes, inputs, expected=expected, opset=opset, rtol=2**-7, atol=1e-6)


@pytest.mark.parametrize("types", ["eff", "fee", "efe", "dfe", "fdd", "eed", "eee"])
def test_batch_norm_and_rms_norm_mix_types(types):
    x = sample(types[0], 4, 3)
    scale, bias = batch_parameters(np.dtype(types[1]).type, 3)[:2]
    stored = batch_parameters(np.dtype(types[2]).type, 3)[2:]
    inputs = x, scale, bias, *stored
    check_after_a_narrow_region("BatchNormalization", *inputs, expected=[batch_normalized(*inputs)])

    own = np.float64(x).mean(0), np.float64(x).var(0)
    expected = [batch_normalized(x, scale, bias, *own)]
    expected += [
        (0.9 * old + 0.1 * new).astype(old.dtype) for old, new in zip(stored, own, strict=True)
    ]
    check_after_a_narrow_region("BatchNormalization", *inputs, training_mode=1, expected=expected)

    expected = [(standardized(x, 1, centre=False)[0] * scale).astype(scale.dtype)]
    check_after_a_narrow_region("RMSNormalization", x, scale, expected=expected)


@pytest.mark.parametrize("dtype", [np.float16, *FLOATS])
@pytest.mark.parametrize(("stash_type", "stash"), [(1, np.float32), (16, ml_dtypes.bfloat16)])
def test_layer_norm_gives_its_statistics_in_the_stash_type(dtype, stash_type, stash):
    x = sample(dtype, 2, 5)
    y, mean, factor = standardized(x, 1)
    expected = [y.astype(dtype), mean.astype(stash), factor.astype(stash)]
    check_after_a_narrow_region(
        "LayerNormalization", x, np.ones(5, dtype), stash_type=stash_type, expected=expected
    )


@pytest.mark.parametrize(
    ("op_type", "parameters", "attributes"),
    [
        ("LayerNormalization", [[1, 1]], {}),
        ("RMSNormalization", [[1, 1]], {}),
        ("GroupNormalization", [[1, 1], [0, 0]], {"num_groups": 1}),
    ],
)
def test_a_float64_stash_holds_squares_that_float32_cannot(op_type, parameters, attributes):
    signs = np.float32([[-1, 1]])
    options = {"stash_type": 11, "opset": 23} | attributes
    check_operator(op_type, signs * 1e30, *np.float32(parameters), expected=signs, **options)


def local_response(x, size, alpha=1e-4, beta=0.75, bias=1.0):
    squares = np.float64(x) ** 2
    windows = [
        squares[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(x.shape[1])
    ]
    sums = np.stack([window.sum(1) for window in windows], 1)
    return (x / (bias + float(np.float32(alpha)) / size * sums) ** beta).astype(x.dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((2, 7, 3, 13), {"size": 5}),
        ((2, 7, 3), {"size": 4, "alpha": 2.0, "beta": 0.5, "bias": 3.0}),
        ((3, 6), {"size": 1, "alpha": 1.0, "bias": 0.0}),
        ((1, 3, 2, 2, 2), {"size": 2**62, "alpha": 2.0**62}),
        ((1, 4, 2), {"size": 2, "alpha": 0.125, "beta": 2.0, "bias": -5.0}),
    ],
)
def test_local_response_sums_neighbouring_channels(dtype, shape, attributes):
    x = sample(dtype, *shape)
    check_operator("LRN", x, expected=local_response(x, **attributes), **attributes, **close(dtype))


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, np.float64), (-1, np.float16)])
def test_lp_normalization_divides_by_a_norm_and_leaves_zeros(p, axis, dtype):
    x = sample(dtype, 3, 4, 5)
    x[0, 0, :] = x[0, :, 0] = x[:, 0, 0] = 0
    norms = np.linalg.norm(np.float64(x), p, axis, keepdims=True)
    expected = (x / np.where(norms == 0, 1, norms)).astype(dtype)
    check_operator("LpNormalization", x, axis=axis, p=p, expected=expected, **close(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("opset", "attributes"), [(9, {}), (13, {"axes": [-1, 1]}), (29, {"epsilon": 0.5})]
)
def test_mean_variance_normalization_adds_epsilon_after_the_root(dtype, opset, attributes):
    x, axes = sample(dtype, 2, 3, 4, 5), tuple(attributes.get("axes", [0, 2, 3]))
    epsilon = float(np.float32(attributes.get("epsilon", 1e-9)))
    expected = (x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + epsilon)
    check_operator(
        "MeanVarianceNormalization", x, opset=opset, expected=expected, **attributes, **close(dtype)
    )


@pytest.mark.parametrize("checker", [check_large, check_in_channel_windows])
def test_large_images_are_split_over_threads_and_may_be_channel_windows(checker):
    x, parameters = floats(2, 12, 95, 97), batch_parameters(np.float32, 12)
    checker(
        "BatchNormalization", x, *parameters, expected=batch_normalized(x, *parameters), **close()
    )
    expected = group_normalized(x, *parameters[:2], 3)
    checker("GroupNormalization", x, *parameters[:2], num_groups=3, expected=expected, **close())
    checker("LRN", x, size=5, alpha=1.0, expected=local_response(x, 5, 1.0), **close())


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 3, 0)])
def test_empty_tensors_pass_through(shape):
    x, three = floats(*shape), floats(3)
    check_operator("LpNormalization", x, expected=x)
    check_operator("LRN", x, size=3, expected=x)
    check_operator("MeanVarianceNormalization", x, axes=[0, 2], expected=x)
    check_operator("LayerNormalization", x, floats(shape[2]), expected=x)
    check_operator("InstanceNormalization", x, three, three, expected=x)
    check_operator("BatchNormalization", x, three, three, three, three, expected=x)


def test_the_statistics_of_an_empty_row_are_nan():
    expected = [floats(2, 0), np.full((2, 1), np.nan, np.float32)]
    check_operator("LayerNormalization", floats(2, 0), floats(0), output_count=2, expected=expected)


@pytest.mark.parametrize(
    ("message", "op_type", "shapes", "attributes"),
    [
        (r"cannot broadcast 'x1' \(3\)", "LayerNormalization", [(3,)], {}),
        ("cannot broadcast 'x2'", "LayerNormalization", [(4,), (1, 1, 1, 4)], {}),
        (r"'x4' \(4\) to have the shape \(6\)", "BatchNormalization", [(6,)] * 3 + [(4,)], {}),
        ("only in training_mode", "BatchNormalization", [(6,)] * 4, {"output_count": 3}),
        ("has size 0", "LRN", [], {"size": 0}),
        ("has p 3", "LpNormalization", [], {"p": 3}),
        ("axis 3, which is out of range", "MeanVarianceNormalization", [], {}),
        ("int32 as 'stash_type'", "LayerNormalization", [(4,)], {"stash_type": 6}),
        (r"'x2' \(1\) to have the shape \(6\)", "InstanceNormalization", [(6,), (1,)], {}),
        ("into 4 groups", "GroupNormalization", [(6,)] * 2, {"num_groups": 4}),
        ("num_groups 0", "GroupNormalization", [(6,)] * 2, {"num_groups": 0}),
    ],
)
def test_bad_parameters_are_refused(message, op_type, shapes, attributes):
    parameters = [floats(*shape) for shape in shapes]
    check_operator_error(message, op_type, floats(2, 6, 4), *parameters, **attributes)
