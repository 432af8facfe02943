"""Functions that move pixels."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from redshank import _core
from redshank.vision._arguments import (
    Array,
    Border,
    Image,
    Interpolation,
    Scalar,
    Size,
    optional_border,
)

ORB_SCALE = 0.5**0.25


def _elements_of(matrix: ArrayLike, rows: int, function: str) -> Array:
    array = np.asarray(matrix, np.float64)
    if array.shape != (rows, 3):
        raise ValueError(f"{function}: the matrix has shape {array.shape}, but must be {rows}x3.")
    return array.ravel()


def resize(
    image: Image,
    size: Size,
    interpolation: Interpolation = "linear",
    *,
    border: Border = "replicate",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Resizes to (width, height)."""
    return cast(Array, _core.vision.resize(image, size, interpolation, (border, border_value), out))


def warp_affine(
    image: Image,
    matrix: ArrayLike,
    size: Size,
    interpolation: Interpolation = "linear",
    *,
    inverse: bool = False,
    border: Border = "constant",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The 2x3 matrix leads from the image to the result, or the other way if `inverse`."""
    elements = _elements_of(matrix, 2, "warp_affine")
    options = interpolation, (border, border_value), inverse
    return cast(Array, _core.vision.warp_affine(image, elements, size, options, out))


def warp_perspective(
    image: Image,
    matrix: ArrayLike,
    size: Size,
    interpolation: Interpolation = "linear",
    *,
    inverse: bool = False,
    border: Border = "constant",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The 3x3 matrix leads from the image to the result, or the other way if `inverse`."""
    elements = _elements_of(matrix, 3, "warp_perspective")
    options = interpolation, (border, border_value), inverse
    return cast(Array, _core.vision.warp_perspective(image, elements, size, options, out))


def remap(
    image: Image,
    map_x: ArrayLike,
    map_y: ArrayLike,
    interpolation: Interpolation = "linear",
    *,
    border: Border = "constant",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Each pixel is the image at the float32 coordinates that the maps hold for it."""
    return cast(
        Array, _core.vision.remap(image, map_x, map_y, interpolation, (border, border_value), out)
    )


def pyr_down(
    image: Image,
    *,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Blurs, and halves each side, rounding up."""
    return cast(Array, _core.vision.pyr_down(image, (border, border_value), out))


def pyr_up(
    image: Image,
    size: Size | None = None,
    *,
    border: Border | None = None,
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """Doubles each side, or makes it one less if `size` says so, and blurs."""
    return cast(Array, _core.vision.pyr_up(image, size, optional_border(border, border_value), out))


def gaussian_pyramid(
    image: Image,
    levels: int,
    scale: float = 0.5,
    *,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
) -> list[Array]:
    """A copy of the image, and then ever smaller ones. `ORB_SCALE` halves in four steps."""
    return cast(
        list[Array], _core.vision.gaussian_pyramid(image, levels, scale, (border, border_value))
    )


def laplacian_pyramid(
    image: Image, levels: int, *, border: Border = "reflect_101", border_value: Scalar = 0
) -> list[Array]:
    """What each level of a Gaussian pyramid adds to the next, and then its last level."""
    return cast(list[Array], _core.vision.laplacian_pyramid(image, levels, (border, border_value)))


def laplacian_reconstruct(pyramid: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """The image that `laplacian_pyramid` was given."""
    return cast(Array, _core.vision.laplacian_reconstruct(pyramid, out))
