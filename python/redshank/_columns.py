"""Arrow's columns as a model's inputs, and its outputs as columns. Axis 0 is the rows."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redshank._descriptions import NodeArg
from redshank._element_types import element_type_of, split_type

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def to_input(name: str, column: pa.ChunkedArray, declared: NodeArg) -> NDArray[Any]:
    """`name` is the column's. Its rows may be flat, where the input fixes their shape."""
    if split_type(declared.type)[0] != "tensor":
        raise ValueError(f"Input '{declared.name}' is a {declared.type}, which no column can give.")

    array, dtype = _to_array(name, column.combine_chunks()), element_type_of(declared.type).dtype
    if not _converts(array, dtype):
        raise ValueError(
            f"Column '{name}' has values of {array.dtype} that input '{declared.name}', "
            f"a {declared.type}, cannot hold."
        )

    row = declared.shape[1:]
    is_fixed = all(isinstance(size, int) for size in row)
    if declared.shape and is_fixed and array.ndim <= 2 and array[:1].size == math.prod(row):
        array = array.reshape(len(array), *row)
    return array.astype(dtype, copy=False)


def to_column(value: NDArray[Any] | list[Any]) -> pa.Array:
    """Further axes become nested lists, and ZipMap's maps become structs."""
    if isinstance(value, list):
        return pa.array([{str(key): item for key, item in row.items()} for row in value])

    column = pa.array(value.reshape(-1))
    for size in reversed(value.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def _to_array(name: str, column: pa.Array) -> NDArray[Any]:
    rows, shape = len(column), getattr(column.type, "shape", None)  # A type of tensors has one.
    if isinstance(column, pa.ExtensionArray):
        column = column.storage

    sizes: list[int] = []
    while not column.null_count and isinstance(column.type, _LISTS):
        lengths = pc.unique(pc.list_value_length(column)).to_pylist()
        if len(lengths) > 1:
            raise ValueError(
                f"Column '{name}' has lists of {lengths[0]} and {lengths[1]} values in one batch. "
                "Pad them, or use a batch_size of 1."
            )
        sizes += lengths or [0]
        column = column.flatten()
    if column.null_count:
        raise ValueError(f"Column '{name}' has nulls. Fill them, or drop their rows.")
    return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(rows, *(shape or sizes))


def _converts(array: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Floats may be rounded, but no other value may change."""
    if object in (array.dtype, dtype):
        return array.dtype == dtype
    if array.dtype.kind not in "biuf":
        return False
    with np.errstate(invalid="ignore"):
        return "float" in dtype.name or np.array_equal(array.astype(dtype), array)
