import cv2
import numpy as np
import pytest

from redshank import vision
from tests.python.vision.pictures import (
    BORDERS,
    SIZES,
    assert_within,
    every_border,
    every_type,
    noise,
    pictures,
    saturated,
    windows,
)

CROSS = np.uint8([[0, 1, 0], [1, 1, 1], [0, 1, 0]])
LOPSIDED = np.uint8([[1, 0, 0, 1], [0, 0, 1, 1]])
SMALL = [*SIZES[:-1], (150, 40)]


def rounding_of(dtype):
    """Float32 sums of 16-bit pixels may round the other way."""
    return {np.uint8: 0, np.float32: 2e-4}.get(dtype, 1)


def correlate(image, kernel, border, value=0):
    return np.einsum(
        "...ij,ij", windows(image, kernel.shape[::-1], border, value).astype(float), kernel
    )


@every_type
@every_border
@pytest.mark.parametrize("size", [(3, 3), (5, 5), (1, 1), (4, 2), (7, 21)])
def test_box_filter_is_the_rounded_mean(size, border, dtype):
    for image in pictures(dtype, sizes=SMALL):
        mean = correlate(image, np.ones(size[::-1]), border) / np.prod(size)
        expected = saturated(mean if dtype == np.float32 else np.floor(mean + 0.5), dtype)
        assert_within(vision.box_filter(image, size, border=border), expected, rounding_of(dtype))


@every_border
@pytest.mark.parametrize("size", [(3, 3), (5, 5), (7, 21), (31, 31)])
def test_box_filter_is_opencvs(size, border):
    for image in pictures():
        expected = cv2.blur(image, size, borderType=BORDERS[border])
        assert_within(vision.box_filter(image, size, border=border), expected)


def test_box_filter_can_give_sums():
    for image in pictures():
        sums = vision.box_filter(image, 5, normalize=False, dtype=np.uint16)
        assert_within(sums, correlate(image, np.ones((5, 5)), "reflect_101").astype(np.uint16))


@every_type
@every_border
@pytest.mark.parametrize(
    ("size", "sigma"), [(3, 0), (5, 0), (7, 0), (9, 0), (11, 0), (5, 1.2), (0, 2.5), (31, 9)]
)
def test_gaussian_blur_is_opencvs(size, sigma, border, dtype):
    # OpenCV drops the axis of a single row or column, which matters only beside a constant.
    for image in pictures(dtype, sizes=SIZES[3:] if border == "constant" else SIZES):
        source = image if dtype == np.uint8 else image.astype(np.float64)
        expected = cv2.GaussianBlur(source, (size, size), sigma, borderType=BORDERS[border])
        actual = vision.gaussian_blur(image, size, sigma, border=border)
        assert_within(actual, saturated(expected, dtype), rounding_of(dtype))


def test_gaussian_blur_may_differ_by_axis():
    for image in pictures():
        assert_within(
            vision.gaussian_blur(image, (3, 9), (0.6, 2)),
            cv2.GaussianBlur(image, (3, 9), 0.6, sigmaY=2),
        )


@every_border
@pytest.mark.parametrize(
    ("dx", "dy", "size"),
    [(1, 0, 3), (0, 1, 3), (1, 1, 3), (2, 0, 5), (0, 1, 5), (1, 0, 7), (1, 0, 1), (0, 2, 1)],
)
def test_sobel_is_opencvs(dx, dy, size, border):
    for image in [*pictures(), noise((30, 200))]:
        for dtype, depth in (None, cv2.CV_16S), (np.float32, cv2.CV_32F), (np.uint8, cv2.CV_8U):
            expected = cv2.Sobel(image, depth, dx, dy, ksize=size, borderType=BORDERS[border])
            assert_within(vision.sobel(image, dx, dy, size, dtype=dtype, border=border), expected)


@every_border
@pytest.mark.parametrize(("dx", "dy"), [(1, 0), (0, 1)])
def test_scharr_is_opencvs(dx, dy, border):
    for image in [*pictures(), noise((30, 200))]:
        expected = cv2.Scharr(image, cv2.CV_16S, dx, dy, borderType=BORDERS[border])
        assert_within(vision.scharr(image, dx, dy, border=border), expected)
    for image in pictures(np.float32):
        expected = cv2.Scharr(
            image, cv2.CV_32F, dx, dy, scale=0.25, delta=3, borderType=BORDERS[border]
        )
        assert_within(
            vision.scharr(image, dx, dy, scale=0.25, offset=3, border=border), expected, 3e-4
        )


