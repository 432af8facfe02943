import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    Weight,
    check_operator,
    check_operator_error,
    floats,
    ints,
    one_node,
    reference,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large

CLOSE = {"rtol": 2e-6, "atol": 2e-6}
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}


def scales(*values):
    return Weight(np.float32(values))


def resized_axis_by_axis(x, sizes, **attributes):
    """What the reference gives, quickly: resizing an axis is a product with a resized identity."""
    y = x.astype(np.float64)
    for axis, (old, new) in enumerate(zip(x.shape, sizes, strict=True)):
        if old != new:
            [matrix] = reference(
                *one_node("Resize", np.eye(old), None, None, ints(old, new), **attributes)
            )
            y = np.moveaxis(np.moveaxis(y, axis, -1) @ matrix, -1, axis)
    return y.astype(x.dtype)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(
    "target",
    [(scales(1, 1, 2, 1.75),), (scales(1, 1, 0.75, 0.25),), (None, ints(1, 2, 3, 14))],
    ids=["up", "down", "sizes"],
)
def test_every_filter_works_in_every_coordinate_system(mode, coordinates, target):
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    check_operator("Resize", floats(1, 2, 6, 7), None, *target, **attributes, **CLOSE)


@pytest.mark.parametrize(
    ("nearest_mode", "places"),
    [
        ("round_prefer_floor", [0, 0, 0, 1, 1, 1, 1, 1]),
        ("round_prefer_ceil", [0, 0, 1, 1, 1, 1, 1, 1]),
        ("floor", [0, 0, 0, 0, 1, 1, 1, 1]),
        ("ceil", [0, 1, 1, 1, 1, 1, 1, 1]),
    ],
)
def test_nearest_rounds_as_it_is_told(nearest_mode, places):
    attributes = {"nearest_mode": nearest_mode, "coordinate_transformation_mode": "asymmetric"}
    check_operator(
        "Resize", np.float32([0, 1]), None, scales(4), expected=np.float32(places), **attributes
    )


@pytest.mark.parametrize(
    ("size", "target", "places"),
    [
        (10, (scales(0.7),), [0, 1, 2, 4, 5, 7, 8]),
        (10, (scales(0.6),), [0, 1, 3, 5, 6, 8]),
        (14, (None, ints(46)), np.arange(46) * 14 // 46),
    ],
)
def test_the_rounding_of_a_scale_moves_no_pixel(size, target, places):
    attributes = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    check_operator(
        "Resize", np.arange(size), None, *target, expected=np.int64(places), **attributes
    )


def test_a_symmetric_coordinate_that_is_whole_stays_whole():
    attributes = {"nearest_mode": "floor", "coordinate_transformation_mode": "half_pixel_symmetric"}
    expected = np.arange(16) * 2 // 3
    check_operator("Resize", np.arange(11), None, scales(1.5), expected=expected, **attributes)


def test_opset_11_has_tensorflows_half_pixel():
    attributes = {"nearest_mode": "floor", "coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    check_operator(
        "Resize",
        np.arange(6),
        scales(),
        scales(0.5),
        opset=11,
        expected=np.int64([1, 3, 5]),
        **attributes,
    )


@pytest.mark.parametrize("exclude_outside", [0, 1])
def test_cubic_takes_a_coefficient_and_may_exclude_the_outside(exclude_outside):
    attributes = {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": exclude_outside}
    check_operator("Resize", floats(4, 5), None, scales(2, 2), **attributes, **CLOSE)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((5,), (11,)),
        ((2, 3, 5), (2, 3, 9)),
        ((2, 4, 5, 3), (2, 8, 3, 3)),
        ((2, 3, 4, 5), (2, 3, 8, 5)),
        ((2, 3, 4, 5), (4, 3, 4, 2)),
        ((1, 9, 1, 1), (1, 9, 4, 5)),
        ((1, 2, 3, 4, 5), (1, 2, 6, 2, 9)),
        ((2, 3, 2, 3), (4, 6, 4, 6)),
        ((2, 3, 2, 4, 3, 2), (3, 2, 4, 2, 5, 2)),
        ((2, 3), (2, 3)),
    ],
)
def test_any_axes_may_change(mode, shape, sizes):
    x = floats(*shape)
    expected = resized_axis_by_axis(x, sizes, mode=mode)
    check_operator("Resize", x, None, None, ints(*sizes), mode=mode, expected=expected, **CLOSE)


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_sizes_may_name_axes_and_keep_the_aspect_ratio(policy):
    attributes = {"mode": "linear", "axes": [3, 2], "keep_aspect_ratio_policy": policy}
    check_operator("Resize", floats(1, 2, 4, 7), None, None, ints(9, 10), **attributes, **CLOSE)


