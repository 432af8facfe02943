import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.python.models import (
    check,
    check_operator,
    check_operator_error,
    floats,
    ints,
    node,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large

CLOSE = {"rtol": 1e-6, "atol": 1e-6}


def pooled(op_type, x, kernel_shape, strides=None, dilations=None, pads=None, **flags):
    """Pools by padding the whole image, with NaN for whatever does not count."""
    rank = len(kernel_shape)
    strides, dilations = np.array(strides or [1] * rank), np.array(dilations or [1] * rank)
    before, after = np.reshape(pads or [0] * 2 * rank, (2, rank))
    reach = (np.array(kernel_shape) - 1) * dilations + 1

    def pad(array, before, after, value):
        return np.pad(
            array, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=value
        )

    y = pad(x.astype(np.float64), before, after, 0 if flags.get("count_include_pad") else np.nan)
    if flags.get("ceil_mode"):
        overhang = -(y.shape[2:] - reach) % strides
        last_start = y.shape[2:] + overhang - reach
        y = pad(y, [0] * rank, np.where(last_start < before + x.shape[2:], overhang, 0), np.nan)

    steps = (slice(None, None, step) for step in (*strides, *dilations))
    windows = sliding_window_view(y, reach, range(2, 2 + rank))[(..., *steps)]
    taps = tuple(range(-rank, 0))
    if op_type == "LpPool":
        return (np.nansum(np.abs(windows) ** flags["p"], taps) ** (1 / flags["p"])).astype(x.dtype)
    return (np.nanmax if op_type == "MaxPool" else np.nanmean)(windows, taps).astype(x.dtype)


@pytest.mark.parametrize(
    ("op_type", "flags"),
    [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 2}),
    ],
)
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((2, 3, 11), {"kernel_shape": [3], "strides": [2], "pads": [2, 1]}),
        ((1, 1, 4, 4), {"kernel_shape": [1, 1], "strides": [3, 1]}),
        ((2, 35, 7, 6), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((1, 9, 8, 9), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 0, 1, 2]}),
        ((1, 2, 2, 2), {"kernel_shape": [5, 5], "pads": [2, 2, 2, 2]}),
        ((1, 4, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
        (
            (1, 4, 6, 2),
            {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1] * 4, "ceil_mode": 1},
        ),
        ((2, 5, 4, 5, 6), {"kernel_shape": [2, 3, 2], "strides": [2, 1, 3], "pads": [1, 0] * 3}),
        ((2, 2, 3, 4, 2, 5), {"kernel_shape": [2] * 4, "strides": [1, 2] * 2, "pads": [0, 1] * 4}),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_windows_slide_over_any_number_of_axes(op_type, flags, shape, window, dtype):
    x = sample(dtype, *shape) - 3  # Below zero, where padding would win a maximum.
    expected = pooled(op_type, x, **window, **flags)
    check_operator(op_type, x, expected=expected, **window, **flags, **CLOSE)


@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    ("auto_pad", "pads"),
    [("SAME_UPPER", [0, 1, 1, 2]), ("SAME_LOWER", [1, 2, 0, 1]), ("VALID", [0, 0, 0, 0])],
)
def test_auto_pad_chooses_the_padding(op_type, auto_pad, pads):
    x, window = floats(1, 3, 6, 7), {"kernel_shape": [3, 4], "strides": [2, 1]}
    expected = pooled(op_type, x, pads=pads, **window)
    check_operator(op_type, x, auto_pad=auto_pad, opset=7, expected=expected, **window, **CLOSE)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_max_pool_serves_narrow_types(dtype):
    x, window = sample(dtype, 1, 3, 5, 5), {"kernel_shape": [2, 2], "pads": [1, 1, 1, 1]}
    check_operator("MaxPool", x, expected=pooled("MaxPool", x, **window), **window)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_max_pool_passes_nan_and_infinity_through(dtype):
    x = np.array([[[1, np.nan, 2, -np.inf, -np.inf]]], dtype)
    expected = np.array([[[np.nan, np.nan, 2, -np.inf]]], dtype)
    check_operator("MaxPool", x, kernel_shape=[2], expected=expected)


@pytest.mark.parametrize(
    ("op_type", "of_nothing"), [("MaxPool", np.finfo(np.float32).min), ("AveragePool", 0)]
)
def test_a_window_may_cover_no_pixel(op_type, of_nothing):
    expected = np.float32([[[of_nothing, 5, of_nothing]]])
    check_operator(op_type, np.float32([[[5]]]), kernel_shape=[1], pads=[1, 1], expected=expected)


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 5), (1, 300, 7, 7), (2, 1, 3, 4, 5), (0, 3, 2)])
def test_global_pools_reduce_every_spatial_axis(shape):
    x, axes = floats(*shape), tuple(range(2, len(shape)))
    check_operator("GlobalMaxPool", x, expected=x.max(axes, keepdims=True))
    check_operator("GlobalAveragePool", x, expected=x.mean(axes, keepdims=True), **CLOSE)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4)])
def test_an_empty_batch_gives_an_empty_result(shape):
    check_operator("MaxPool", floats(*shape), kernel_shape=[2], expected=floats(*shape[:2], 3))


@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool"])
def test_large_images_are_split_over_threads_and_may_be_channel_windows(op_type):
    x, window = floats(2, 19, 45, 47), {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1] * 4}
    for checker in (check_large, check_in_channel_windows):
        checker(op_type, x, expected=pooled(op_type, x, **window), **window, **CLOSE)


