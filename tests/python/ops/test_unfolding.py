import itertools
import math

import numpy as np
import pytest

from tests.python.models import (
    NUMBERS,
    Weight,
    check_operator,
    check_operator_error,
    floats,
    ints,
    one_node,
    reference,
    sample,
)
from tests.python.ops.images import check_large
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, weights


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("groups", "offset_groups", "attributes", "places"),
    [
        (1, 1, {"pads": [1, 0, 1, 2]}, (9, 12)),
        (2, 3, {"strides": [2, 1], "dilations": [1, 3]}, (4, 8)),
        (6, 2, {}, (7, 10)),
    ],
)
def test_deform_conv_interpolates_moved_taps(dtype, groups, offset_groups, attributes, places):
    inputs = [
        floats(2, 6, 9, 11),
        weights(12, 6 // groups, 3, 2, depth=36).array,
        2 * floats(2, offset_groups * 12, *places),
        floats(12),
        floats(2, offset_groups * 6, *places),
    ]
    attributes = attributes | {"group": groups, "offset_group": offset_groups}
    (expected,) = peer_result(*one_node("DeformConv", *inputs, **attributes))
    inputs = [x.astype(dtype) for x in inputs]
    check_large("DeformConv", *inputs, expected=expected.astype(dtype), **attributes, **CLOSE)


@pytest.mark.parametrize("axes", [1, 3, 4])
def test_deform_conv_by_half_a_pixel_is_a_mean_of_neighbours(axes):
    x, w = floats(1, 2, *[3] * axes), Weight(np.ones((1, 2, *[1] * axes), np.float32))
    offsets = np.full((1, axes, *[3] * axes), 0.5, np.float32)
    padded = np.pad(x.sum(1)[0], (0, 1))
    corners = itertools.product([slice(0, 3), slice(1, 4)], repeat=axes)
    expected = np.mean([padded[corner] for corner in corners], 0)[None, None]
    check_operator("DeformConv", x, w, offsets, expected=expected, **CLOSE)


def test_deform_conv_reads_zeros_far_outside_the_image():
    offsets = np.array([[[-0.75, -2, 1e30, -np.inf, np.nan, 1]]], np.float32)
    x, w = np.full((1, 1, 6), 4, np.float32), np.ones((1, 1, 1), np.float32)
    expected = np.array([[[1, 0, 0, 0, 0, 0]]], np.float32)
    check_operator("DeformConv", x, w, offsets, expected=expected)


@pytest.mark.parametrize(("channels", "width"), [(0, 2), (1, 0)])
def test_deform_conv_of_nothing_is_the_bias(channels, width):
    inputs = floats(1, channels, width), floats(1, channels, 1), floats(1, 1, width + 2), floats(1)
    expected = np.full((1, 1, width + 2), inputs[3])
    check_operator("DeformConv", *inputs, pads=[1, 1], expected=expected)


@pytest.mark.parametrize(
    ("message", "offsets", "attributes"),
    [
        ("'x2'.* to have the shape", (1, 8, 3, 3), {}),
        ("'x2'.* to have the shape", (1, 4, 2, 2), {}),
        ("cannot apply the weights", (1, 8, 2, 2), {"group": 2}),
        ("cannot apply the weights", (1, 24, 2, 2), {"offset_group": 3}),
        ("needs at least one", (1, 8, 2, 2), {"offset_group": 0}),
    ],
)
def test_deform_conv_refuses_what_does_not_fit(message, offsets, attributes):
    inputs = floats(1, 2, 3, 3), floats(2, 2, 2, 2), floats(*offsets)
    check_operator_error(message, "DeformConv", *inputs, **attributes)


@pytest.mark.parametrize(
    ("image", "block", "attributes", "places"),
    [
        ((9,), (3,), {"strides": [4]}, 2),
        ((5, 6), (2, 3), {"pads": [1, 0, 0, 2], "dilations": [2, 1]}, 4 * 6),
        ((3, 4, 2, 5), (2, 2, 1, 2), {"strides": [1, 2, 1, 3]}, 2 * 2 * 2 * 2),
    ],
)
def test_col2im_sums_the_blocks_that_overlap(image, block, attributes, places):
    x = sample(np.int8, 2, 3 * math.prod(block), places).astype(np.float32)
    expected = reference(*one_node("Col2Im", x, ints(*image), ints(*block), **attributes))
    check_operator("Col2Im", x, ints(*image), ints(*block), expected=expected, **attributes)
    check_operator("Col2Im", x, np.array(image), np.array(block), expected=expected, **attributes)


@pytest.mark.parametrize("dtype", [*NUMBERS, np.bool_, np.float16, np.complex64, np.complex128])
def test_col2im_adds_in_the_type_itself(dtype):
    x = sample(dtype, 1, 2, 20)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * x[..., ::-1]
    expected = np.pad(x[0, 0], (0, 1)) + np.pad(x[0, 1], (1, 0))
    check_operator("Col2Im", x, ints(1, 21), ints(1, 2), expected=expected.reshape(1, 1, 1, 21))


def test_col2im_of_no_blocks_is_zeros():
    expected = np.zeros((1, 1, 2, 2), np.float32)
    check_operator("Col2Im", floats(1, 3, 0), ints(2, 2), ints(1, 3), expected=expected)


@pytest.mark.parametrize(
    ("message", "image", "block"),
    [
        ("cannot fold", (3, 4), (2, 2)),
        ("cannot fold", (2, 4), (1, 3)),
        ("to have the shape", (3, 3), (4,)),
        ("empty window", (3, 3), (0, 2)),
        ("does not fit an image", (-3, 3), (2, 2)),
        ("at least one axis", (), ()),
    ],
)
def test_col2im_refuses_what_does_not_fit(message, image, block):
    check_operator_error(message, "Col2Im", floats(1, 4, 4), ints(*image), ints(*block))