@every_type
@every_border
@pytest.mark.parametrize("shape", [(3, 3), (1, 1), (2, 5), (9, 7)])
def test_convolution_with_integers_is_opencvs(shape, border, dtype):
    kernel = noise(shape, np.int16) % 7 - 3
    result, depth = (np.int16, cv2.CV_16S) if dtype == np.uint8 else (np.float32, cv2.CV_32F)
    for image in pictures(dtype, sizes=SMALL):
        expected = cv2.filter2D(image, depth, kernel, borderType=BORDERS[border])
        if dtype != np.float32:  # OpenCV's Fourier transform leaves noise on whole numbers.
            expected = expected.round()
        actual = vision.filter_2d(image, kernel, dtype=result, border=border)
        assert_within(actual, expected, 4e-3 if dtype == np.float32 else 0)


@every_border
def test_convolution_with_fractions_is_within_a_level_of_opencvs(border):
    across, down = np.float32([0.1, 0.5, 0.7, -0.2]), np.float32([0.3, 0.3, 0.35])
    options = {"delta": 5, "borderType": BORDERS[border]}
    for image in pictures(channels=[1, 2, 3, 4]):
        expected = cv2.sepFilter2D(image, -1, across, down, **options)
        assert_within(
            vision.sep_filter_2d(image, across, down, offset=5, border=border), expected, 1
        )
        assert_within(
            vision.filter_2d(image, np.outer(down, across), offset=5, border=border), expected, 1
        )


@pytest.mark.parametrize("down", [[1, 2, 1], [-1, -2, 1], [0.5, 0.25, 2]])
def test_a_constant_border_has_a_value_for_each_channel(down):
    values, across = (7, 250, 90), [-1, 3, 0, 1]
    options = {"dtype": np.int16, "border": "constant", "border_value": values}
    for image in pictures(channels=[3], sizes=SMALL):
        planes = [
            correlate(image[..., c], np.outer(down, across), "constant", values[c])
            for c in range(3)
        ]
        expected = saturated(np.dstack(planes), np.int16)
        assert_within(vision.sep_filter_2d(image, across, down, **options), expected)
        assert_within(vision.filter_2d(image, np.outer(down, across), **options), expected)


@every_type
@pytest.mark.parametrize("size", [1, 3, 5])
def test_small_medians_are_opencvs(size, dtype):
    for image in [*pictures(dtype), noise((30, 200), dtype)]:
        assert_within(vision.median_blur(image, size), cv2.medianBlur(image, size))


@pytest.mark.parametrize("size", [7, 15, 17, 31])
def test_large_medians_are_opencvs(size):
    for image in pictures():
        assert_within(vision.median_blur(image, size), cv2.medianBlur(image, size))


@every_type
@every_border
@pytest.mark.parametrize(
    "mask", [CROSS, LOPSIDED, np.ones((3, 5))], ids=["cross", "lopsided", "box"]
)
def test_a_rank_filter_picks_from_each_sorted_window(mask, border, dtype):
    for image in [*pictures(dtype, sizes=SMALL), noise((9, 200), dtype)]:
        ordered = np.sort(windows(image, mask.shape[::-1], border, 99)[..., mask != 0])
        for rank in (0, 1, 2, -2, -1):
            assert_within(
                vision.rank_filter(image, mask, rank, border=border, border_value=99),
                ordered[..., rank],
            )


@every_type
@pytest.mark.parametrize("name", ["erode", "dilate"])
@pytest.mark.parametrize(
    "window", [3, (7, 2), CROSS, LOPSIDED], ids=["3", "7x2", "cross", "lopsided"]
)
def test_morphology_is_opencvs(name, window, dtype):
    kernel = window if np.ndim(window) == 2 else np.ones(np.broadcast_to(window, 2)[::-1], np.uint8)
    ours, theirs = getattr(vision, name), getattr(cv2, name)
    for image in pictures(dtype, sizes=SIZES[3:] if window is LOPSIDED else SIZES):
        assert_within(ours(image, window), theirs(image, kernel))
        assert_within(
            ours(image, window, border="reflect"),
            theirs(image, kernel, borderType=cv2.BORDER_REFLECT),
        )


@every_type
def test_local_maxima_keeps_the_last_of_equal_peaks(dtype):
    for image in pictures(dtype):
        around = windows(image.astype(float), (3, 3), "constant", -np.inf).reshape(*image.shape, 9)
        is_peak = (image >= around[..., :4].max(-1)) & (image > around[..., 5:].max(-1))
        assert_within(vision.local_maxima(image), np.where(is_peak, image, 0))
