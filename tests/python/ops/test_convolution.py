import math

import numpy as np
import pytest

import redshank
from tests.python.models import (
    Weight,
    assert_same,
    check,
    check_operator,
    check_operator_error,
    feed_of,
    floats,
    load,
    make_model,
    one_node,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, steps_of, weights, without_shapes

# The transforms of F(4,3) multiply rounding errors by about ten.
WINOGRAD = {"rtol": 1e-4, "atol": 1e-4}


def convolution(image, kernel, op_type="Conv", **attributes):
    """A model of one convolution, with a bias."""
    groups = attributes.get("group", 1)
    outputs = kernel[0] if op_type == "Conv" else kernel[1] * groups
    filters = weights(*kernel, depth=math.prod(kernel) // outputs)
    return one_node(op_type, floats(*image), filters, weights(outputs), **attributes)


def check_convolution(nodes, inputs):
    """Checks it as it is, then without its bias, and then with weights that are fed."""
    expected = peer_result(nodes, inputs)
    check(nodes, inputs, expected=expected, **CLOSE)

    del nodes[0].input[2]
    fed = {"x0": inputs["x0"], "x1": inputs["x1"].array}
    check(nodes, fed, expected=peer_result(nodes, fed), **CLOSE)


@pytest.mark.parametrize(
    ("image", "kernel", "attributes"),
    [
        ((2, 9, 17), (5, 9, 3), {}),
        ((1, 8, 30), (20, 8, 5), {"strides": [3], "dilations": [2], "pads": [4, 1]}),
        ((2, 13, 5, 7), (19, 13, 1, 1), {}),
        ((1, 16, 7, 7), (33, 16, 1, 1), {"strides": [2, 2]}),
        ((1, 8, 4, 4), (8, 8, 1, 1), {"pads": [1, 0, 2, 1]}),
        ((2, 9, 8, 9), (17, 9, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((1, 9, 8, 9), (7, 9, 2, 4), {"pads": [0, 3, 2, 1], "strides": [2, 1]}),
        ((1, 8, 11, 9), (1, 8, 3, 3), {"dilations": [3, 2], "pads": [3, 2, 3, 2]}),
        ((1, 8, 2, 2), (4, 8, 3, 3), {"pads": [5, 5, 5, 5]}),
        ((3, 8, 3, 3), (40, 8, 3, 3), {}),
        ((1, 8, 4, 5, 6), (9, 8, 2, 3, 2), {"pads": [1, 0, 1, 0, 2, 1], "strides": [1, 2, 2]}),
        ((1, 8, 7, 8), (4, 8, 4, 3), {"auto_pad": "SAME_UPPER", "strides": [1, 2]}),
        ((1, 8, 7, 8), (4, 8, 4, 3), {"auto_pad": "SAME_LOWER", "strides": [1, 2]}),
        ((1, 8, 7, 8), (4, 8, 4, 3), {"auto_pad": "VALID", "strides": [2, 2]}),
        ((1, 8, 8, 8), (4, 8, 1, 1), {"auto_pad": "SAME_UPPER", "strides": [3, 3]}),
        ((2, 12, 6, 5), (15, 4, 3, 3), {"group": 3, "pads": [1, 1, 1, 1]}),
        ((1, 32, 5, 5), (64, 16, 1, 1), {"group": 2}),
        ((1, 5, 6, 6), (15, 1, 3, 3), {"group": 5, "pads": [1, 1, 1, 1]}),
        ((1, 6, 6, 6), (3, 2, 3, 3), {"group": 3}),
        ((1, 800, 3, 3), (18, 800, 1, 1), {}),
        ((1, 100, 7, 7), (18, 100, 3, 3), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((1, 900, 9), (5, 900, 2), {"pads": [1, 1]}),
    ],
)
def test_convolves_directly(image, kernel, attributes):
    check_convolution(*convolution(image, kernel, **attributes))


@pytest.mark.parametrize(
    ("image", "kernel", "attributes"),
    [
        ((2, 3, 17, 19), (16, 3, 7, 7), {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
        ((1, 3, 9, 10), (5, 3, 3, 3), {"strides": [2, 2], "pads": [0, 0, 1, 1]}),
        ((1, 3, 8, 12), (20, 3, 4, 4), {"strides": [4, 4]}),
        ((2, 1, 50), (9, 1, 10), {"strides": [5]}),
        ((1, 7, 6, 6), (3, 7, 3, 2), {"dilations": [2, 1], "pads": [1, 4, 0, 3]}),
        ((1, 2, 3, 4, 5), (3, 2, 2, 2, 3), {"pads": [1, 1, 1, 1, 1, 1]}),
    ],
)
def test_folds_the_rows_of_a_thin_image(image, kernel, attributes):
    model = convolution(image, kernel, **attributes)
    assert steps_of(*model)[0].algorithm == "direct, rows folded"
    check_convolution(*model)


@pytest.mark.parametrize(
    ("image", "taps", "attributes"),
    [
        ((2, 19, 9, 14), (n, n), {"strides": [s, s], "dilations": [d, d], "pads": [n // 2 * d] * 4})
        for n in (3, 5, 7)
        for s, d in [(1, 1), (2, 1), (1, 2)]
    ]
    + [
        ((1, 32, 1, 1), (3, 3), {"pads": [1, 1, 1, 1]}),
        ((1, 2, 8, 21), (2, 4), {"strides": [1, 3], "pads": [0, 5, 3, 1]}),
        ((1, 8, 8, 8), (3, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 8, 4, 4), (1, 1), {}),
        ((2, 24, 40), (31,), {"pads": [15, 15]}),
        ((1, 9, 4, 5, 6), (3, 3, 3), {"pads": [1] * 6, "strides": [2, 1, 1]}),
    ],
)
def test_convolves_each_channel_alone(image, taps, attributes):
    model = convolution(image, (image[1], 1, *taps), group=image[1], **attributes)
    assert steps_of(*model)[0].algorithm == "depthwise"
    check_convolution(*model)


@pytest.mark.parametrize(
    ("image", "outputs", "pads", "form"),
    [
        ((1, 64, 23, 19), 64, [1, 1, 1, 1], "F(4,3)"),
        ((2, 51, 18, 21), 70, [0, 2, 3, 0], "F(4,3)"),
        ((1, 128, 13, 9), 128, [1, 1, 1, 1], "F(2,3)"),
        ((21, 99, 3, 4), 83, [1, 0, 0, 0], "F(2,3)"),
        ((1, 790, 23, 24), 40, [1, 1, 1, 1], "F(4,3)"),
    ],
)
def test_convolves_by_winograd(image, outputs, pads, form):
    model = convolution(image, (outputs, image[1], 3, 3), pads=pads)
    for dynamic in (False, True):
        assert steps_of(*model, dynamic=dynamic)[0].algorithm == f"winograd {form}"
    check(*model, expected=peer_result(*model), **WINOGRAD)


def test_one_session_chooses_a_form_for_each_image_size():
    nodes, inputs = convolution((1, 128, 1, 1), (128, 128, 3, 3), pads=[1, 1, 1, 1])
    session = load(make_model(nodes, inputs, dynamic=True))

    algorithms = set()
    for size in [(1, 1), (29, 24), (13, 9), (1, 1), (24, 29)]:
        feed = {"x0": floats(1, 128, *size)}
        assert_same(session.run(None, feed), peer_result(nodes, inputs | feed), **WINOGRAD)
        algorithms |= {step.algorithm for step in session._profile(feed, 1).steps}
    assert algorithms >= {"direct", "winograd F(2,3)", "winograd F(4,3)"}


@pytest.mark.parametrize("dynamic", [False, True])
def test_without_winograd_nan_reaches_only_its_own_windows(dynamic):
    nodes, inputs = convolution((1, 64, 20, 20), (64, 64, 3, 3), pads=[1, 1, 1, 1])
    inputs["x0"][0, 0, 9, 9] = np.nan
    options = redshank.SessionOptions()
    options.add_session_config_entry("redshank.winograd", "0")
    model = make_model(nodes, inputs, dynamic=dynamic).SerializeToString()

    actual = redshank.InferenceSession(model, options).run(None, feed_of(inputs))
    assert np.isnan(actual[0]).sum() == 9 * 64
    assert_same(actual, peer_result(nodes, inputs), **CLOSE)


@pytest.mark.parametrize(
    ("image", "kernel", "attributes"),
    [
        ((2, 5, 9), (5, 3, 4), {"strides": [2], "pads": [1, 1]}),
        ((1, 9, 4, 5), (9, 17, 2, 2), {"strides": [2, 2]}),
        ((2, 8, 4, 5), (8, 3, 3, 3), {}),
        (
            (1, 3, 4, 5),
            (3, 4, 3, 3),
            {"strides": [2, 2], "output_padding": [1, 1], "pads": [1] * 4},
        ),
        ((1, 3, 4, 5), (3, 4, 2, 1), {"strides": [3, 4]}),
        (
            (1, 3, 4, 5),
            (3, 4, 3, 4),
            {"strides": [2, 4], "dilations": [2, 6], "pads": [3, 0, 1, 5]},
        ),
        ((1, 3, 4, 5), (3, 4, 3, 3), {"strides": [3, 2], "dilations": [2, 3]}),
        ((1, 6, 4, 5), (6, 5, 4, 4), {"strides": [2, 2], "group": 2}),
        ((1, 11, 4, 15), (11, 1, 4, 4), {"strides": [2, 2], "group": 11, "pads": [1] * 4}),
        ((1, 11, 4, 15), (11, 1, 3, 3), {"group": 11}),
        ((1, 3, 4, 5), (3, 4, 3, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 3, 4, 5), (3, 4, 3, 3), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ((1, 3, 4, 5), (3, 4, 3, 3), {"strides": [2, 2], "output_shape": [8, 10]}),
        ((1, 3, 3, 3), (3, 2, 3, 3), {"strides": [3, 2], "output_shape": [10, 8]}),
        ((1, 4, 2, 3, 4), (4, 3, 2, 3, 2), {"strides": [2, 2, 1], "pads": [0, 1, 0, 1, 0, 0]}),
    ],
)
def test_convolves_transposed(image, kernel, attributes):
    check_convolution(*convolution(image, kernel, "ConvTranspose", **attributes))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("op_type", "image", "kernel", "attributes"),
    [
        ("Conv", (2, 3, 150), (5, 3, 4), {"strides": [2], "dilations": [3], "pads": [4, 1]}),
        ("Conv", (2, 6, 9, 11), (9, 2, 3, 2), {"group": 3, "auto_pad": "SAME_LOWER"}),
        ("Conv", (1, 40, 5, 5), (1, 40, 3, 3), {}),
        ("Conv", (2, 4, 3, 4, 5, 4), (6, 2, 2, 1, 3, 2), {"group": 2, "pads": [1, 0, 2, 1] * 2}),
        ("Conv", (1, 2, 3, 2, 3, 2, 5), (3, 2, 2, 1, 2, 2, 2), {"strides": [1, 1, 1, 1, 2]}),
        ("ConvTranspose", (2, 6, 5, 7), (6, 2, 3, 2), {"group": 2, "strides": [2, 3]}),
        ("ConvTranspose", (1, 3, 9), (3, 4, 3), {"strides": [2], "dilations": [4], "pads": [3, 1]}),
        ("ConvTranspose", (1, 3, 4), (3, 4, 3), {"strides": [2], "output_shape": [8]}),
        (
            "ConvTranspose",
            (2, 2, 2, 3, 2, 3),
            (2, 3, 2, 2, 1, 3),
            {"strides": [2, 1, 2, 2], "output_padding": [1, 0, 0, 1]},
        ),
    ],
)
def test_convolves_any_float_over_any_number_of_axes(dtype, op_type, image, kernel, attributes):
    """Small whole numbers make every sum exact, so float32 can speak for float64."""
    outputs = kernel[0] if op_type == "Conv" else kernel[1] * attributes.get("group", 1)
    x, w, b = (sample(np.int8, *shape).astype(np.float32) for shape in (image, kernel, [outputs]))
    expected = peer_result(*one_node(op_type, x, w, b, **attributes))[0].astype(dtype)
    x, w, b = (array.astype(dtype) for array in (x, w, b))
    check_large(op_type, x, Weight(w), b, expected=expected, **attributes)


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
def test_float64_keeps_its_precision(op_type):
    x, w = np.array([[[1.0], [2.0**-40]]]), np.ones((1, 2, 1) if op_type == "Conv" else (2, 1, 1))
    check_operator(op_type, x, Weight(w), expected=np.array([[[1 + 2.0**-40]]]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"auto_pad": "SAME_UPPER", "dilations": [3]}, [30, 41, 52, 63, 74, 85, 6, 7]),
        ({"auto_pad": "SAME_LOWER", "dilations": [3]}, [20, 30, 41, 52, 63, 74, 85, 6]),
        ({"auto_pad": "SAME_UPPER", "dilations": [4], "strides": [3]}, [40, 73, 6]),
        ({"auto_pad": "SAME_UPPER", "strides": [8]}, [21]),
        ({"auto_pad": "SAME_LOWER", "strides": [4]}, [21, 65]),
    ],
)
def test_same_padding_counts_dilations_and_is_never_negative(dtype, attributes, expected):
    x, w = np.arange(1, 9, dtype=dtype).reshape(1, 1, 8), np.array([[[1, 10]]], dtype)
    check_operator("Conv", x, Weight(w), expected=np.array([[expected]], dtype), **attributes)


def test_same_padding_multiplies_the_size_even_where_the_taps_fall_short():
    """As the standard says. ONNX Runtime leaves out the last element here."""
    x, w = np.array([[[1, 2]]], np.float32), np.array([[[3]]], np.float32)
    expected = np.array([[[3, 0, 6, 0]]], np.float32)
    check_operator("ConvTranspose", x, w, strides=[2], auto_pad="SAME_UPPER", expected=expected)


@pytest.mark.parametrize(
    ("op_type", "image", "kernel", "attributes"),
    [
        ("Conv", (2, 9, 5, 6), (7, 9, 1, 1), {}),
        ("Conv", (2, 9, 5, 6), (7, 9, 3, 3), {}),
        ("Conv", (2, 3, 5, 6), (7, 3, 3, 3), {}),
        ("Conv", (2, 9, 5, 6), (9, 1, 3, 3), {"group": 9}),
        ("Conv", (1, 64, 18, 18), (64, 64, 3, 3), {}),
        ("ConvTranspose", (2, 9, 5, 6), (9, 7, 2, 2), {"strides": [3, 2]}),
    ],
)
def test_reads_and_writes_some_channels_of_wider_images(op_type, image, kernel, attributes):
    nodes, inputs = convolution(image, kernel, op_type, **attributes)
    (expected,) = peer_result(nodes, inputs)
    check_in_channel_windows(op_type, *inputs.values(), expected=expected, **WINOGRAD, **attributes)


@pytest.mark.parametrize(
    ("op_type", "image", "kernel", "attributes", "result"),
    [
        ("Conv", (0, 8, 4, 4), (2, 8, 3, 3), {}, (0, 2, 2, 2)),
        ("Conv", (1, 8, 2, 4), (2, 8, 3, 3), {}, (1, 2, 0, 2)),
        ("Conv", (1, 0, 4, 4), (2, 0, 3, 3), {}, (1, 2, 2, 2)),
        ("Conv", (1, 0, 2, 2), (2, 0, 1, 1), {}, (1, 2, 2, 2)),
        ("Conv", (1, 8, 0, 0), (2, 8, 3, 3), {"pads": [2] * 4}, (1, 2, 2, 2)),
        ("Conv", (1, 3, 0, 0), (2, 3, 3, 3), {"pads": [2] * 4}, (1, 2, 2, 2)),
        ("Conv", (1, 2, 0, 0), (2, 1, 3, 3), {"pads": [2] * 4, "group": 2}, (1, 2, 2, 2)),
        ("ConvTranspose", (1, 0, 1, 1), (0, 2, 2, 2), {}, (1, 2, 2, 2)),
        ("ConvTranspose", (1, 3, 0, 0), (3, 2, 3, 3), {}, (1, 2, 2, 2)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_empty_sum_is_the_bias(op_type, image, kernel, attributes, result, dtype):
    x, w, bias = sample(dtype, *image), Weight(sample(dtype, *kernel)), sample(dtype, 2)
    expected = np.broadcast_to(bias[:, None, None], result)
    check_operator(op_type, x, w, Weight(bias), expected=expected, **attributes)


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("unranked", ["x0", "x2"])
def test_an_unknown_rank_puts_off_the_checks_until_the_run(op_type, unranked):
    def run(**attributes):
        nodes, inputs = convolution((1, 4, 5, 5), (4, 4, 3, 3), op_type, **attributes)
        inputs["x2"] = inputs["x2"].array
        session = load(without_shapes(make_model(nodes, inputs), unranked))
        assert_same(session.run(None, feed_of(inputs)), peer_result(nodes, inputs), **CLOSE)

    run(strides=[2, 2])
    with pytest.raises(Exception, match=r"has strides \(2,?\), but needs 2"):
        run(strides=[2])


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize(
    ("message", "image", "kernel", "attributes"),
    [
        ("cannot apply the weights", (1, 3, 5, 5), (4, 4, 3, 3), {}),
        ("in 3 group", (1, 4, 5, 5), (4, 4, 3, 3), {"group": 3}),
        ("needs at least one", (1, 4, 5, 5), (4, 4, 3, 3), {"group": 0}),
        ("rank 3 or more", (4, 4), (4, 4), {}),
        ("to have rank 4", (1, 4, 5, 5), (4, 4, 3), {}),
        ("empty window", (1, 4, 5, 5), (4, 4, 0, 3), {}),
        ("but its weights have", (1, 4, 5, 5), (4, 4, 3, 3), {"kernel_shape": [2, 2]}),
        ("each must be from 1", (1, 4, 5, 5), (4, 4, 3, 3), {"strides": [0, 1]}),
        ("each must be from 0", (1, 4, 5, 5), (4, 4, 3, 3), {"pads": [-1, 0, 0, 0]}),
        ("needs 4 of them", (1, 4, 5, 5), (4, 4, 3, 3), {"pads": [1, 1]}),
        ("unknown auto_pad", (1, 4, 5, 5), (4, 4, 3, 3), {"auto_pad": "SAME"}),
    ],
)
def test_refuses_what_does_not_fit(op_type, message, image, kernel, attributes):
    check_operator_error(message, op_type, floats(*image), weights(*kernel), **attributes)


def test_refuses_a_wrong_bias_or_a_window_larger_than_the_image():
    image = floats(1, 4, 3, 3)
    check_operator_error("to have the shape", "Conv", image, weights(2, 4, 1, 1), weights(3))
    check_operator_error("does not fit an image", "Conv", image, weights(2, 4, 5, 5))
