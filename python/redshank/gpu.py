"""A GPU, and what an application that has its own OpenCL code shares with it.

device = gpu.Device("opencl")
session = redshank.InferenceSession("model.onnx", providers=[device.provider])
batch = vision.preprocess(device.upload(frame), 224)

OpenCL's handles are integers, such as PyOpenCL's `int_ptr`.
"""

from redshank._gpu import Device

__all__ = ["Device"]
