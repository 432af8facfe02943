"""The modules that programs import from `onnxruntime.capi`."""

from redshank.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