def test_scales_and_sizes_may_be_fed_and_the_unused_inputs_empty():
    x, empty = floats(1, 2, 3), floats(0)
    for inputs in [
        (scales(), scales(), ints(1, 2, 6)),
        (empty, empty, np.int64([1, 2, 6])),
        (empty, np.float32([1, 1, 2])),
    ]:
        check_operator("Resize", x, *inputs, opset=11, expected=x.repeat(2, 2))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_nearest_moves_elements_of_any_type(dtype):
    x = sample(dtype, 1, 3, 2, 4)
    check_operator(
        "Resize", x, None, scales(2, 3), axes=[-2, -1], expected=x.repeat(2, 2).repeat(3, 3)
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_interpolated_integers_are_rounded_and_saturated(dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.min, limits.min, limits.max, limits.max], [1, 7, 20, 3]], dtype)
    exact = resized_axis_by_axis(x.astype(np.float64), (2, 8), mode="cubic")
    expected = np.clip(np.rint(exact), limits.min, limits.max).astype(dtype)
    check_operator("Resize", x, None, scales(1, 2), mode="cubic", expected=expected)


@pytest.mark.parametrize(
    ("op_type", "opset", "inputs", "attributes"),
    [
        ("Upsample", 7, [], {"scales": [1.0, 2.5]}),
        ("Upsample", 9, [scales(1, 2.5)], {}),
        ("Resize", 10, [np.float32([1, 2.5])], {}),
    ],
)
@pytest.mark.parametrize(
    ("mode", "row"), [("nearest", [0, 0, 0, 5, 5]), ("linear", [0, 2, 4, 5, 5])]
)
def test_older_opsets_sample_asymmetrically(op_type, opset, inputs, attributes, mode, row):
    x, expected = np.float32([[0, 5]]), np.float32([row])
    check_operator(
        op_type, x, *inputs, mode=mode, opset=opset, expected=expected, **attributes, **CLOSE
    )


def test_opset_10_rounds_up_when_it_shrinks():
    check_operator("Resize", np.arange(4), scales(0.6), opset=10, expected=np.int64([0, 2]))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("checker", [check_large, check_in_channel_windows])
@pytest.mark.parametrize(
    ("shape", "sizes"), [((2, 21, 9, 11), (2, 21, 36, 44)), ((1, 600, 2, 15), (1, 600, 4, 30))]
)
def test_large_images_are_split_over_threads_and_may_be_channel_windows(
    mode, checker, shape, sizes
):
    x = floats(*shape)
    expected = resized_axis_by_axis(x, sizes, mode=mode)
    checker("Resize", x, None, None, ints(*sizes), mode=mode, expected=expected, **CLOSE)


def test_a_long_row_is_cut_into_strips():
    x = floats(1, 1, 9000)
    check_large("Resize", x, None, scales(1, 2, 4), expected=x.repeat(2, 1).repeat(4, 2))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("exclude_outside", [0, 1])
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("target", [(scales(0.3125, 0.625),), (None, ints(1, 30))])
def test_antialiasing_stretches_the_filter_on_axes_that_shrink(
    mode, exclude_outside, coordinates, target
):
    attributes = {"mode": mode, "antialias": 1, "exclude_outside": exclude_outside, "axes": [2, 3]}
    attributes["coordinate_transformation_mode"] = coordinates
    check_operator("Resize", floats(1, 2, 13, 19), None, *target, **attributes, **CLOSE)


@pytest.mark.parametrize("antialias", [0, 1])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [((1, 3, 90, 900), (1, 3, 17, 110)), ((1, 9, 70, 40), (1, 9, 31, 250))],
)
def test_large_images_shrink_in_tiles(antialias, shape, sizes):
    x, attributes = floats(*shape), {"mode": "linear", "antialias": antialias}
    expected = resized_axis_by_axis(x, sizes, **attributes)
    check_large("Resize", x, None, None, ints(*sizes), expected=expected, **attributes, **CLOSE)


