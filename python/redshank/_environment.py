"""ONNX Runtime's questions about the build, and its process-wide settings."""

import os

from redshank import _core

CPU_PROVIDER = "CPUExecutionProvider"

# By the kind of their devices.
PROVIDERS = {
    "cpu": CPU_PROVIDER,
    "opencl": "OpenCLExecutionProvider",
    "gles": "GLESExecutionProvider",
}


def get_version_string() -> str:
    return _core.version


def get_build_info() -> str:
    return f"Redshank {_core.version}, {_core.instruction_set()} kernels"


def library_path() -> str:
    """The shared library with ONNX Runtime's C ABI, for programs that open it by path."""
    return os.path.join(os.path.dirname(_core.__file__), "ort", "libonnxruntime.so.1")


def print_debug_info() -> None:
    print(get_build_info())


def get_device() -> str:
    return "CPU"


def get_available_providers() -> list[str]:
    """Those of this build, with the CPU's first. No driver is loaded to see if it has a device."""
    return list(PROVIDERS.values())


def get_all_providers() -> list[str]:
    return list(PROVIDERS.values())


def has_collective_ops() -> bool:
    return False


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Has no effect: Redshank needs none of those libraries."""


def set_seed(seed: int) -> None:
    """Makes random operators repeatable, in the sessions that load from now on."""
    _core.set_seed(seed)


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Has no effect: sessions always share one pool, and each one's options set its share."""


def set_default_logger_severity(severity: int) -> None:
    """Has no effect: Redshank keeps no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect: Redshank keeps no log."""


def set_default_logger_callback(callback: object, severity: int = 2) -> None:
    """Has no effect: Redshank keeps no log."""


def enable_telemetry_events() -> None:
    """Has no effect: Redshank has no telemetry."""


def disable_telemetry_events() -> None:
    """Has no effect: Redshank has no telemetry."""
