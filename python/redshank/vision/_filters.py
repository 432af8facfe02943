"""Functions of a window around each pixel."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from redshank import _core
from redshank.vision._arguments import (
    Array,
    Border,
    Image,
    Scalar,
    Size,
    Window,
    optional_border,
)


def box_filter(
    image: Image,
    size: Size,
    *,
    normalize: bool = True,
    dtype: DTypeLike | None = None,
    scale: float = 1,
    offset: float = 0,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The mean of each window, or else its sum."""
    return cast(
        Array,
        _core.vision.box_filter(
            image, size, normalize, (dtype, scale, offset, (border, border_value)), out
        ),
    )


def gaussian_blur(
    image: Image,
    size: Size,
    sigma: float | Sequence[float] = 0,
    *,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """A size is odd, or 0 to follow from sigma. A sigma of 0 follows from the size."""
    sigmas = sigma if np.ndim(sigma) else (sigma, sigma)
    return cast(Array, _core.vision.gaussian_blur(image, size, sigmas, (border, border_value), out))


def filter_2d(
    image: Image,
    kernel: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    scale: float = 1,
    offset: float = 0,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Correlates with a matrix: it is not flipped."""
    return cast(
        Array,
        _core.vision.filter_2d(image, kernel, (dtype, scale, offset, (border, border_value)), out),
    )


def sep_filter_2d(
    image: Image,
    kernel_x: ArrayLike,
    kernel_y: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    scale: float = 1,
    offset: float = 0,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Correlates with one vector across, and another down."""
    return cast(
        Array,
        _core.vision.sep_filter_2d(
            image, kernel_x, kernel_y, (dtype, scale, offset, (border, border_value)), out
        ),
    )


def sobel(
    image: Image,
    dx: int,
    dy: int,
    size: int = 3,
    *,
    dtype: DTypeLike | None = None,
    scale: float = 1,
    offset: float = 0,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """A derivative of the given orders. By default uint8 gives int16, and other types float32."""
    return cast(
        Array,
        _core.vision.sobel(
            image, dx, dy, size, (dtype, scale, offset, (border, border_value)), out
        ),
    )


def scharr(
    image: Image,
    dx: int,
    dy: int,
    *,
    dtype: DTypeLike | None = None,
    scale: float = 1,
    offset: float = 0,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """A first derivative over 3x3, which depends less on direction than Sobel's."""
    return cast(
        Array,
        _core.vision.scharr(image, dx, dy, (dtype, scale, offset, (border, border_value)), out),
    )


def median_blur(
    image: Image,
    size: Window,
    *,
    border: Border = "replicate",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The median over a rectangle, or over the elements of a matrix that are not zero."""
    return cast(Array, _core.vision.median_blur(image, size, (border, border_value), out))


def rank_filter(
    image: Image,
    size: Window,
    rank: int,
    *,
    border: Border = "replicate",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The element at `rank` in each sorted window. -1 is the last."""
    return cast(Array, _core.vision.rank_filter(image, size, rank, (border, border_value), out))


def erode(
    image: Image,
    size: Window = 3,
    *,
    border: Border | None = None,
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The least of each window. Without a border, what lies outside is left out."""
    return cast(Array, _core.vision.erode(image, size, optional_border(border, border_value), out))


def dilate(
    image: Image,
    size: Window = 3,
    *,
    border: Border | None = None,
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The greatest of each window. Without a border, what lies outside is left out."""
    return cast(Array, _core.vision.dilate(image, size, optional_border(border, border_value), out))


def local_maxima(
    image: Image,
    *,
    border: Border | None = None,
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Zeroes all but the peaks over 3x3. Of equal neighbours, the last in reading order stays."""
    return cast(Array, _core.vision.local_maxima(image, optional_border(border, border_value), out))