@pytest.mark.parametrize("sizes", [(1, 3, 20, 200), (1, 3, 160, 1600)])
def test_large_images_of_bytes_are_converted_in_tiles(sizes):
    x = sample(np.uint8, 1, 3, 80, 800)
    exact = resized_axis_by_axis(x.astype(np.float64), sizes, mode="linear")
    expected = np.rint(exact).astype(np.uint8)
    check_large("Resize", x, None, None, ints(*sizes), mode="linear", expected=expected)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "roi", [(0.25, 0.125, 0.75, 1), (-0.5, 0.5, 1.25, 1.5), (1, 0.875, 0, -0.25), (2, 0, 3, 1)]
)
@pytest.mark.parametrize("sizes", [(5, 9), (1, 12)])
def test_a_crop_may_overhang_or_run_backwards(mode, roi, sizes):
    x = floats(1, 2, 5, 9)
    attributes = {"mode": mode, "axes": [2, 3], "extrapolation_value": 0.0} | CROP
    check_operator("Resize", x, np.float32(roi), None, ints(*sizes), **attributes, **CLOSE)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float64])
@pytest.mark.parametrize("roi_type", [np.float16, np.float64])
def test_a_crop_extrapolates_in_any_type(dtype, roi_type):
    x, roi = np.array([[2, 4, 8]], dtype), np.array([0, -0.25, 1, 1.25], roi_type)
    expected = np.array([[9, 2, 3, 4, 6, 8, 9]], dtype)
    attributes = {"mode": "linear", "extrapolation_value": 9.0} | CROP
    check_operator("Resize", x, roi, None, ints(1, 7), expected=expected, **attributes)


@pytest.mark.parametrize(("message", "roi"), [(r"shape \(2\)", [0]), ("finite", [0, np.nan])])
def test_a_bad_crop_is_refused(message, roi):
    check_operator_error(message, "Resize", floats(3), np.float32(roi), None, ints(4), **CROP)


def test_strings_are_moved_and_not_interpolated():
    x = np.array([["a", "a longer one"]], object)
    check_operator("Resize", x, None, scales(2, 2), expected=x.repeat(2, 0).repeat(2, 1))
    check_operator_error("string", "Resize", x, None, scales(2, 2), mode="linear")


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers_are_interpolated(dtype):
    x, expected = np.array([[0, 4 + 8j]], dtype), np.array([[0, 1 + 2j, 3 + 6j, 4 + 8j]], dtype)
    check_operator("Resize", x, None, scales(1, 2), mode="linear", expected=expected)


def test_the_first_upsample_has_a_scale_for_each_side():
    x = np.float32([[[[0, 4]]]])
    attributes = {"height_scale": 2.0, "width_scale": 2.0, "mode": "bilinear"}
    check_operator(
        "Upsample", x, opset=6, expected=np.float32([[[[0, 2, 4, 4]] * 2]]), **attributes
    )


def test_the_result_may_be_empty():
    check_operator("Resize", floats(0, 3), None, scales(1, 2), expected=floats(0, 6))
    check_operator("Resize", floats(2, 3), None, scales(1, 0.1), expected=floats(2, 0))


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        ("either scales or sizes", [], {}),
        ("either scales or sizes", [scales(1, 2), ints(2, 6)], {}),
        (r"shape \(2\)", [scales(2)], {}),
        (r"shape \(1\)", [None, ints(2, 6)], {"axes": [0]}),
        ("must be positive", [scales(1, 0)], {}),
        ("must be positive", [np.float32([1, np.nan])], {}),
        ("would make an axis", [scales(1, np.inf)], {}),
        ("none may be negative", [None, ints(2, -1)], {}),
        ("mode 'area'", [scales(1, 2)], {"mode": "area"}),
    ],
)
def test_bad_targets_are_refused(message, inputs, attributes):
    check_operator_error(message, "Resize", floats(2, 3), None, *inputs, **attributes)


def test_nothing_cannot_be_resized_to_something():
    check_operator_error("the empty", "Resize", floats(2, 0), None, None, ints(2, 3))
