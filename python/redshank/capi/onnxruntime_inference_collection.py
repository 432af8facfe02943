"""The classes that ONNX Runtime writes in Python, where it keeps them."""

from redshank._devices import OrtDevice
from redshank._io_binding import IOBinding
from redshank._ort_value import OrtValue
from redshank._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue"]
