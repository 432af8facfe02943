"""ONNX Runtime's wrapper for the values that a model takes and gives."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from redshank._devices import OrtMemoryInfo, check_device
from redshank._element_types import element_type_of
from redshank._foreign_memory import array_from_dlpack, plain_dtype
from redshank._sparse_tensor import SparseTensor


class OrtValue:
    """A dense or sparse tensor, a sequence, a map or nothing. Class methods and runs make them."""

    __slots__ = ("__weakref__", "_content", "_declared_type")

    def __init__(self, content: Any, declared_type: str = "") -> None:
        """`content` is what `InferenceSession.run` would give. A tensor needs no declared type."""
        self._content = content
        self._declared_type = declared_type

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        """Shares the array's memory, if that is contiguous and in native byte order."""
        check_device(device_type)
        if not isinstance(numpy_obj, np.ndarray):
            raise RuntimeError(f"An OrtValue is made from a NumPy array, not {type(numpy_obj)}.")
        return cls(np.asarray(numpy_obj, element_type_of(numpy_obj.dtype).dtype, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        """Reads the array's bits as another type of the same size, such as uint16 as bfloat16."""
        array, dtype = cls.ortvalue_from_numpy(data).numpy(), plain_dtype(onnx_element_type)
        if array.itemsize != dtype.itemsize:
            raise RuntimeError(f"{array.dtype} cannot be read as {dtype}, which has another size.")
        return cls(array.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> Self:
        """A tensor of zeros or empty strings. The type is a dtype or ONNX's number for one."""
        check_device(device_type)
        dtype = element_type_of(element_type).dtype
        return cls(np.full(shape, "", dtype) if dtype.hasobject else np.zeros(shape, dtype))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        """Shares the memory of a contiguous tensor from another library."""
        array = array_from_dlpack(data)
        if not array.flags.c_contiguous:
            raise RuntimeError("An OrtValue can only share a tensor that is contiguous.")
        return cls(array)

    @classmethod
    def ort_value_from_sparse_tensor(cls, sparse_tensor: SparseTensor) -> Self:
        return cls(SparseTensor(sparse_tensor))

    def as_sparse_tensor(self) -> SparseTensor:
        if not isinstance(self._content, SparseTensor):
            raise RuntimeError(f"This OrtValue holds {self._held()}, not a sparse tensor.")
        return self._content

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return isinstance(self._content, SparseTensor)

    def is_tensor_sequence(self) -> bool:
        return self.has_value() and self.data_type().startswith("seq(tensor(")

    def data_type(self) -> str:
        """Such as "tensor(float)". An optional that holds a value has the type of that value."""
        if self.is_tensor():
            return element_type_of(self._content.dtype).tensor_type
        if self.is_sparse_tensor():
            return self.as_sparse_tensor().data_type()
        if self.has_value() and self._declared_type.startswith("optional("):
            return self._declared_type.removeprefix("optional(").removesuffix(")")
        return self._declared_type

    def element_type(self) -> int:
        """ONNX's number for the elements of a tensor, or of a sequence of tensors."""
        if self.is_tensor_sequence():
            return element_type_of(self.data_type().removeprefix("seq(").removesuffix(")")).number
        elements = self.as_sparse_tensor().values() if self.is_sparse_tensor() else self._tensor()
        return element_type_of(elements.dtype).number

    def shape(self) -> list[int]:
        if self.is_sparse_tensor():
            return list(map(int, self.as_sparse_tensor().dense_shape()))
        return list(self._tensor().shape)

    def tensor_size_in_bytes(self) -> int:
        return self._tensor().nbytes

    def data_ptr(self) -> int:
        return self._tensor().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def numpy(self) -> NDArray[Any]:
        """An array that shares and keeps the tensor's memory."""
        return self._tensor().view()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Overwrites the tensor with as many elements of the same type."""
        if not isinstance(data, np.ndarray | OrtValue):
            raise TypeError("data must be a numpy.ndarray or an OrtValue.")
        tensor, source = self._tensor(), np.asarray(data)
        if source.size != tensor.size or element_type_of(source.dtype).dtype != tensor.dtype:
            raise RuntimeError(
                f"{source.size} elements of {source.dtype} cannot replace the OrtValue's "
                f"{tensor.size} of {tensor.dtype}."
            )
        tensor[...] = source.reshape(tensor.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def _tensor(self) -> NDArray[Any]:
        if not isinstance(self._content, np.ndarray):
            raise RuntimeError(f"This OrtValue holds {self._held()}, not a tensor.")
        return self._content

    def _held(self) -> str:
        return self.data_type() if self.has_value() else "nothing"


def content_of(value: OrtValue) -> Any:
    """What `InferenceSession.run` takes for that value."""
    if not isinstance(value, OrtValue):
        raise TypeError(f"An OrtValue is needed, not {type(value)}.")
    return value._content
