import cv2
import numpy as np
import pytest

from redshank import vision
from tests.python.vision.pictures import assert_within, every_type, pictures


@pytest.mark.parametrize(
    ("dtype", "bins", "limits"),
    [
        (np.uint8, 256, (0, 256)),
        (np.uint8, 10, (30.25, 200.25)),
        (np.uint16, 64, (0, 65536)),
        (np.float32, 32, (64, 192)),
    ],
)
def test_histograms_are_opencvs(dtype, bins, limits):
    for image in pictures(dtype, channels=[1, 2, 3, 4]):
        columns = [
            cv2.calcHist([plane], [0], None, [bins], limits).ravel() for plane in cv2.split(image)
        ]
        assert_within(
            vision.calc_hist(image, bins, limits), np.stack(columns, 1).squeeze().astype(np.int64)
        )


def test_a_level_on_the_edge_of_a_bin_is_in_the_upper_one():
    levels = np.arange(256, dtype=np.uint8)[None]
    assert vision.calc_hist(levels, 10, (30, 200)).tolist() == [17] * 10


def test_a_histogram_may_have_negative_levels():
    assert vision.calc_hist(np.int16([[-5, -4, -1, 0, 3, 4]]), 2, (-4, 4)).tolist() == [2, 2]


def test_equalisation_is_opencvs():
    for image in [*pictures(channels=[1]), np.full((3, 4), 77, np.uint8)]:
        assert_within(vision.equalize_hist(image), cv2.equalizeHist(image))


def test_integrals_are_opencvs():
    for image in pictures(channels=[1, 2, 3, 4]):
        assert_within(vision.integral(image), cv2.integral(image))


def test_a_rectangles_sum_survives_the_wrap():
    sums = vision.integral(np.full((3000, 3000), 255, np.uint8))
    assert sums[-1, -1] < 0
    assert (sums[-1:, -1] - sums[-3:-2, -1] - sums[-1:, -6] + sums[-3:-2, -6]).item() == 2 * 5 * 255


@every_type
def test_means_and_deviations_are_opencvs(dtype):
    for image in [*pictures(dtype, channels=[1, 2, 3, 4]), np.full((2, 70000), 255, dtype)]:
        for actual, expected in zip(vision.mean_std_dev(image), cv2.meanStdDev(image), strict=True):
            np.testing.assert_allclose(actual, expected.ravel(), rtol=1e-7, atol=1e-5)


@every_type
def test_extremes_are_the_first_in_reading_order(dtype):
    for image in pictures(dtype, channels=[1]):
        places = [
            np.unravel_index(find(image), image.shape)[::-1] for find in (np.argmin, np.argmax)
        ]
        assert vision.min_max_loc(image) == (*cv2.minMaxLoc(image)[:2], *places)


def test_extremes_pass_over_nan():
    image = np.full((60, 200), np.nan, np.float32)
    assert str(vision.min_max_loc(image)) == "(nan, nan, (-1, -1), (-1, -1))"
    image[50, 7] = np.inf
    assert vision.min_max_loc(image) == (np.inf, np.inf, (7, 50), (7, 50))
    image[3, 199] = -2
    assert vision.min_max_loc(image) == (-2, np.inf, (199, 3), (7, 50))
