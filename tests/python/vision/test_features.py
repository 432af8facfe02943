import cv2
import numpy as np
import pytest
import skimage.data

from redshank import vision
from tests.python.vision.pictures import (
    BORDERS,
    assert_within,
    every_border,
    in_type,
    noise,
    photograph,
    pictures,
    windows,
)


def grey_pictures():
    return [*pictures(channels=[1]), photograph("camera", 1), photograph("astronaut", 1)]


def as_set(points):
    return set(map(tuple, np.reshape(points if points is not None else [], (-1, 2)).tolist()))


@pytest.mark.parametrize("l2", [False, True])
@pytest.mark.parametrize(
    ("aperture", "low", "high"),
    [(3, 50, 150), (3, 120, 10.5), (3, 0, 0), (5, 600, 1800), (7, 9000, 20000)],
)
def test_canny_is_exactly_opencvs(aperture, low, high, l2):
    for image in [*grey_pictures(), *pictures(channels=[3]), noise((200, 150))]:
        expected = cv2.Canny(image, low, high, apertureSize=aperture, L2gradient=l2)
        assert_within(vision.canny(image, low, high, aperture=aperture, l2_gradient=l2), expected)


every_harris = pytest.mark.parametrize(("block", "aperture"), [(2, 3), (3, 3), (7, 5), (5, 7)])


@every_border
@every_harris
def test_harris_is_within_1e_5_of_opencvs_greatest_response(block, aperture, border, request):
    # For some borders OpenCV turns to IPP, which centres an even block differently.
    cv2.ipp.setUseIPP(False)
    request.addfinalizer(lambda: cv2.ipp.setUseIPP(True))
    for image in photograph("camera", 1), in_type(photograph("chelsea", 1), np.float32):
        expected = cv2.cornerHarris(image, block, aperture, 0.05, borderType=BORDERS[border])
        actual = vision.corner_harris(image, block, aperture, 0.05, border=border)
        assert_within(actual, expected, 1e-5 * np.abs(expected).max())


@every_border
@every_harris
def test_harris_follows_its_definition_on_tiny_images(block, aperture, border):
    for image in pictures(channels=[1]):
        options = {
            "ksize": aperture,
            "scale": 2 ** (1 - aperture) / block / 255,
            "borderType": BORDERS[border],
        }
        dx, dy = (cv2.Sobel(image, cv2.CV_64F, order, 1 - order, **options) for order in (1, 0))
        xx, xy, yy = (
            windows(product, (block, block), border).sum((2, 3))
            for product in (dx * dx, dx * dy, dy * dy)
        )
        expected = (xx * yy - xy * xy - 0.05 * (xx + yy) ** 2).astype(np.float32)
        actual = vision.corner_harris(image, block, aperture, 0.05, border=border)
        assert_within(actual, expected, 1e-6 * ((xx + yy) ** 2).max() + 1e-30)


@pytest.mark.parametrize("harris", [False, True])
@pytest.mark.parametrize(("most", "distance"), [(200, 10), (None, 3.5), (50, 0)])
def test_99_in_100_good_features_are_opencvs(most, distance, harris):
    for image in grey_pictures():
        expected = as_set(
            cv2.goodFeaturesToTrack(image, most or 0, 0.02, distance, useHarrisDetector=harris)
        )
        actual = as_set(
            vision.good_features_to_track(image, most, 0.02, distance, use_harris=harris)
        )
        assert len(actual ^ expected) <= 0.01 * len(expected)


@pytest.mark.parametrize("suppress", [False, True])
@pytest.mark.parametrize("threshold", [1, 20, 60])
def test_fast_is_exactly_opencvs(threshold, suppress):
    detector = cv2.FastFeatureDetector_create(threshold, suppress)
    for image in [*grey_pictures(), noise((7, 7)), noise((40, 136))]:
        expected = [[*point.pt, point.response] for point in detector.detect(image)]
        actual = vision.fast_corners(image, threshold, suppress=suppress)
        columns = 3 if suppress else 2  # Otherwise OpenCV gives no scores.
        assert actual[:, :columns].tolist() == [point[:columns] for point in expected]


