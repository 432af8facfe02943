from itertools import permutations, product

import cv2
import numpy as np
import pytest

from redshank import vision
from tests.python.vision.pictures import assert_within, noise, photograph, pictures

CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
COLOURED = ["rgb", "bgr", "rgba", "bgra"]
SUBSAMPLED = ["nv12", "nv21", "i420", "yuyv", "uyvy"]
EVEN_SIZES = [(2, 2), (6, 2), (2, 6), (18, 10), (66, 4), (130, 6), (450, 300)]


def code(name):
    return getattr(cv2, f"COLOR_{name.upper()}")


def samples(channels, sizes=EVEN_SIZES):
    yield from pictures(channels=[channels], sizes=sizes)
    yield noise((40, 202, channels)).squeeze()


def frames(pixel_format):
    """Noise, which has every level of Y, U and V."""
    for width, height in EVEN_SIZES:
        yield noise((height, width, 2) if "y" in pixel_format else (height * 3 // 2, width))


@pytest.mark.parametrize(("source", "target"), list(permutations(CHANNELS, 2)))
def test_packed_formats_convert_as_in_opencv(source, target):
    for image in [*pictures(channels=[CHANNELS[source]]), *samples(CHANNELS[source])]:
        assert_within(
            vision.cvt_color(image, source, target), cv2.cvtColor(image, code(f"{source}2{target}"))
        )


@pytest.mark.parametrize(("source", "target"), list(product(SUBSAMPLED, CHANNELS)))
def test_yuv_decodes_as_in_opencv(source, target):
    for frame in frames(source):
        assert_within(
            vision.cvt_color(frame, source, target),
            cv2.cvtColor(frame, code(f"yuv2{target}_{source}")),
        )


@pytest.mark.parametrize(("source", "target"), list(product(COLOURED, ["i420", "yuyv", "uyvy"])))
def test_yuv_encodes_as_in_opencv(source, target):
    for image in samples(CHANNELS[source]):
        assert_within(
            vision.cvt_color(image, source, target),
            cv2.cvtColor(image, code(f"{source}2yuv_{target}")),
        )


@pytest.mark.parametrize("target", ["nv12", "nv21"])
def test_paired_chroma_has_the_samples_of_i420(target):
    for image in samples(3):
        frame = vision.cvt_color(image, "rgb", target)
        expected = cv2.cvtColor(cv2.cvtColor(image, code("rgb2yuv_i420")), code("yuv2rgb_i420"))
        assert_within(cv2.cvtColor(frame, code(f"yuv2rgb_{target}")), expected)


@pytest.mark.parametrize("target", [*SUBSAMPLED, "i444"])
def test_grey_encodes_as_its_colours_do(target):
    for image in samples(1):
        assert_within(
            vision.cvt_color(image, "gray", target),
            vision.cvt_color(np.dstack([image] * 3), "rgb", target),
        )


@pytest.mark.parametrize(("source", "target"), list(product(SUBSAMPLED[:3], [*SUBSAMPLED, "i444"])))
def test_one_yuv_format_becomes_another_without_loss(source, target):
    for frame in frames(source):
        converted = vision.cvt_color(frame, source, target)
        assert_within(
            vision.cvt_color(converted, target, "rgb"), vision.cvt_color(frame, source, "rgb")
        )
        assert_within(vision.cvt_color(converted, target, source), frame)


@pytest.mark.parametrize("matrix", ["bt601", "bt709", "bt601_full", "bt709_full"])
def test_each_matrix_follows_its_recommendation(matrix):
    red, blue = (0.299, 0.114) if "601" in matrix else (0.2126, 0.0722)
    black, luma_range, chroma_range = (0, 255, 255) if "full" in matrix else (16, 219, 224)
    image = noise((30, 200, 3))
    r, g, b = np.moveaxis(image / 255, 2, 0)
    y = red * r + (1 - red - blue) * g + blue * b
    u, v = (b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)
    exact = np.concatenate([black + luma_range * y, 128 + chroma_range * u, 128 + chroma_range * v])

    frame = vision.cvt_color(image, "rgb", "i444", matrix=matrix)
    assert np.abs(frame - exact).max() < 0.7
    # Half a level in each of Y and U is 1.7 of blue.
    assert_within(vision.cvt_color(frame, "i444", "rgb", matrix=matrix), image, 2)

    doubled = image.repeat(2, axis=1)
    packed = vision.cvt_color(doubled, "rgb", "yuyv", matrix=matrix)
    assert_within(
        np.concatenate([packed[:, ::2, 0], packed[:, ::2, 1], packed[:, 1::2, 1]]), frame, 1
    )


def test_planes_may_lie_apart_with_strides_of_their_own():
    image = photograph()[:, :450]
    nv12, i420 = (vision.cvt_color(image, "rgb", name) for name in ("nv12", "i420"))
    expected = cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12)
    y, pairs = np.pad(nv12[:300], [(0, 0), (0, 62)])[:, :450], nv12[300:].reshape(150, 225, 2)

    assert_within(vision.cvt_color((y, pairs), "nv12", "rgb"), expected)
    assert_within(vision.cvt_color((y, nv12[300:]), "nv12", "rgb"), expected)
    assert_within(vision.cvt_color((y, pairs[..., 0], pairs[..., 1]), "i420", "rgb"), expected)
    assert_within(
        vision.cvt_color(np.pad(i420, [(0, 0), (0, 6)])[:, :450], "i420", "rgb"), expected
    )
