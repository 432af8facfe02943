"""The classes that ONNX Runtime writes in Python, where it keeps them."""

from redshank._devices import OrtDevice, OrtDeviceVendorId
from redshank._io_binding import IOBinding
from redshank._ort_value import OrtValue
from redshank._session import InferenceSession
from redshank._sparse_tensor import SparseTensor

Session = InferenceSession  # Its base class in ONNX Runtime.

__all__ = [
    "IOBinding",
    "InferenceSession",
    "OrtDevice",
    "OrtDeviceVendorId",
    "OrtValue",
    "Session",
    "SparseTensor",
]
