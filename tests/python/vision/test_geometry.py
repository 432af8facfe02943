from itertools import pairwise

import cv2
import numpy as np
import pytest
from PIL import Image

from redshank import vision
from tests.python.vision.pictures import (
    BORDERS,
    assert_within,
    every_border,
    every_type,
    noise,
    padded,
    photograph,
    pictures,
    saturated,
)

FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
TARGETS = [(1, 1), (3, 2), (64, 64), (224, 150), (225, 301), (451, 100), (902, 600), (1000, 37)]

TURN = cv2.getRotationMatrix2D((20, 11), 31, 0.83)
PERSPECTIVE = np.array([[0.91, 0.13, -3.3], [-0.07, 1.1, 2.1], [4e-4, -7e-4, 1.02]])

every_sampler = pytest.mark.parametrize("interpolation", ["linear", "cubic"])


def level_of(dtype):
    """One level of uint8. In the others, what float32's rounding of a coordinate comes to."""
    return {np.uint8: 1, np.float32: 0.02}.get(dtype, 6)


def unrounded(image):
    """For int16 alone, OpenCV rounds coordinates to 32nds of a pixel."""
    return image.astype(np.float32) if image.dtype == np.int16 else image


@every_type
@pytest.mark.parametrize("interpolation", FLAGS)
def test_resize_is_within_a_level_of_opencvs(interpolation, dtype):
    tolerance = 0 if interpolation == "nearest" else level_of(dtype)
    for image in pictures(dtype, channels=[1, 2, 3, 4] if dtype == np.uint8 else [1, 3]):
        for size in TARGETS:
            expected = cv2.resize(image, size, interpolation=FLAGS[interpolation])
            assert_within(vision.resize(image, size, interpolation), expected, tolerance)


def test_halving_by_area_is_exactly_opencvs():
    for image in pictures(sizes=[(2, 2), (450, 300)]):
        size = image.shape[1] // 2, image.shape[0] // 2
        assert_within(
            vision.resize(image, size, "area"),
            cv2.resize(image, size, interpolation=cv2.INTER_AREA),
        )


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_antialiased_resize_is_within_a_level_of_pillows(name):
    for image in [*pictures(), photograph("page", 1), photograph("astronaut")]:
        for size in TARGETS:
            # Pillow always took rows first until version 13, which does not for some proportions.
            method = Image.Resampling[name.upper()]
            rows = Image.fromarray(image).resize((size[0], len(image)), method)
            expected = np.asarray(rows.resize(size, method))
            assert_within(vision.resize(image, size, f"pillow_{name}"), expected, 1)


@every_border
@every_sampler
def test_resize_takes_a_border(interpolation, border):
    for image in pictures():
        height, width = image.shape[:2]
        whole = padded(image, (2, 2), (2, 2), border, 200)
        expected = cv2.resize(whole, None, fx=4, fy=4, interpolation=FLAGS[interpolation])[
            8:-8, 8:-8
        ]
        actual = vision.resize(
            image, (4 * width, 4 * height), interpolation, border=border, border_value=200
        )
        assert_within(actual, expected, 1)


def test_a_hole_in_a_depth_map_spreads_no_further_than_its_taps():
    depths = np.ones((4, 200), np.float32)
    depths[:, 101] = np.nan
    assert np.isnan(vision.resize(depths, (100, 2))).nonzero()[1].tolist() == [50, 50]


@every_type
@every_border
@every_sampler
def test_warps_are_within_a_level_of_opencvs(interpolation, border, dtype):
    ours = {"interpolation": interpolation, "border": border, "border_value": 77}
    for image in pictures(dtype, channels=[1, 3, 4]):
        size = image.shape[1] + 30, image.shape[0] + 20
        # OpenCV's cubic reflects only once, so it is given an image that is already surrounded.
        margin = 400 if interpolation == "cubic" and "reflect" in border else 0
        source = unrounded(padded(image, (margin, margin), (margin, margin), border, 77))
        shift = np.array([[1, 0, -margin], [0, 1, -margin], [0, 0, 1]])
        theirs = {
            "flags": FLAGS[interpolation],
            "borderMode": BORDERS[border],
            "borderValue": (77,) * 4,
        }

        expected = saturated(cv2.warpAffine(source, TURN @ shift, size, **theirs), dtype)
        assert_within(vision.warp_affine(image, TURN, size, **ours), expected, level_of(dtype))
        expected = saturated(
            cv2.warpPerspective(source, PERSPECTIVE @ shift, size, **theirs), dtype
        )
        assert_within(
            vision.warp_perspective(image, PERSPECTIVE, size, **ours), expected, level_of(dtype)
        )


