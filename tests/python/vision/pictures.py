"""Photographs, and pieces of them in sizes that are awkward for vectors and windows."""

from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data

TYPES = [np.uint8, np.int16, np.uint16, np.float32]

# As (width, height). The last is wide enough to be read in place, and tall enough for threads.
SIZES = [(1, 1), (2, 1), (1, 5), (3, 3), (7, 2), (17, 9), (65, 4), (131, 6), (451, 300)]

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect_101": cv2.BORDER_REFLECT_101,
}

every_type = pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: dtype.__name__)
every_border = pytest.mark.parametrize("border", BORDERS)


@cache
def photograph(name="chelsea", channels=3):
    """One of scikit-image's, read-only. A second or fourth channel is another, upside down."""
    image = getattr(skimage.data, name)()
    rgb = image if image.ndim == 3 else np.dstack([image] * 3)
    if channels == 1:
        image = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    else:
        image = np.dstack(
            [rgb[..., : min(channels - 1, 3)], rgb[..., 2] if channels == 3 else rgb[::-1, :, 1]]
        )
    image = np.ascontiguousarray(image)
    image.flags.writeable = False
    return image


def in_type(image, dtype):
    """With the whole range of an integer type, or from 0 to 255 with fractions."""
    if dtype == np.uint8:
        return image
    fine = image.astype(np.int32) * 256 + image[::-1, ::-1]
    return {np.uint16: fine, np.int16: fine - 32768, np.float32: fine / 257}[dtype].astype(dtype)


def pictures(dtype=np.uint8, channels=(1, 3), sizes=SIZES, name="chelsea"):
    """Dense pieces from the middle of a photograph."""
    for count in channels:
        image = in_type(photograph(name, count), dtype)
        for width, height in sizes:
            x, y = (image.shape[1] - width) // 2, (image.shape[0] - height) // 2
            yield image[y : y + height, x : x + width].copy()


def noise(shape, dtype=np.uint8, seed=0):
    """Every value is as likely as any other, so sums overflow and edges are sharp."""
    generator = np.random.default_rng(seed)
    if dtype == np.float32:
        return generator.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def saturated(values, dtype):
    if dtype == np.float32:
        return values.astype(dtype)
    return np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def padded(image, before, after, border, value=0):
    """`before` and `after` are (x, y)."""
    modes = {"replicate": "edge", "reflect": "symmetric", "reflect_101": "reflect"}
    widths = [(before[1], after[1]), (before[0], after[0]), (0, 0)][: image.ndim]
    if border == "constant":
        return np.pad(image, widths, constant_values=value)
    return np.pad(image, widths, modes[border])


def windows(image, size, border, value=0):
    """The window around each pixel, on two further axes."""
    whole = padded(
        image, [side // 2 for side in size], [(side - 1) // 2 for side in size], border, value
    )
    return np.lib.stride_tricks.sliding_window_view(whole, size[::-1], (0, 1))


def assert_within(actual, expected, tolerance=0):
    __tracebackhide__ = True
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    errors = np.abs(actual.astype(np.float64) - expected)
    worst = np.unravel_index(np.argmax(errors), errors.shape)
    assert errors[worst] <= tolerance, (
        f"{actual[worst]} at {tuple(map(int, worst))} of {actual.shape} "
        f"should be {expected[worst]}. {np.sum(errors > tolerance)} are wrong."
    )
