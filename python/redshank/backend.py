"""Redshank as an `onnx.backend`. This is the only module that needs the onnx package.

Pass the module itself, or its `Backend`, to `onnx.backend.test.BackendTest`.
"""

from redshank._backend import Backend, BackendRep

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run",
    "run_model",
    "run_node",
    "supports_device",
]

is_compatible = Backend.is_compatible
prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