@every_type
@every_border
@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_remap_is_within_a_level_of_opencvs(interpolation, border, dtype):
    for image in pictures(dtype, channels=[1, 3, 4]):
        height, width = image.shape[:2]
        ys, xs = np.mgrid[:41, :157].astype(np.float32)
        xs, ys = xs * (width + 12) / 157 - 6 + np.sin(ys), ys * (height + 12) / 41 - 6 + np.cos(xs)
        expected = saturated(
            cv2.remap(unrounded(image), xs, ys, FLAGS[interpolation], borderMode=BORDERS[border]),
            dtype,
        )
        actual = vision.remap(image, xs, ys, interpolation, border=border)
        assert_within(actual, expected, 0 if interpolation == "nearest" else level_of(dtype))


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_a_narrow_image_ends_where_its_rows_do(interpolation, width):
    image = np.full((9, width), 200, np.uint8)
    xs, ys = np.full((2, 1, 256), [[[width - 0.5]], [[4]]], np.float32)
    assert (vision.remap(image, xs, ys, interpolation, border="replicate") == 200).all()


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_a_quarter_turn_moves_pixels_unchanged(interpolation):
    for image in pictures(channels=[1, 2, 3, 4]):
        height, width = image.shape[:2]
        forward, back = [[0, 1, 0], [-1, 0, width - 1]], [[0, -1, width - 1], [1, 0, 0]]
        expected = np.rot90(image)
        assert_within(vision.warp_affine(image, forward, (height, width), interpolation), expected)
        assert_within(
            vision.warp_affine(image, back, (height, width), interpolation, inverse=True), expected
        )


@every_border
@every_sampler
def test_coordinates_that_are_no_place_read_only_the_image_or_the_constant(interpolation, border):
    wild = np.float32([[np.nan, np.inf, -np.inf, 1e30, -3e9, 2**31]])
    image = np.full((5, 7, 3), 9, np.uint8)
    for xs, ys in (wild, wild), (wild, np.ones_like(wild)), (np.ones_like(wild), wild):
        assert np.all(
            vision.remap(image, xs, ys, interpolation, border=border, border_value=9) == 9
        )


@every_type
def test_pyramid_steps_are_opencvs(dtype):
    tolerance = 1e-4 if dtype == np.float32 else 0
    for image in [*pictures(dtype), noise((30, 201), dtype)]:
        height, width = image.shape[:2]
        odd = 2 * width - 1, 2 * height - 1
        assert_within(vision.pyr_down(image), cv2.pyrDown(image), tolerance)
        assert_within(
            vision.pyr_down(image, border="reflect"),
            cv2.pyrDown(image, borderType=cv2.BORDER_REFLECT),
            tolerance,
        )
        assert_within(vision.pyr_up(image), cv2.pyrUp(image), tolerance)
        assert_within(vision.pyr_up(image, odd), cv2.pyrUp(image)[:-1, :-1], tolerance)


@every_border
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 131)])
def test_grey_bytes_double_as_wider_numbers_do(shape, border):
    image, outside = noise(shape, np.uint8), {"border": border, "border_value": 200}
    expected = vision.pyr_up(image.astype(np.uint16), **outside)
    np.testing.assert_array_equal(vision.pyr_up(image, **outside), expected)


def test_a_gaussian_pyramid_halves():
    for image in pictures():
        pyramid = vision.gaussian_pyramid(image, 4)
        assert len(pyramid) == 4
        expected = image
        for level in pyramid:
            assert_within(level, expected)
            expected = cv2.pyrDown(expected)


def test_an_orb_pyramid_halves_in_four_steps():
    pyramid = vision.gaussian_pyramid(photograph("astronaut"), 5, vision.ORB_SCALE)
    assert [len(level) for level in pyramid] == [512, 431, 363, 305, 256]
    for above, level in pairwise(pyramid):
        assert_within(level, cv2.resize(cv2.GaussianBlur(above, (5, 5), 0), level.shape[1::-1]), 1)


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_a_laplacian_pyramid_gives_its_image_back(levels):
    for image in pictures():
        assert_within(vision.laplacian_reconstruct(vision.laplacian_pyramid(image, levels)), image)
    for image in pictures(np.float32):
        assert_within(
            vision.laplacian_reconstruct(vision.laplacian_pyramid(image, levels)), image, 1e-4
        )


def test_a_laplacian_level_is_what_the_next_lacks():
    image = photograph("astronaut")
    detail, rest = vision.laplacian_pyramid(image, 2)
    assert_within(rest, cv2.pyrDown(image))
    assert_within(detail, image.astype(np.int16) - cv2.pyrUp(rest))
