"""ONNX Runtime's other name for its native module."""

from redshank.capi.onnxruntime_pybind11_state import *  # noqa: F403
