"""Converts the objects that the engine cannot read where they lie."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank._errors import invalid_argument

_UNTYPED = (list, tuple, int, float, complex, str, bytes)


def to_tensor(name: str, value: object, declared: str, role: str = "input") -> NDArray[Any]:
    """A contiguous array in native byte order, of the element type that is called `declared`.

    Lists and Python's scalars have no element type, so they are converted. Everything else must
    have the right one. `role` is "output" for what a custom operator returned.
    """
    subject = f"{role.title()} '{name}'"
    try:
        array = np.asarray(value)
    except ValueError:
        raise RuntimeError(
            f"Could not create tensor from given {role} list. {subject} is ragged: its rows "
            "differ in length or depth. Pad them to one shape."
        ) from None

    is_untyped = isinstance(value, _UNTYPED) and not isinstance(value, np.generic)
    if declared == "string":
        if is_untyped:
            return np.array(value, object)  # `array` has lost any trailing null characters.
        if array.dtype.kind in "SUT" or (array.dtype.kind == "O" and array.ndim > 0):
            return array
    elif is_untyped and _holds_numbers(array, allow_complex=declared.startswith("complex")):
        if (converted := _convert(value, array, dtype_named(declared))) is not None:
            return converted
        raise invalid_argument(
            f"Unexpected {role} data type. {subject} must be {declared}, but it holds numbers that "
            "are fractional or out of that type's range. Round or convert them first."
        )
    elif array.dtype.name == declared:
        if array.dtype == np.bool:
            array = array.view(np.uint8)  # So that every true byte becomes 1.
            return array.astype(np.bool, order="C")
        return np.asarray(array, array.dtype.newbyteorder("="), order="C")

    has_dtype = isinstance(value, np.ndarray | np.generic)
    found = str(array.dtype) if has_dtype else _describe(value, array)
    raise invalid_argument(
        f"Unexpected {role} data type. {subject} is {found} but must be {declared}. "
        "Convert it first."
    )


def dtype_named(name: str) -> np.dtype[Any]:
    """One of NumPy's types, or of those that ml_dtypes adds."""
    package = np if hasattr(np, name) else importlib.import_module("ml_dtypes")
    dtype: np.dtype[Any] = np.dtype(getattr(package, name))
    return dtype


def _holds_numbers(array: NDArray[Any], *, allow_complex: bool) -> bool:
    return np.can_cast(array.dtype, np.complex128 if allow_complex else np.float64)


def _describe(value: object, array: NDArray[Any]) -> str:
    kind = type(value).__name__
    return f"a {kind} of {array.dtype}" if array.ndim > 0 else f"of type {kind}"


def _convert(value: object, array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """Rounding to a narrower float is expected. Changing an integer's value gives None."""
    if "int" not in dtype.name:
        return array.astype(dtype, order="C")

    # Integers on both sides of 2**63 were inferred to be floats, so `array` may have rounded them.
    try:
        with np.errstate(invalid="ignore"):
            converted = np.array(value, dtype, order="C")
    except (OverflowError, ValueError):
        return None
    return converted if np.array_equal(converted, array) else None
