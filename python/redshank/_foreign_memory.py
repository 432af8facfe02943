"""Arrays over memory that another library holds, known by its address or through DLPack."""

import math
import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank._core import Device
from redshank._element_types import element_type_of

_DLPACK_CPU = (1, 0)


def plain_dtype(element_type: Any) -> np.dtype[Any]:
    """The dtype with which to read memory that was laid out for ONNX Runtime."""
    element = element_type_of(element_type)
    if not element.has_portable_layout:
        raise RuntimeError(
            f"Redshank cannot read raw memory as {element.name}. Pass an array of that type."
        )
    return element.dtype


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    """A dense array that does not own its memory."""
    dtype = plain_dtype(element_type)
    sizes = tuple(map(operator.index, shape))
    if any(size < 0 for size in sizes):
        raise ValueError(f"A buffer's shape cannot have a negative size, as {sizes} does.")
    if math.prod(sizes) == 0:
        return np.empty(sizes, dtype)  # PyTorch gives such a tensor the address 0.
    if address <= 0:
        raise ValueError(f"{address} is not the address of a buffer.")

    # The array interface has no spelling for the types of ml_dtypes.
    interface = {"data": (address, False), "shape": sizes, "typestr": f"|V{dtype.itemsize}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"version": 3})).view(dtype)


def tensor_at(
    device: Device | None, address: int, element_type: Any, shape: Sequence[int], offset: int = 0
) -> Any:
    """The same, or a tensor in a device's memory."""
    if device is None:
        return array_at(address + offset, element_type, shape)
    number = element_type_of(plain_dtype(element_type)).number
    return device.tensor_at(address, number, list(shape), offset)


def array_from_dlpack(data: Any) -> NDArray[Any]:
    """Shares and keeps the memory of a capsule, or of an object with `__dlpack__`."""
    if hasattr(data, "__dlpack__"):
        return np.from_dlpack(data)

    # NumPy takes no bare capsule, and marks one read-only as it cannot say whether it is.
    exporter: Any = SimpleNamespace(
        __dlpack__=lambda **_: data, __dlpack_device__=lambda: _DLPACK_CPU
    )
    array = np.from_dlpack(exporter)
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