@pytest.mark.parametrize(
    "hog",
    [
        vision.Hog(block=(16, 16), block_stride=(8, 8), cell=(8, 8), stride=(8, 8)),
        vision.Hog(
            window=(48, 32),
            block=(12, 16),
            block_stride=(6, 4),
            cell=(4, 8),
            stride=(9, 20),
            bins=7,
            signed_gradient=True,
            gamma_correction=False,
        ),
    ],
    ids=["default", "unusual"],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_hog_is_within_0_002_of_opencvs(hog, channels):
    theirs = cv2.HOGDescriptor(
        hog.window,
        hog.block,
        hog.block_stride,
        hog.cell,
        hog.bins,
        1,
        -1,
        0,
        0.2,
        hog.gamma_correction,
        64,
        hog.signed_gradient,
    )
    for image in pictures(channels=[channels], sizes=[hog.window, (201, 173)], name="astronaut"):
        actual = vision.hog_descriptors(image, hog)
        assert_within(actual.ravel(), theirs.compute(image, hog.stride).ravel(), 0.002)


def test_an_image_smaller_than_the_window_has_no_descriptors_or_detections():
    assert vision.hog_descriptors(noise((1, 1))).shape == (0, 0, 3780)
    boxes, scores = vision.hog_detect(noise((127, 300)), np.ones(3780))
    assert (boxes.shape, scores.shape) == ((0, 4), (0,))


@pytest.fixture(scope="module")
def people_detector():
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    return detector


@pytest.mark.parametrize("stride", [(8, 8), (16, 4)])
def test_hog_scores_are_within_0_002_of_opencvs(people_detector, stride):
    image = photograph("astronaut", 1)[:300, :400].copy()
    corners, expected = people_detector.detect(image, hitThreshold=-100, winStride=stride)
    boxes, scores = vision.hog_detect(
        image,
        people_detector.svmDetector,
        vision.Hog(stride=stride),
        threshold=-100,
        scale=1,
        group_threshold=0,
    )

    order = np.lexsort(boxes.T[:2])
    assert boxes[order, :2].tolist() == corners.tolist()
    assert_within(scores[order], expected.ravel().astype(np.float32), 0.002)


@pytest.mark.parametrize("name", ["camera", "astronaut"])
def test_hog_finds_opencvs_boxes_to_within_3_pixels(people_detector, name):
    image = photograph(name, 1)
    rects, expected = people_detector.detectMultiScale(image, hitThreshold=-0.4, winStride=(8, 8))
    boxes, scores = vision.hog_detect(image, people_detector.svmDetector, threshold=-0.4)

    order = np.argsort(-expected.ravel())
    assert len(order) > 0
    assert_within(
        boxes, np.hstack([rects[:, :2], rects[:, :2] + rects[:, 2:]])[order].astype(np.float32), 3
    )
    assert_within(scores, expected.ravel()[order].astype(np.float32), 0.05)


@pytest.mark.parametrize(("window", "levels"), [((21, 21), 3), ((9, 14), 5), ((31, 31), 0)])
def test_97_in_100_tracks_are_within_a_twentieth_of_a_pixel_of_opencvs(window, levels):
    left, right = (
        cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in skimage.data.stereo_motorcycle()[:2]
    )
    edges = [[0, 0], [740.5, 499], [-8, 250], [300, 505], [-100, 20], [1e9, 5]]
    points = np.vstack([cv2.goodFeaturesToTrack(left, 400, 0.01, 8).reshape(-1, 2), edges]).astype(
        np.float32
    )

    expected, status, errors = cv2.calcOpticalFlowPyrLK(
        left, right, points, None, winSize=window, maxLevel=levels
    )
    actual, found, our_errors = vision.calc_optical_flow_pyr_lk(
        left, right, points, window=window, max_level=levels
    )

    assert found.tolist() == (status.ravel() == 1).tolist()
    agrees = np.abs(actual - expected.reshape(-1, 2)).max(1)[found] < 0.05
    assert agrees.mean() >= 0.97
    # A twentieth of a pixel, on a slope of ten levels.
    assert np.abs(our_errors - errors.ravel())[found][agrees].max() < 0.5


def test_tracks_recover_a_known_shift_from_guesses_too():
    image = photograph("astronaut", 1)
    shift = np.float32([61.3, -40.6])
    moved = vision.warp_affine(image, np.column_stack([np.eye(2), shift]), 512, "cubic")
    points = vision.good_features_to_track(image[100:400, 100:400], 50, min_distance=10) + 100

    places, found, _ = vision.calc_optical_flow_pyr_lk(
        image, moved, points, max_level=0, guesses=points + shift + 1
    )
    assert found.all()
    assert np.abs(places - points - shift).max() < 0.15


def test_points_with_nothing_to_follow_are_lost():
    points = [[0, 0], [np.nan, 1], [np.inf, -np.inf]]
    for image in noise((1, 1)), np.zeros((50, 50), np.uint8):
        assert not vision.calc_optical_flow_pyr_lk(image, image, points)[1].any()
