from tests.python.gpu.devices import _own_cache, device, opencl  # noqa: F401
