"""Values as arrays that `numpy.load` reads without pickle or ml_dtypes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def arrays_of(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The parts of a value, each with a name."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from arrays_of(f"{name}/{index}", item)
    elif isinstance(value, dict):
        yield f"{name}/keys", np.array(list(value))
        yield f"{name}/values", np.array(list(value.values()))
    elif value is not None:
        yield name, plain(value)


def plain(array: NDArray[Any]) -> NDArray[Any]:
    """The same elements, exactly, in a type of NumPy's own."""
    if array.dtype == object:
        return array.astype(str)
    if array.dtype.type.__module__ != "ml_dtypes":
        return array
    return array.astype(np.int8 if "int" in array.dtype.name else np.float32)
