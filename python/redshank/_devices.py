"""Where values lie, and how they are allocated. The only device is the CPU."""

from enum import IntEnum
from typing import Any


def check_device(name: str) -> None:
    if name.lower() != "cpu":
        raise RuntimeError(f"Redshank has no device called '{name}'. Use 'cpu'.")


class OrtDevice:
    """The CPU, whose type, vendor and kind of memory ONNX Runtime all numbers 0."""

    def __init__(self, device_id: int = 0) -> None:
        self._id = device_id

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> "OrtDevice":
        check_device(ort_device_name)
        return OrtDevice(device_id)

    def device_id(self) -> int:
        return self._id

    def device_type(self) -> int:
        return 0

    def device_vendor_id(self) -> int:
        return 0

    def device_mem_type(self) -> int:
        return 0


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtMemoryInfo:
    def __init__(
        self, name: str, allocator_type: OrtAllocatorType, device_id: int, mem_type: OrtMemType, /
    ) -> None:
        check_device(name)
        self.name = name
        self.allocator_type = allocator_type
        self.device_id = device_id
        self.mem_type = mem_type


class OrtArenaCfg:
    """Its settings are accepted and ignored: Redshank plans the size of each arena."""

    def __init__(self, *settings: Any) -> None:
        pass


def create_and_register_allocator(memory_info: OrtMemoryInfo, config: OrtArenaCfg | None) -> None:
    """Has no effect: each run has an arena of its own."""