def test_a_large_global_pool_is_split_over_threads_and_may_be_a_channel_window():
    x = floats(1, 40, 70, 71)
    for checker in (check_large, check_in_channel_windows):
        checker("GlobalAveragePool", x, expected=x.mean((2, 3), keepdims=True), **CLOSE)


@pytest.mark.parametrize(
    ("pads", "expected"), [([0, 0], [2, 4, 5.5]), ([0, 1], [2, 4, 11 / 3]), ([1, 1], [1, 3, 5, 3])]
)
def test_padding_counts_towards_an_average_but_what_overhangs_it_does_not(pads, expected):
    window = {"kernel_shape": [3], "strides": [2], "pads": pads, "ceil_mode": 1}
    x, expected = np.float32([[[1, 2, 3, 4, 5, 6]]]), np.float32([[expected]])
    check_operator("AveragePool", x, count_include_pad=1, expected=expected, **window, **CLOSE)


def test_zeros_from_a_pad_take_part_in_a_maximum():
    nodes = [node("Pad", "x pads", "wide"), node("MaxPool", "wide", "y", kernel_shape=[2])]
    inputs = {"x": np.float32([[[-3, -2]]]), "pads": ints(0, 0, 1, 0, 0, 1)}
    check(nodes, inputs, expected=np.float32([[[0, -2, 0]]]))


@pytest.mark.parametrize(("p", "opset"), [(1, 22), (2, 22), (3, 2), (1.5, 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_norms_of_any_order_are_pooled(p, opset, dtype):
    x = sample(dtype, 2, 130, 3, 4)
    expected = pooled("LpPool", x, [2, 3], p=p)
    check_operator("LpPool", x, kernel_shape=[2, 3], p=p, opset=opset, expected=expected, **CLOSE)
    expected = pooled("LpPool", x, [3, 4], p=p)
    check_operator("GlobalLpPool", x, p=p, opset=opset, expected=expected, **CLOSE)


def places_of_maxima(x, storage_order, **window):
    """Pools codes that rank each pixel by its value, and then by how early it comes."""
    codes = x.astype(np.float64) * x.size - np.arange(x.size).reshape(x.shape)
    places = np.int64(-pooled("MaxPool", codes, **window) % x.size)
    numbers = np.arange(x[0, 0].size).reshape(x.shape[2:], order="CF"[storage_order]).ravel()
    return places - places % len(numbers) + numbers[places % len(numbers)]


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint8])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((2, 131, 7), {"kernel_shape": [3], "strides": [3], "ceil_mode": 1}),
        ((2, 3, 5, 6), {"kernel_shape": [2, 3], "dilations": [2, 1], "pads": [1, 1, 1, 1]}),
        ((1, 2, 3, 4, 5), {"kernel_shape": [2, 2, 2], "strides": [1, 2, 2]}),
    ],
)
def test_max_pool_gives_the_place_of_each_first_maximum(storage_order, dtype, shape, window):
    x = (sample(np.uint8, *shape) % 4).astype(dtype)
    expected = [pooled("MaxPool", x, **window), places_of_maxima(x, storage_order, **window)]
    check_operator(
        "MaxPool", x, storage_order=storage_order, output_count=2, expected=expected, **window
    )


def test_nan_and_infinity_have_places_but_padding_has_none():
    x, lowest = np.float32([[[1, np.nan, -np.inf, -np.inf]]]), np.finfo(np.float32).min
    expected = [np.float32([[[np.nan, -np.inf, lowest]]]), np.int64([[[1, 2, -1]]])]
    window = {"kernel_shape": [2], "strides": [2], "pads": [0, 2]}
    check_operator("MaxPool", x, output_count=2, expected=expected, **window)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("height", "shape_input"), [(5, ""), (6, "shape")])
def test_unpooling_puts_the_maxima_back(dtype, height, shape_input):
    x = np.argsort(floats(2 * 3 * height * 4)).reshape(2, 3, height, 4).astype(dtype)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 0]}
    nodes = [
        node("Shape", "x", "shape"),
        node("MaxPool", "x", "maxima places", **window),
        node("MaxUnpool", f"maxima places {shape_input}", "y", **window),
    ]
    expected = np.where(np.isin(x, pooled("MaxPool", x, **window)), x, 0)
    check(nodes, {"x": x}, expected=expected)


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ("index 4, but its output has 4", [np.int64([[[0, 4]]])]),
        ("index -1", [np.int64([[[-1, 2]]])]),
        (r"shape \(1,1,2\)", [np.int64([[[0]]])]),
        (r"shape \(3\)", [np.int64([[[0, 2]]]), ints(4)]),
    ],
)
def test_bad_places_are_not_unpooled(message, inputs):
    window = {"kernel_shape": [2], "strides": [2]}
    check_operator_error(message, "MaxUnpool", floats(1, 1, 2), *inputs, **window)


def test_a_norm_needs_a_positive_order():
    check_operator_error("has p 0", "GlobalLpPool", floats(1, 1, 2), p=0)


@pytest.mark.parametrize(
    ("message", "attributes"),
    [
        ("'kernel_shape'", {}),
        ("rank 3", {"kernel_shape": [2]}),
        ("kernel_shape", {"kernel_shape": [2, 0]}),
        ("strides", {"kernel_shape": [2, 2], "strides": [1]}),
        ("does not fit", {"kernel_shape": [9, 9]}),
    ],
)
def test_bad_windows_are_refused(message, attributes):
    check_operator_error(message, "MaxPool", floats(1, 2, 4, 4), **attributes)
