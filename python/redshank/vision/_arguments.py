"""The types that the image functions share."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from redshank._ort_value import OrtValue


class HasArrayInterface(Protocol):
    """Such as an image of Pillow's."""

    @property
    def __array_interface__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Image: TypeAlias = ArrayLike | HasArrayInterface
Size: TypeAlias = int | Sequence[int]
Scalar: TypeAlias = float | Sequence[float] | Array
Window: TypeAlias = Size | ArrayLike
Frame: TypeAlias = Image | tuple[Image, ...]

Border: TypeAlias = Literal["constant", "replicate", "reflect", "reflect_101", "undefined"]
Fit: TypeAlias = Literal["stretch", "letterbox", "center_crop"]
Format: TypeAlias = Literal[
    "gray", "rgb", "bgr", "rgba", "bgra", "nv12", "nv21", "i420", "i444", "yuyv", "uyvy"
]
Interpolation: TypeAlias = Literal[
    "nearest", "linear", "cubic", "area", "pillow_bilinear", "pillow_bicubic"
]
Matrix: TypeAlias = Literal["bt601", "bt709", "bt601_full", "bt709_full"]
Overflow: TypeAlias = Literal["saturate", "wrap"]


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class PartlyValid(np.ndarray[Any, Any]):
    """A result whose border was "undefined". Arrays that are made from it have no `valid`."""

    valid: Rect


def with_valid(array: Array, valid: tuple[int, int, int, int]) -> PartlyValid:
    result = array.view(PartlyValid)
    result.valid = Rect(*valid)
    return result


def optional_border(border: Border | None, value: Scalar) -> tuple[Border, Scalar] | None:
    return None if border is None else (border, value)


def frame_of(image: Frame, pixel_format: Format | None, matrix: Matrix) -> tuple[Any, ...]:
    """Without a format, the channels tell grey from RGB and RGBA."""
    pixels, *chroma = image if isinstance(image, tuple) and image else [image]
    if pixel_format is None:
        pixels = pixels if isinstance(pixels, OrtValue) else np.asarray(pixels)
        shape = pixels.shape() if isinstance(pixels, OrtValue) else pixels.shape
        channels = shape[2] if len(shape) == 3 else 1
        pixel_format = "gray" if channels == 1 else "rgba" if channels == 4 else "rgb"
    return pixels, pixel_format, matrix, chroma
