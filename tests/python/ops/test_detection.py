import numpy as np
import pytest

from tests.python.models import (
    check_operator,
    check_operator_error,
    floats,
    one_node,
    reference,
    sample,
)
from tests.python.ops.images import check_large

CLOSE = {"rtol": 1e-5, "atol": 1e-5}
APART = np.float32([[[0, 2 * i, 1, 2 * i + 1] for i in range(5)]])


def selected(*boxes):
    return np.int64([[0, 0, box] for box in boxes]).reshape(-1, 3)


@pytest.mark.parametrize("center_point_box", [0, 1])
@pytest.mark.parametrize(
    "limits",
    [
        (),
        (np.int64(-1),),
        (np.int64(3),),
        (np.int64([2**62]), np.float32([0.3])),
        (np.int64(20), np.float32(0.1), np.float32(0.5)),
        (np.int64(20), None, floats(0)),
    ],
)
def test_suppression_takes_any_of_its_limits(center_point_box, limits):
    boxes, scores = floats(2, 45, 4), floats(2, 3, 45)
    attributes = {"center_point_box": center_point_box}
    check_operator("NonMaxSuppression", boxes, scores, *limits, **attributes)


def test_many_boxes_come_by_score_and_then_by_index():
    count = 3000
    boxes = np.float32([[[0, i // 2, 1, i // 2 + 1] for i in range(count)]])
    scores = np.round(floats(1, 4, count) * np.float32([[1], [30], [1e4], [0]]))
    expected = []
    for c, order in enumerate(np.argsort(-scores[0], kind="stable")):
        firsts = np.sort(np.unique(order // 2, return_index=True)[1])
        expected += [[0, c, box] for box in order[firsts][:1200]]
    check_large("NonMaxSuppression", boxes, scores, np.int64(1200), expected=np.int64(expected))


@pytest.mark.parametrize(
    ("threshold", "boxes"), [(None, (3, 0, 4, 2)), (0.5, (3,)), (-np.inf, (3, 0, 4)), (np.inf, ())]
)
def test_a_score_must_be_above_the_threshold_and_a_number(threshold, boxes):
    scores = np.float32([[[0.5, np.nan, -np.inf, np.inf, -1]]])
    limits = [np.int64(9), None, None if threshold is None else np.float32(threshold)]
    check_operator("NonMaxSuppression", APART, scores, *limits, expected=selected(*boxes))


@pytest.mark.parametrize("shape", [(0, 2, 3), (1, 0, 3), (1, 2, 0)])
def test_there_may_be_nothing_to_suppress(shape):
    boxes = floats(shape[0], shape[2], 4)
    check_operator("NonMaxSuppression", boxes, floats(*shape), np.int64(2), expected=selected())


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        (r"shape \(1,5,4\)", [floats(1, 5, 3), floats(1, 1, 5)]),
        (r"shape \(1,\?,5\)", [APART, floats(1, 1, 4)]),
        ("single number", [APART, floats(1, 1, 5), np.int64([1, 2])]),
        ("from 0 to 1", [APART, floats(1, 1, 5), np.int64(1), np.float32(1.5)]),
    ],
)
def test_bad_suppression_is_refused(message, inputs):
    check_operator_error(message, "NonMaxSuppression", *inputs)


# Inside, overhanging, outside, smaller than a pixel, and backwards.
REGIONS = np.float32(
    [[1, 2, 11, 9], [-7, -5, 30, 21], [40, 40, 44, 44], [3, 3, 3.5, 3.25], [9, 8, 2, 1]]
)
IMAGES = np.int64([1, 0, 1, 1, 0])
BINS = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 1, 3])
@pytest.mark.parametrize("coordinates", ["half_pixel", "output_half_pixel"])
@pytest.mark.parametrize(("dtype", "channels"), [(np.float32, 2), (np.float32, 9), (np.float64, 8)])
def test_regions_are_aligned_wherever_they_lie(mode, ratio, coordinates, dtype, channels):
    x = sample(dtype, 2, channels, 6, 7)
    attributes = {"mode": mode, "sampling_ratio": ratio} | BINS
    attributes["coordinate_transformation_mode"] = coordinates
    check_operator("RoiAlign", x, REGIONS.astype(dtype), IMAGES, **attributes, **CLOSE)


def test_opset_10_does_not_shift_by_half_a_pixel():
    inputs = [floats(2, 1, 6, 7), REGIONS, IMAGES]
    old = {"coordinate_transformation_mode": "output_half_pixel"}
    expected = reference(*one_node("RoiAlign", *inputs, **old, **BINS))
    check_operator("RoiAlign", *inputs, opset=10, expected=expected, **BINS, **CLOSE)


@pytest.mark.parametrize("channels", [3, 17])
def test_large_regions_are_split_over_threads(channels):
    x = floats(1, channels, 150, 160)
    boxes = np.float32([[i, 0, i + 140, 140] for i in range(20)])
    crops = np.stack([x[0, :, :140, i : i + 140] for i in range(20)])
    expected = crops.reshape(20, channels, 14, 10, 14, 10).mean((3, 5))
    bins = {"output_height": 14, "output_width": 14}
    check_large("RoiAlign", x, boxes, np.zeros(20, np.int64), expected=expected, **bins, **CLOSE)


def test_there_may_be_no_regions():
    x, expected = floats(1, 2, 4, 4), floats(0, 2, 1, 1)
    check_operator("RoiAlign", x, floats(0, 4), np.int64([]), expected=expected)
    check_operator("MaxRoiPool", x, floats(0, 5), pooled_shape=[1, 1], expected=expected)


@pytest.mark.parametrize(
    ("message", "box", "images", "attributes"),
    [
        ("batch index 1 ", [0, 0, 1, 1], [1], {}),
        ("batch index -1 ", [0, 0, 1, 1], [-1], {}),
        ("coordinate nan", [0, 0, np.nan, 1], [0], {}),
        ("coordinate 1e", [0, 0, 1e30, 1], [0], {}),
        ("too many", [0, 0, 1e9, 1], [0], {}),
        ("sampling_ratio", [0, 0, 1, 1], [0], {"sampling_ratio": 2**40}),
        ("sampling_ratio", [0, 0, 1, 1], [0], {"sampling_ratio": -1}),
        ("positive height", [0, 0, 1, 1], [0], {"output_height": 0}),
        (r"shape \(\?,4\)", [0, 0, 1], [0], {}),
        (r"shape \(1\)", [0, 0, 1, 1], [0, 0], {}),
    ],
)
def test_bad_alignment_is_refused(message, box, images, attributes):
    inputs = [floats(1, 1, 4, 4), np.float32([box]), np.int64(images)]
    check_operator_error(message, "RoiAlign", *inputs, **attributes)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_max_pooling_rounds_regions_and_gives_zero_for_empty_bins(dtype):
    x = (np.arange(40).reshape(2, 1, 4, 5) - 30).astype(dtype)
    boxes = np.array([[0, 0, 0, 8, 6], [1, 1, 1, 4.5, 2], [0, 6, 4, 14, 6]], dtype)
    expected = np.array(
        [[[-23, -21], [-13, -11]], [[-4, -3], [-4, -3]], [[-16, 0], [-11, 0]]], dtype
    )
    attributes = {"pooled_shape": [2, 2], "spatial_scale": 0.5}
    check_operator("MaxRoiPool", x, boxes, expected=expected[:, None], **attributes)


@pytest.mark.parametrize(
    ("message", "box", "bins"),
    [
        ("batch index 2", [2, 0, 0, 1, 1], [1, 1]),
        ("batch index nan", [np.nan, 0, 0, 1, 1], [1, 1]),
        ("coordinate inf", [0, 0, 0, np.inf, 1], [1, 1]),
        ("positive height", [0, 0, 0, 1, 1], [1]),
    ],
)
def test_bad_max_pooling_is_refused(message, box, bins):
    x = floats(1, 1, 4, 4)
    check_operator_error(message, "MaxRoiPool", x, np.float32([box]), pooled_shape=bins)
