"""Converts the inputs that the engine cannot read where they lie."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank._errors import invalid_argument


def to_input(name: str, value: object, declared: str | None) -> NDArray[Any]:
    """A contiguous array in native byte order.

    Lists and Python's numbers have no element type, so they take `declared`, which is None if the
    model has no such input. Everything else keeps its own, for the engine to check.
    """
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise RuntimeError(
            f"Could not create tensor from given input list. Input '{name}' is ragged: {error}"
        ) from None

    if not _is_supported(array.dtype):
        found = str(array.dtype) if isinstance(value, np.ndarray) else _describe(value, array)
        raise invalid_argument(
            f"Unexpected input data type. Input '{name}' is {found} "
            f"but must be {declared or 'an array of numbers'}."
        )

    is_untyped = isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic)
    if is_untyped and declared is not None:
        return _convert(name, value, array, _dtype(declared))
    if array.dtype == np.bool:
        array = array.view(np.uint8)  # So that every true byte becomes 1.
        return array.astype(np.bool, order="C")
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _is_supported(dtype: np.dtype[Any]) -> bool:
    return (
        dtype.kind in "biuf" and dtype.name != np.dtype(np.longdouble).name
    ) or dtype.name == "bfloat16"


def _describe(value: object, array: NDArray[Any]) -> str:
    kind = type(value).__name__
    return f"a {kind} of {array.dtype}" if array.ndim > 0 else f"of type {kind}"


def _dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It registers the name with NumPy.
    return np.dtype(name)


def _convert(name: str, value: object, array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounding to a narrower float is expected. Changing an integer's value is not."""
    if dtype.kind not in "iu":
        return array.astype(dtype, order="C")

    # Integers on both sides of 2**63 were inferred to be floats, so `array` may have rounded them.
    try:
        with np.errstate(invalid="ignore"):
            converted = np.array(value, dtype, order="C")
        if np.array_equal(converted, array):
            return converted
    except (OverflowError, ValueError):
        pass
    raise invalid_argument(
        f"Unexpected input data type. Input '{name}' must be {dtype}, but it holds numbers that "
        "are fractional or out of that type's range."
    )
