"""The types of tensors and of their containers, in the form that the engine takes."""

import re
from typing import Any

import numpy as np

from redshank._element_types import element_type_of
from redshank._sparse_tensor import SparseTensor

# ONNX's number for the elements, and for each container, outermost first, its kind and key type.
ValueType = tuple[int, list[tuple[int, int]]]

_SEQUENCE, _MAP, _OPTIONAL, _SPARSE = range(4)  # As in the engine's Container::Kind.
_TYPE_PATTERN = r"(optional\()?(seq\()?(?:map\((u?int\d\d?|string), ?|(sparse_))?(tensor\(\w+\))\)*"


def type_named(described: Any) -> ValueType:
    """Takes whatever names an element type, or ONNX's spelling such as "seq(tensor(float))"."""
    if not isinstance(described, str) or "(" not in described:
        return element_type_of(described).number, []

    parts = re.fullmatch(_TYPE_PATTERN, described)
    if parts is None or described.count("(") != described.count(")"):
        raise ValueError(f"{described!r} is not a type such as 'seq(map(string,tensor(float)))'.")
    optional, sequence, key, sparse, tensor = parts.groups()
    key_type = element_type_of(f"tensor({key})").number if key else 0
    levels = [
        (optional, _OPTIONAL, 0),
        (sequence, _SEQUENCE, 0),
        (key, _MAP, key_type),
        (sparse, _SPARSE, 0),
    ]
    return element_type_of(tensor).number, [(kind, keys) for found, kind, keys in levels if found]


def type_of(value: Any) -> ValueType:
    """The type of a value that nothing declares."""
    if isinstance(value, SparseTensor):
        return _element_of(value.values()), [(_SPARSE, 0)]
    if isinstance(value, dict):
        return _element_of(list(value.values())), [(_MAP, _element_of(list(value)))]
    if isinstance(value, list | tuple) and value and isinstance(value[0], np.ndarray | dict):
        element, containers = type_of(value[0])
        return element, [(_SEQUENCE, 0), *containers]
    return _element_of(value), []


def _element_of(value: Any) -> int:
    """Python's floats are float32. Its integers are int64, as an empty list is."""
    array = np.asarray(value)
    dtype = array.dtype
    if dtype.kind == "O" and not isinstance(value, np.ndarray):
        raise TypeError(f"A tensor cannot be made of {value!r:.80}.")
    if isinstance(value, float | list | tuple) and not isinstance(value, np.generic):
        if array.size == 0:
            dtype = np.dtype(np.int64)
        elif dtype == np.float64:
            dtype = np.dtype(np.float32)
    return element_type_of(dtype).number
