"""ONNX Runtime's wrapper for the values that a model takes and gives."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from redshank._core import Device, DeviceTensor
from redshank._devices import OrtMemoryInfo, find_device
from redshank._element_types import element_type_of, split_type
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
        """On the CPU, shares the array's memory if that is contiguous and in native byte order."""
        device = find_device(device_type, device_id)
        if not isinstance(numpy_obj, np.ndarray):
            raise RuntimeError(f"An OrtValue is made from a NumPy array, not {type(numpy_obj)}.")
        return cls(content_on(device, numpy_obj))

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
        if memory_info is not None and memory_info.name.lower() in ("opencl", "gles"):
            device_type, device_id = memory_info.name, memory_info.device_id
        return cls(zeros_on(find_device(device_type, device_id), shape, element_type))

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
        return isinstance(self._content, np.ndarray | DeviceTensor)

    def is_sparse_tensor(self) -> bool:
        return isinstance(self._content, SparseTensor)

    def is_tensor_sequence(self) -> bool:
        return self.has_value() and self.data_type().startswith("seq(tensor(")

    def data_type(self) -> str:
        """Such as "tensor(float)". An optional that holds a value has the type of that value."""
        if self.is_tensor():
            return element_type_of(self._outline().dtype).tensor_type
        if self.is_sparse_tensor():
            return self.as_sparse_tensor().data_type()
        if self.has_value() and self._declared_type.startswith("optional("):
            return split_type(self._declared_type)[1]
        return self._declared_type

    def element_type(self) -> int:
        """ONNX's number for the elements of a tensor, or of a sequence of tensors."""
        if self.is_tensor_sequence():
            return element_type_of(split_type(self.data_type())[1]).number
        elements = self.as_sparse_tensor().values() if self.is_sparse_tensor() else self._outline()
        return element_type_of(elements.dtype).number

    def shape(self) -> list[int]:
        if self.is_sparse_tensor():
            return list(map(int, self.as_sparse_tensor().dense_shape()))
        return list(self._outline().shape)

    def tensor_size_in_bytes(self) -> int:
        return self._outline().nbytes

    def data_ptr(self) -> int:
        """On a device, an address that only Redshank can follow."""
        return self._content.address if self._is_on_device() else self._tensor().ctypes.data

    def device_name(self) -> str:
        return self._content.device.kind if self._is_on_device() else "cpu"

    def numpy(self) -> NDArray[Any]:
        """An array that shares and keeps the tensor's memory, or a copy of a device's."""
        return self._content.download() if self._is_on_device() else self._tensor().view()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Overwrites the tensor with as many elements of the same type."""
        if not isinstance(data, np.ndarray | OrtValue):
            raise TypeError("data must be a numpy.ndarray or an OrtValue.")
        tensor, source = self._outline(), data._outline() if isinstance(data, OrtValue) else data
        if source.size != tensor.size or element_type_of(source.dtype).dtype != tensor.dtype:
            raise RuntimeError(
                f"{source.size} elements of {source.dtype} cannot replace the OrtValue's "
                f"{tensor.size} of {tensor.dtype}."
            )
        if not self._is_on_device():
            tensor[...] = np.reshape(np.asarray(data), tensor.shape)
        elif isinstance(data, OrtValue) and source.shape == tensor.shape:
            self._content.overwrite(data._content)
        else:
            self._content.overwrite(content_on(None, np.asarray(data)).reshape(tensor.shape))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def _is_on_device(self) -> bool:
        return isinstance(self._content, DeviceTensor)

    def _outline(self) -> NDArray[Any]:
        """An array of the tensor's type and shape. For one on the CPU, it is the tensor."""
        if not self._is_on_device():
            return self._tensor()
        dtype = element_type_of(self._content.element_type).dtype
        return np.broadcast_to(np.zeros((), dtype), self._content.shape)

    def _tensor(self) -> NDArray[Any]:
        if self._is_on_device():
            raise RuntimeError("This OrtValue is on a device. Take a copy with numpy().")
        if not isinstance(self._content, np.ndarray):
            raise RuntimeError(f"This OrtValue holds {self._held()}, not a tensor.")
        return self._content

    def _held(self) -> str:
        return self.data_type() if self.has_value() else "nothing"


def content_on(device: Device | None, array: NDArray[Any]) -> Any:
    dense = np.asarray(array, element_type_of(array.dtype).dtype, order="C")
    return device.upload(dense) if device else dense


def zeros_on(device: Device | None, shape: Sequence[int], element_type: Any) -> Any:
    dtype = element_type_of(element_type).dtype
    if device:
        return device.upload(np.broadcast_to(np.zeros((), dtype), shape))
    return np.full(shape, "", dtype) if dtype.hasobject else np.zeros(shape, dtype)


def content_of(value: OrtValue) -> Any:
    """What `InferenceSession.run` takes for that value."""
    if not isinstance(value, OrtValue):
        raise TypeError(f"An OrtValue is needed, not {type(value)}.")
    return value._content
