"""The image functions on a device, beside the CPU."""

import itertools

import numpy as np
import pytest

from redshank import OrtValue, vision
from tests.python.gpu.devices import load_on
from tests.python.models import make_model, node
from tests.python.vision.pictures import BORDERS, noise

IMAGE = noise((13, 22, 3))
OTHER = noise((13, 22, 3), seed=1)
GRAY = noise((13, 22))
SHORTS = noise((13, 22, 3), np.int16)
REALS = np.float32(OTHER) / 7 - 9
TURN = [[0.9, -0.3, 2.3], [0.35, 1.1, -4.1]]
DISC = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]

FRAMES = {
    "gray": (12, 22),
    "rgb": (12, 22, 3),
    "bgr": (12, 22, 3),
    "rgba": (12, 22, 4),
    "bgra": (12, 22, 4),
    "nv12": (18, 22),
    "nv21": (18, 22),
    "i420": (18, 22),
    "i444": (36, 22),
    "yuyv": (12, 22, 2),
    "uyvy": (12, 22, 2),
}


def check(device, function, images, *arguments, levels=0, **options):
    """`levels` is the most by which an element may differ."""
    expected = function(*images, *arguments, **options)
    actual = function(*map(device.upload, images), *arguments, **options)
    if isinstance(actual, OrtValue):
        actual, expected = [actual], [expected]
    for value, wanted in zip(actual, expected, strict=True):
        assert value.device_name() != "cpu"
        assert (value.numpy().dtype, value.numpy().shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(np.float64(value.numpy()), wanted, rtol=0, atol=levels)


def case(function, images, *arguments, **options):
    return function, images, arguments, options


@pytest.mark.parametrize(
    ("function", "images", "arguments", "options"),
    [
        case(vision.add, [IMAGE, OTHER]),
        case(vision.add, [IMAGE], (1, 2.5, 300)),
        case(vision.subtract, [IMAGE, SHORTS], overflow="wrap"),
        case(vision.multiply, [SHORTS, SHORTS], overflow="wrap"),
        case(vision.multiply, [IMAGE, OTHER], 1 / 256),
        case(vision.absdiff, [REALS, IMAGE]),
        case(vision.bitwise_and, [IMAGE, OTHER]),
        case(vision.bitwise_not, [SHORTS]),
        case(vision.magnitude, [REALS, SHORTS], levels=0.01),
        case(vision.phase, [REALS, REALS[::-1].copy()], degrees=True, levels=0.01),
        case(vision.convert_to, [REALS], np.uint8, 16, 0.5),
        case(vision.convert_to, [np.int32(SHORTS) * 4097], np.int16, overflow="wrap"),
        case(vision.lut, [IMAGE], noise((256, 3), np.int16)),
        case(vision.lut, [SHORTS], noise((65536,))),
        case(vision.threshold, [IMAGE], 99.5, 200, "trunc"),
        case(vision.in_range, [IMAGE], (10, 20, 30), 220),
        case(vision.extract_channel, [SHORTS], 2),
        case(vision.split, [IMAGE]),
        case(vision.box_filter, [IMAGE], (4, 3)),
        case(vision.gaussian_blur, [IMAGE], 5),
        case(vision.gaussian_blur, [REALS], 0, 1.3, levels=1e-4),
        case(vision.sobel, [IMAGE], 1, 0, border="constant", border_value=(9, 0, 200)),
        case(vision.filter_2d, [IMAGE], [[1, -2, 0.5], [0, 3, 0.25]], dtype=np.int16),
        case(vision.median_blur, [IMAGE], 3),
        case(vision.rank_filter, [REALS], DISC, 1),
        case(vision.erode, [IMAGE], DISC),
        case(vision.dilate, [REALS]),
        case(vision.local_maxima, [IMAGE // 32]),
        case(vision.resize, [IMAGE], (31, 7), "nearest"),
        case(vision.resize, [IMAGE], (31, 7), "cubic", levels=1),
        case(vision.resize, [IMAGE], (9, 5), "area", levels=1),
        case(vision.resize, [IMAGE], (9, 15), "pillow_bicubic", levels=1),
        case(vision.gaussian_pyramid, [IMAGE], 3),
        case(vision.warp_affine, [IMAGE], TURN, (17, 15), "cubic", border_value=77, levels=1),
        case(vision.warp_perspective, [IMAGE], [*TURN, [0.01, 0.002, 1]], (17, 15), levels=1),
        case(vision.remap, [GRAY, REALS[..., 0].copy(), REALS[..., 1].copy()], "nearest"),
    ],
)
def test_a_device_gives_what_the_cpu_does(device, function, images, arguments, options):
    check(device, function, images, *arguments, **options)


@pytest.mark.parametrize("border", BORDERS)
def test_borders_reach_beyond_a_whole_image(device, border):
    check(
        device,
        vision.filter_2d,
        [IMAGE[:2, :3].copy()],
        np.ones((7, 11)),
        dtype=np.int16,
        border=border,
    )
    check(device, vision.box_filter, [IMAGE[:2, :3].copy()], (11, 7), border=border, border_value=9)


@pytest.mark.parametrize("matrix", ["bt601", "bt709_full"])
def test_every_format_converts_to_every_other_exactly(device, matrix):
    for source, target in itertools.product(FRAMES, repeat=2):
        check(device, vision.cvt_color, [noise(FRAMES[source])], source, target, matrix=matrix)


@pytest.mark.parametrize(
    ("pixel_format", "options"),
    [
        ("bgr", {"fit": "letterbox", "mean": (0.4, 0.5, 0.6), "padding": (1, 2, 3)}),
        ("nv12", {"crop": (3, 1, 15, 9), "color": "bgr", "dtype": np.float16}),
        ("gray", {"fit": "center_crop", "layout": "nhwc", "dtype": np.int8, "scale": 0.5}),
        ("rgba", {"color": "gray", "interpolation": "pillow_bilinear"}),
    ],
)
def test_preprocess_is_within_a_level(device, pixel_format, options):
    level = 1 if "scale" in options else 1.2 / 255
    frame = noise(FRAMES[pixel_format])
    check(device, vision.preprocess, [frame], (10, 9), format=pixel_format, levels=level, **options)


def test_a_result_may_overwrite_its_image(device):
    image, total = device.upload(IMAGE), device.upload(REALS)

    assert vision.gaussian_blur(image, 5, out=image) is image
    vision.accumulate(image, total)

    np.testing.assert_array_equal(total.numpy(), REALS + vision.gaussian_blur(IMAGE, 5))
    np.testing.assert_array_equal(vision.merge(vision.split(image)).numpy(), image.numpy())


def test_a_frame_is_uploaded_once_on_its_way_to_a_model(device):
    batch = vision.preprocess(device.upload(IMAGE), 8, interpolation="nearest")
    expected = vision.preprocess(IMAGE, 8, interpolation="nearest")
    session = load_on(device, make_model([node("Neg", "x", "y")], {"x": expected}))

    assert [step.op_type for step in session._profile({"x": batch}, 1).steps] == ["Neg"]
    np.testing.assert_array_equal(session.run(None, {"x": batch})[0], -expected)


def test_what_a_device_cannot_do_is_refused(device):
    image = device.upload(GRAY)
    with pytest.raises(
        ValueError, match="canny: the image is on a device, but this function runs only"
    ):
        vision.canny(image, 10, 20)
    with pytest.raises(ValueError, match="the second image must be on the same device"):
        vision.add(image, GRAY)
    with pytest.raises(ValueError, match="out must be on the host"):
        vision.erode(GRAY, out=image)
    with pytest.raises(ValueError, match="does not report where its result is valid"):
        vision.erode(image, border="undefined")
