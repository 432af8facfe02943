"""ONNX Runtime's questions about the build, and its process-wide settings."""

from redshank import _core

CPU_PROVIDER = "CPUExecutionProvider"


def get_version_string() -> str:
    return _core.version


def get_build_info() -> str:
    return f"Redshank {_core.version}, {_core.instruction_set()} kernels"


def get_device() -> str:
    return "CPU"


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def set_default_logger_severity(severity: int) -> None:
    """Has no effect: Redshank keeps no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect: Redshank keeps no log."""


def enable_telemetry_events() -> None:
    """Has no effect: Redshank has no telemetry."""


def disable_telemetry_events() -> None:
    """Has no effect: Redshank has no telemetry."""
