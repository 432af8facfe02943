import cv2
import numpy as np
import pytest

from redshank import vision
from tests.python.vision.pictures import (
    SIZES,
    TYPES,
    assert_within,
    every_type,
    noise,
    photograph,
    pictures,
    saturated,
)

INTEGERS = TYPES[:3]


def pairs(dtype):
    yield from ((image, image[::-1, ::-1].copy()) for image in pictures(dtype))
    yield noise((70, 333), dtype), noise((70, 333), dtype, seed=1)


def as_image(function, *images):
    """OpenCV takes an array of four elements or fewer for a scalar."""
    height = len(images[0])
    return function(*(np.concatenate([image] * 5) for image in images))[:height]


@every_type
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "absdiff"])
def test_arithmetic_saturates_as_opencvs_does(name, dtype):
    for a, b in pairs(dtype):
        if name == "multiply" and dtype == np.uint16:
            expected = saturated(a.astype(np.float64) * b, dtype)  # OpenCV's products overflow.
        else:
            expected = as_image(getattr(cv2, name), a, b)
        assert_within(getattr(vision, name)(a, b), expected)


@pytest.mark.parametrize("overflow", ["saturate", "wrap"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_any_integers_give_any_other_exactly(name, overflow):
    for first, second, result in np.ndindex(3, 3, 3):
        a, b = noise((9, 301), INTEGERS[first]), noise((9, 301), INTEGERS[second], seed=1)
        b[::2] >>= 6
        exact = getattr(np, name)(a.astype(np.int64), b)
        dtype = INTEGERS[result]
        expected = exact.astype(dtype) if overflow == "wrap" else saturated(exact, dtype)
        assert_within(getattr(vision, name)(a, b, dtype=dtype, overflow=overflow), expected)


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [("u1", "i2", "i2"), ("u2", "u1", "u2"), ("i2", "u2", "f4"), ("u1", "f4", "f4")],
)
def test_the_default_type_holds_both(a, b, result):
    assert vision.add(np.ones((2, 2), a), np.ones((2, 2), b)).dtype == result


def test_a_scaled_product_is_opencvs():
    for a, b in pairs(np.uint8):
        expected = as_image(lambda a, b: cv2.multiply(a, b, scale=1 / 255), a, b)
        assert_within(vision.multiply(a, b, 1 / 255), expected)


@pytest.mark.parametrize(
    "number", [10, -10, 300, 1.5, (1, 200, -3), np.float32(7), np.array([4, 5, 6])]
)
def test_the_second_operand_may_be_numbers(number):
    image = photograph()
    exact = image.astype(np.float64)
    assert_within(vision.add(image, number), saturated(exact + number, np.uint8))
    assert_within(vision.multiply(image, number), saturated(exact * number, np.uint8))
    assert_within(vision.absdiff(image, number), saturated(abs(exact - number), np.uint8))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bitwise_operations(dtype):
    for a, b in pairs(dtype):
        assert_within(vision.bitwise_and(a, b), a & b)
        assert_within(vision.bitwise_or(a, b), a | b)
        assert_within(vision.bitwise_xor(a, b), a ^ b)
        assert_within(vision.bitwise_and(a, 0xF0), a & 0xF0)
        assert_within(vision.bitwise_not(a), ~a)


@pytest.mark.parametrize(
    ("ours", "theirs", "arguments"),
    [
        (vision.accumulate, cv2.accumulate, ()),
        (vision.accumulate_square, cv2.accumulateSquare, ()),
        (vision.accumulate_weighted, cv2.accumulateWeighted, (0.3,)),
    ],
)
def test_accumulation_into_float32_is_opencvs(ours, theirs, arguments):
    for image in pictures():
        total = noise(image.shape, np.float32)
        expected = theirs(image, total.copy(), *arguments)
        ours(image, total, *arguments)
        np.testing.assert_allclose(total, expected, rtol=2e-7, atol=6e-5)


def test_accumulation_into_integers_saturates():
    image, start = noise((40, 200)), noise((40, 200), np.int16)
    plain, squared = start.copy(), start.copy()
    vision.accumulate(image, plain)
    vision.accumulate_square(image, squared, 1 / 16)
    assert_within(plain, saturated(start + image.astype(float), np.int16))
    assert_within(squared, saturated(start + image.astype(float) ** 2 / 16, np.int16))


def test_magnitude_and_phase():
    for x, y in [*pairs(np.int16), (np.int16([[0, 0, 5, -5, 0]]), np.int16([[0, 3, 0, 0, -3]]))]:
        real_x, real_y = x.astype(np.float32), y.astype(np.float32)
        np.testing.assert_allclose(vision.magnitude(x, y), cv2.magnitude(real_x, real_y), 3e-7)
        lengths = saturated(np.hypot(x.astype(float), y), np.int16)
        assert_within(vision.magnitude(x, y, dtype=np.int16), lengths, 1)

        exact = np.arctan2(y.astype(float), x) % (2 * np.pi)
        assert_within(vision.phase(x, y), exact.astype(np.float32), 2e-6)
        degrees = cv2.phase(real_x, real_y, angleInDegrees=True)
        assert np.all(abs((vision.phase(x, y, degrees=True) - degrees + 180) % 360 - 180) < 0.02)


@pytest.mark.parametrize("source", [*TYPES, np.int32])
@pytest.mark.parametrize("target", [*TYPES, np.int32])
def test_conversion_between_every_two_types(source, target):
    for width, height in SIZES:
        image = noise((height, width), source)
        assert_within(vision.convert_to(image, target), saturated(image.astype(float), target))
        if source != np.int32:
            scaled = saturated(image.astype(float) * 0.25 + 3, target)
            assert_within(vision.convert_to(image, target, 0.25, 3), scaled)
        if np.float32 not in (source, target):
            assert_within(vision.convert_to(image, target, overflow="wrap"), image.astype(target))


def test_conversion_rounds_ties_to_even_and_saturates_infinities():
    image = np.float32([[0.5, 1.5, 2.5, -0.5, 1e20, np.inf, -np.inf, np.nan]])
    assert vision.convert_to(image, np.uint8).tolist() == [[0, 2, 2, 0, 255, 255, 0, 0]]
    assert vision.convert_to(image, np.int32)[0, 4:7].tolist() == [2**31 - 1, 2**31 - 1, -(2**31)]


@every_type
def test_lookup_tables(dtype):
    table, columns, wide = noise(256, dtype), noise((256, 3), dtype), noise(65536, dtype)
    for image in pictures():
        assert_within(vision.lut(image, table), cv2.LUT(image, table))
    for image in pictures(channels=[3]):
        assert_within(vision.lut(image, columns), cv2.LUT(image, columns[None]))
    for image in pictures(np.int16):
        assert_within(vision.lut(image, wide), wide[image.astype(int) + 32768])


@every_type
@pytest.mark.parametrize("kind", ["binary", "binary_inv", "trunc", "tozero", "tozero_inv"])
def test_threshold_is_opencvs(kind, dtype):
    flag = getattr(cv2, f"THRESH_{kind.upper()}")
    for image in pictures(dtype):
        for level in (0, 100.5, 255, 20000):
            assert_within(
                vision.threshold(image, level, 200, kind), cv2.threshold(image, level, 200, flag)[1]
            )


def test_a_threshold_below_the_type_passes_everything():
    image = np.uint8([[0, 1, 255]])
    assert vision.threshold(image, -0.5).tolist() == [[255, 255, 255]]
    assert vision.threshold(image, 1e9).tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_in_range(channels):
    low, high = (90, -5, 40.5, 0)[:channels], (180, 140, 300, 170.9)[:channels]
    for image in pictures(channels=[channels]):
        pixels = np.atleast_3d(image)
        expected = np.all((pixels >= low) & (pixels <= high), axis=2).astype(np.uint8) * 255
        assert_within(vision.in_range(image, low, high), expected)
        assert not vision.in_range(image, 256, 300).any()


@every_type
def test_channels_split_and_merge(dtype):
    for image in pictures(dtype, channels=[2, 3, 4]):
        planes = vision.split(image)
        for channel, expected in enumerate(cv2.split(image)):
            assert_within(planes[channel], expected)
            assert_within(vision.extract_channel(image, channel), expected)
        assert_within(vision.merge(planes), image)
