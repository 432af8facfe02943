import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    check_operator,
    check_operator_error,
    floats,
    ints,
    one_node,
    run,
    sample,
)
from tests.python.ops.images import check_in_channel_windows, check_large

CLOSE = {"rtol": 1e-5, "atol": 1e-5}
MODES = ["nearest", "linear", "cubic"]
PADDINGS = ["zeros", "border", "reflection"]


def places(*values, dtype=np.float32):
    """A grid for one image of one axis."""
    return np.array(values, dtype).reshape(1, -1, 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize(
    ("image", "grid"),
    [((2, 2, 5), (2, 19, 1)), ((1, 2, 4, 5), (1, 3, 5, 2)), ((1, 1, 3, 2, 4), (1, 2, 2, 3, 3))],
)
def test_a_grid_samples_in_every_mode_and_rank(mode, padding, align_corners, image, grid):
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": align_corners}
    check_operator("GridSample", floats(*image), floats(*grid), **attributes, **CLOSE)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("channels", [3, 21])
@pytest.mark.parametrize("checker", [check_large, check_in_channel_windows])
def test_large_images_are_sampled_in_blocks(mode, channels, checker):
    x = floats(2, channels, 32, 64)
    rows, columns = np.meshgrid(np.arange(31, -1, -1), np.arange(-3, 64), indexing="ij")
    grid = np.stack([(2 * columns + 1) / 64 - 1, (2 * rows + 1) / 32 - 1], axis=-1)
    expected = np.pad(x[:, :, ::-1], [(0, 0), (0, 0), (0, 0), (3, 0)])
    checker("GridSample", x, np.float32([grid, grid]), mode=mode, expected=expected)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_opset_16_has_its_own_names_for_modes(mode):
    check_operator(
        "GridSample", floats(1, 1, 3, 4), floats(1, 2, 3, 2), mode=mode, opset=16, **CLOSE
    )


def test_nearest_rounds_halves_to_even():
    x, grid = np.float32([[[10, 11, 12, 13]]]), places(-1, -0.5, 0, 0.5, 1)
    check_operator(
        "GridSample", x, grid, mode="nearest", expected=np.float32([[[10, 10, 12, 12, 0]]])
    )


@pytest.mark.parametrize("grid_type", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("dtype", "given", "wanted"),
    [
        (np.int8, [-1, -4], [-1, -2, 0]),
        (np.uint64, [1, 4], [1, 2, 0]),
        (np.float32, [1, 4], [1, 2.5, 0]),
        (np.float64, [1, 4], [1, 2.5, 0]),
        (ml_dtypes.bfloat16, [1, 4], [1, 2.5, 0]),
        (np.complex64, [1j, 4], [1j, 2 + 0.5j, 0]),
    ],
)
def test_any_number_is_interpolated_with_any_grid(grid_type, dtype, given, wanted):
    x, grid = np.array([[given]], dtype), places(-0.5, 0, 3, dtype=grid_type)
    check_operator("GridSample", x, grid, opset=22, expected=np.array([[wanted]], dtype))


@pytest.mark.parametrize(
    ("dtype", "a", "b", "zero"),
    [(np.int64, 2**62 + 1, -1, 0), (object, "a", "bc", ""), (np.bool_, True, True, False)],
)
def test_nearest_moves_elements_of_any_type(dtype, a, b, zero):
    x, expected = np.array([[[a, b]]], dtype), np.array([[[b, zero, a]]], dtype)
    check_operator("GridSample", x, places(0.5, 2, -0.5), mode="nearest", expected=expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wild_coordinates_read_only_the_image(mode, align_corners, size, dtype):
    x = np.full((1, 1, size), 7, dtype)
    grid = places(1e9, -1e9, 3e38, -3e38, np.nan, np.inf, -np.inf, dtype=dtype)
    for padding in PADDINGS:
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": align_corners}
        [y] = run(*one_node("GridSample", x, grid, **attributes))
        collapses = size == 1 and align_corners
        outside = 0 if padding == "zeros" and not collapses else 7
        np.testing.assert_allclose(y[0, 0, :4], outside)
        assert np.isnan(y[0, 0, 4]) == (mode != "nearest")
        assert np.all(np.isnan(y) | (y == 0) | (y == 7))


def test_zeros_are_zeros_beside_an_infinite_edge():
    x = np.float32([[[np.inf, 1, np.nan]]])
    check_operator("GridSample", x, places(-3, 0, 3), expected=np.float32([[[0, 1, 0]]]))


def test_a_grid_may_be_empty():
    check_operator(
        "GridSample", floats(1, 2, 3, 3), floats(1, 0, 4, 2), expected=floats(1, 2, 0, 4)
    )


@pytest.mark.parametrize(
    ("message", "image", "grid", "attributes"),
    [
        ("rank 3 or more", (1, 2), (1, 0), {}),
        ("rank 4", (1, 1, 2, 2), (1, 2, 2), {}),
        (r"shape \(1,2,2,2\)", (1, 1, 2, 2), (1, 2, 2, 3), {}),
        (r"shape \(2,2,1\)", (2, 1, 2), (1, 2, 1), {}),
        ("the empty", (1, 1, 0), (1, 2, 1), {}),
        ("padding_mode 'wrap'", (1, 1, 2), (1, 2, 1), {"padding_mode": "wrap"}),
        ("along 9 axes", (1,) * 11, (1,) * 10 + (9,), {"mode": "cubic"}),
    ],
)
def test_bad_grids_are_refused(message, image, grid, attributes):
    check_operator_error(message, "GridSample", floats(*image), floats(*grid), **attributes)


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [(2, 3, 4, 5), (2, 1, 3, 2, 4), (2, 1, 128, 160)])
def test_an_affine_grid_has_two_or_three_axes(align_corners, dtype, size):
    theta = sample(dtype, 2, len(size) - 2, len(size) - 1)
    check_operator("AffineGrid", theta, np.int64(size), align_corners=align_corners, **CLOSE)


@pytest.mark.parametrize(("align_corners", "place"), [(0, 0), (1, -1)])
def test_an_affine_grid_may_have_one_pixel(align_corners, place):
    theta, expected = np.float32([np.eye(2, 3)]), np.full((1, 1, 1, 2), place, np.float32)
    check_operator(
        "AffineGrid", theta, ints(1, 1, 1, 1), align_corners=align_corners, expected=expected
    )


@pytest.mark.parametrize(
    ("message", "size"),
    [("4 or 5 sizes", (1, 1, 2)), (r"shape \(1,3,4\)", (1, 1, 2, 2, 2)), ("-2", (1, 1, -2, 2))],
)
def test_bad_affine_grids_are_refused(message, size):
    check_operator_error(message, "AffineGrid", floats(1, 2, 3), ints(*size))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(2, 3), (7, 9), (1, 8), (4, 6), (0, 7)])
def test_the_centre_is_cropped_or_padded(dtype, shape):
    check_operator("CenterCropPad", sample(dtype, 4, 2, 6), np.int32(shape), axes=[0, -1])


def test_nothing_is_padded_to_zeros_and_strings_to_empty_ones():
    check_operator("CenterCropPad", floats(0, 2), ints(2, 1), expected=np.zeros((2, 1), np.float32))
    x, expected = np.array(["a"], object), np.array(["", "a", "", ""], object)
    check_operator("CenterCropPad", x, ints(4), expected=expected)


@pytest.mark.parametrize(("message", "shape"), [(r"shape \(2\)", (3,)), ("-1", (3, -1))])
def test_bad_crops_are_refused(message, shape):
    check_operator_error(message, "CenterCropPad", floats(2, 2), ints(*shape))
