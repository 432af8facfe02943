"""Tensors that store only some of their elements."""

import operator
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from redshank import _core
from redshank._devices import OrtDevice
from redshank._element_types import element_type_of
from redshank._errors import ENGINE_ERRORS, text_of


class OrtSparseFormat(IntEnum):
    ORT_SPARSE_UNDEFINED = 0
    ORT_SPARSE_COO = 1
    ORT_SPARSE_CSRC = 2
    ORT_SPARSE_BLOCK_SPARSE = 4

    def __call__(self) -> Self:
        """`format` is a property of ONNX Runtime's native class, and a method of its wrapper."""
        return self


class SparseTensor:
    """A tensor in COO, CSR or block-sparse form. Class methods and runs make them.

    It shares the arrays of numbers that it is made from, if they are contiguous and of the right
    type. Their shapes are checked at once, and the indices by the operator that reads them.

    It serves as both of ONNX Runtime's classes of this name: the native one and its wrapper.
    """

    _format: OrtSparseFormat
    _shape: list[int]
    _values: NDArray[Any]
    _indices: NDArray[Any]  # For CSR, the columns.
    _row_starts: NDArray[Any]  # Only for CSR.

    def __init__(self, sparse_tensor: "SparseTensor") -> None:
        if not isinstance(sparse_tensor, SparseTensor):
            raise ValueError(f"A SparseTensor is needed, not {type(sparse_tensor)}.")
        vars(self).update(vars(sparse_tensor))

    @classmethod
    def sparse_coo_from_numpy(
        cls,
        dense_shape: Sequence[int],
        values: NDArray[Any],
        coo_indices: ArrayLike,
        ort_device: OrtDevice | None = None,
    ) -> Self:
        """Each value has a row-major position, or else a coordinate for each axis."""
        indices, count, rank = _indices(coo_indices, np.int64), np.size(values), len(dense_shape)
        if indices.size == count * rank and rank > 1 and indices.ndim == 1:
            indices = indices.reshape(count, rank)
        return cls._checked(OrtSparseFormat.ORT_SPARSE_COO, dense_shape, values, indices)

    @classmethod
    def sparse_csr_from_numpy(
        cls,
        dense_shape: Sequence[int],
        values: NDArray[Any],
        inner_indices: ArrayLike,
        outer_indices: ArrayLike,
        ort_device: OrtDevice | None = None,
    ) -> Self:
        """The inner indices are the values' columns. The outer ones are where each row starts."""
        indices = [_indices(given, np.int64) for given in (inner_indices, outer_indices)]
        return cls._checked(OrtSparseFormat.ORT_SPARSE_CSRC, dense_shape, values, *indices)

    @classmethod
    def blocksparse_from_numpy(
        cls,
        dense_shape: Sequence[int],
        values: NDArray[Any],
        indices: ArrayLike,
        ort_device: OrtDevice | None = None,
    ) -> Self:
        """The values are (height, width, blocks). The indices are (2, blocks), and count blocks."""
        blocks = _indices(indices, np.int32)
        return cls._checked(OrtSparseFormat.ORT_SPARSE_BLOCK_SPARSE, dense_shape, values, blocks)

    @property
    def format(self) -> OrtSparseFormat:
        return self._format

    def dense_shape(self) -> NDArray[np.int64]:
        return np.array(self._shape, np.int64)

    def data_type(self) -> str:
        return "sparse_" + element_type_of(self._values.dtype).tensor_type

    def device_name(self) -> str:
        return "cpu"

    def values(self) -> NDArray[Any]:
        return _read_only(self._values)

    def as_coo_view(self) -> "SparseCooView":
        return SparseCooView(self._in_format(OrtSparseFormat.ORT_SPARSE_COO))

    def as_csrc_view(self) -> "SparseCsrView":
        return SparseCsrView(self._in_format(OrtSparseFormat.ORT_SPARSE_CSRC))

    def as_blocksparse_view(self) -> "SparseBlockSparseView":
        return SparseBlockSparseView(self._in_format(OrtSparseFormat.ORT_SPARSE_BLOCK_SPARSE))

    get_coo_data = as_coo_view
    get_csrc_data = as_csrc_view
    get_blocksparse_data = as_blocksparse_view

    def to_cuda(self, ort_device: OrtDevice) -> NoReturn:
        raise RuntimeError("Redshank has no device called 'cuda'.")

    @classmethod
    def _of(
        cls,
        layout: int,
        shape: list[int],
        values: NDArray[Any],
        indices: NDArray[Any],
        row_starts: NDArray[Any] | None = None,
    ) -> Self:
        tensor = cls.__new__(cls)
        tensor._format, tensor._shape = OrtSparseFormat(layout), shape
        tensor._values, tensor._indices = values, indices
        if row_starts is not None:
            tensor._row_starts = row_starts
        return tensor

    @classmethod
    def _checked(
        cls, layout: int, shape: Sequence[int], values: NDArray[Any], *indices: NDArray[Any]
    ) -> Self:
        if not isinstance(values, np.ndarray):
            raise TypeError(f"A sparse tensor's values must be a NumPy array, not {type(values)}.")
        element = element_type_of(values.dtype)
        sizes = np.array(list(map(operator.index, shape)), np.int64).tolist()
        tensor = cls._of(
            layout, sizes, np.require(values, element.dtype, ["C", "A", "E"]), *indices
        )
        try:
            _core.check_sparse_tensor(tensor, element.number)
        except ENGINE_ERRORS as error:
            raise RuntimeError(text_of(error)) from None
        return tensor

    def _in_format(self, wanted: OrtSparseFormat) -> Self:
        if self._format != wanted:
            raise RuntimeError(f"This sparse tensor is {self._format.name}, not {wanted.name}.")
        return self


class _View:
    def __init__(self, tensor: SparseTensor) -> None:
        self._tensor = tensor


class SparseCooView(_View):
    def indices(self) -> NDArray[np.int64]:
        return _read_only(self._tensor._indices)


class SparseCsrView(_View):
    def inner(self) -> NDArray[np.int64]:
        return _read_only(self._tensor._indices)

    def outer(self) -> NDArray[np.int64]:
        return _read_only(self._tensor._row_starts)


class SparseBlockSparseView(_View):
    def indices(self) -> NDArray[np.int32]:
        return _read_only(self._tensor._indices)


def _indices(given: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    array = np.asarray(given)
    with np.errstate(invalid="ignore"):
        indices = np.require(array, dtype, ["C", "A"])
    if indices is not array and not np.array_equal(indices, array):
        raise RuntimeError(f"A sparse tensor's indices must be integers within {indices.dtype}.")
    return indices


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
