from redshank.capi.onnxruntime_pybind11_state import *
