"""Functions of a whole image."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from redshank import _core
from redshank.vision._arguments import (
    Array,
    Image,
)

Extremes = tuple[float, float, tuple[int, int], tuple[int, int]]


def calc_hist(image: Image, bins: int = 256, range: Sequence[float] = (0, 256)) -> Array:
    """Counts over equal bins, without the end of the range. Each channel has a column."""
    return cast(Array, _core.vision.calc_hist(image, bins, range))


def equalize_hist(image: Image, *, out: Array | None = None) -> Array:
    """Spreads the levels of one channel of uint8 evenly."""
    return cast(Array, _core.vision.equalize_hist(image, out))


def integral(image: Image, *, out: Array | None = None) -> Array:
    """The int32 sum of all the uint8 above and left of each corner of a pixel. Sums wrap."""
    return cast(Array, _core.vision.integral(image, out))


def mean_std_dev(image: Image) -> tuple[Array, Array]:
    """The mean and the standard deviation of each channel."""
    mean, deviation = _core.vision.mean_std_dev(image)
    return np.array(mean), np.array(deviation)


def min_max_loc(image: Image) -> Extremes:
    """The least and the greatest of one channel, and the (x, y) of the first of each."""
    return cast(Extremes, _core.vision.min_max_loc(image))
