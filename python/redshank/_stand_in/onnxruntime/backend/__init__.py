"""ONNX Runtime as an `onnx.backend`."""

from redshank.backend import *
