"""Functions that work pixel by pixel."""

from collections.abc import Sequence
from typing import Literal, cast

from numpy.typing import ArrayLike, DTypeLike

from redshank import _core
from redshank.vision._arguments import (
    Array,
    Format,
    Frame,
    Image,
    Matrix,
    Overflow,
    Scalar,
    frame_of,
)


def add(
    a: Image,
    b: Image,
    *,
    dtype: DTypeLike | None = None,
    overflow: Overflow = "saturate",
    out: Array | None = None,
) -> Array:
    """`b` is an image, a number, or a number for each channel."""
    return cast(Array, _core.vision.add(a, b, (dtype, overflow), out))


def subtract(
    a: Image,
    b: Image,
    *,
    dtype: DTypeLike | None = None,
    overflow: Overflow = "saturate",
    out: Array | None = None,
) -> Array:
    """a - b."""
    return cast(Array, _core.vision.subtract(a, b, (dtype, overflow), out))


def multiply(
    a: Image,
    b: Image,
    scale: float = 1,
    *,
    dtype: DTypeLike | None = None,
    overflow: Overflow = "saturate",
    out: Array | None = None,
) -> Array:
    """a * b * scale."""
    return cast(Array, _core.vision.multiply(a, b, scale, (dtype, overflow), out))


def absdiff(a: Image, b: Image, *, out: Array | None = None) -> Array:
    """|a - b|."""
    return cast(Array, _core.vision.absdiff(a, b, out))


def bitwise_and(a: Image, b: Image, *, out: Array | None = None) -> Array:
    """a & b."""
    return cast(Array, _core.vision.bitwise_and(a, b, out))


def bitwise_or(a: Image, b: Image, *, out: Array | None = None) -> Array:
    """a | b."""
    return cast(Array, _core.vision.bitwise_or(a, b, out))


def bitwise_xor(a: Image, b: Image, *, out: Array | None = None) -> Array:
    """a ^ b."""
    return cast(Array, _core.vision.bitwise_xor(a, b, out))


def bitwise_not(image: Image, *, out: Array | None = None) -> Array:
    """~image."""
    return cast(Array, _core.vision.bitwise_not(image, out))


def accumulate(image: Image, total: Array) -> None:
    """total += image."""
    _core.vision.accumulate(image, total)


def accumulate_square(image: Image, total: Array, scale: float = 1) -> None:
    """total += image * image * scale."""
    _core.vision.accumulate_square(image, total, scale)


def accumulate_weighted(image: Image, total: Array, alpha: float) -> None:
    """total = (1 - alpha) * total + alpha * image."""
    _core.vision.accumulate_weighted(image, total, alpha)


def magnitude(
    x: ArrayLike, y: ArrayLike, *, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The length of (x, y), in float32 by default."""
    return cast(Array, _core.vision.magnitude(x, y, dtype, out))


def phase(x: ArrayLike, y: ArrayLike, *, degrees: bool = False, out: Array | None = None) -> Array:
    """The angle of (x, y) in float32, from zero up to a full turn."""
    return cast(Array, _core.vision.phase(x, y, degrees, out))


def convert_to(
    image: Image,
    dtype: DTypeLike,
    scale: float = 1,
    offset: float = 0,
    *,
    overflow: Overflow = "saturate",
    out: Array | None = None,
) -> Array:
    """image * scale + offset, in another type. Either type may also be int32."""
    return cast(Array, _core.vision.convert_to(image, dtype, (scale, offset, overflow), out))


def lut(image: Image, table: ArrayLike, *, out: Array | None = None) -> Array:
    """table[image] for uint8, or table[image + 32768] for int16. It may have a column a channel."""
    return cast(Array, _core.vision.lut(image, table, out))


def threshold(
    image: Image,
    level: float,
    value: float = 255,
    kind: Literal["binary", "binary_inv", "trunc", "tozero", "tozero_inv"] = "binary",
    *,
    out: Array | None = None,
) -> Array:
    """Treats the pixels above `level` in one way, and the rest in another."""
    return cast(Array, _core.vision.threshold(image, level, value, kind, out))


def in_range(image: Image, low: Scalar, high: Scalar, *, out: Array | None = None) -> Array:
    """255 where every channel of uint8 is within its bounds, and otherwise 0."""
    return cast(Array, _core.vision.in_range(image, low, high, out))


def extract_channel(image: Image, channel: int, *, out: Array | None = None) -> Array:
    """A dense copy of one channel."""
    return cast(Array, _core.vision.extract_channel(image, channel, out))


def split(image: Image) -> list[Array]:
    """A dense copy of each channel."""
    return cast(list[Array], _core.vision.split(image))


def merge(planes: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """An image whose channels are the planes."""
    return cast(Array, _core.vision.merge(planes, out))


def cvt_color(
    image: Frame,
    source: Format,
    target: Format,
    *,
    matrix: Matrix = "bt601",
    out: Array | None = None,
) -> Array:
    """A frame of uint8 in another format. A YUV frame may be a tuple of its planes."""
    return cast(Array, _core.vision.cvt_color(frame_of(image, source, matrix), target, out))
