"""Where values lie, and how they are allocated."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Self

from redshank import _core
from redshank._environment import PROVIDERS


def device_kind(name: str) -> str:
    if name.lower() not in PROVIDERS:
        raise RuntimeError(
            f"Redshank has no device called '{name}'. Use 'cpu', 'opencl' or 'gles'."
        )
    return name.lower()


def find_device(
    name: str, number: int, session: _core.Session | None = None
) -> _core.Device | None:
    """None is the CPU. A session's own device stands for any of its kind."""
    if (kind := device_kind(name)) == "cpu":
        return None
    own = session.device() if session else None
    if own and own.kind == kind:
        return own
    return _core.Device(PROVIDERS[kind], {"device_id": str(number)})


class OrtMemoryInfoDeviceType(IntEnum):
    CPU = 0
    GPU = 1
    FPGA = 2
    NPU = 3


class OrtDeviceMemoryType(IntEnum):
    DEFAULT = 0
    HOST_ACCESSIBLE = 5


class OrtDeviceVendorId(IntEnum):
    """PCI's numbers."""

    NONE = 0
    AMD = 0x1002
    NVIDIA = 0x10DE
    ARM = 0x13B5
    MICROSOFT = 0x1414
    HUAWEI = 0x19E5
    QUALCOMM = 0x5143
    INTEL = 0x8086


def _check_device_type(device_type: int) -> None:
    if (kind := OrtMemoryInfoDeviceType(device_type)) != OrtMemoryInfoDeviceType.CPU:
        raise RuntimeError(f"Redshank has no device called '{kind.name}'. Name a GPU by its API.")


class OrtDevice:
    """The CPU, whose type, vendor and kind of memory ONNX Runtime all numbers 0, or a GPU.

    It serves as both of ONNX Runtime's classes of this name: the native one and its wrapper.
    """

    def __init__(self, device_type: int = 0, memory_type: int = 0, *ids: int) -> None:
        """`ids` are the device's, or the vendor's and then the device's."""
        _check_device_type(device_type)
        self._id = ids[-1] if ids else 0
        self._type = OrtMemoryInfoDeviceType.CPU

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> "OrtDevice":
        device = OrtDevice(OrtDevice.cpu(), OrtDevice.default_memory(), device_id)
        if device_kind(ort_device_name) != "cpu":
            device._type = OrtMemoryInfoDeviceType.GPU
        return device

    @staticmethod
    def cpu() -> int:
        return 0

    @staticmethod
    def default_memory() -> int:
        return 0

    def device_id(self) -> int:
        return self._id

    def device_type(self) -> int:
        return int(self._type)

    def device_vendor_id(self) -> int:
        return 0

    def device_mem_type(self) -> int:
        return 0

    vendor_id = device_vendor_id
    mem_type = device_mem_type

    def _get_c_device(self) -> Self:
        return self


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
    device_mem_type = OrtDeviceMemoryType.DEFAULT
    device_vendor_id = 0

    def __init__(
        self, name: str, allocator_type: OrtAllocatorType, device_id: int, mem_type: OrtMemType, /
    ) -> None:
        device_kind(name)
        self.name = name
        self.allocator_type = allocator_type
        self.device_id = device_id
        self.mem_type = mem_type

    @classmethod
    def create_v2(
        cls,
        name: str,
        device_type: OrtMemoryInfoDeviceType,
        vendor_id: int,
        device_id: int,
        device_mem_type: OrtDeviceMemoryType,
        alignment: int,
        allocator_type: OrtAllocatorType,
        /,
    ) -> Self:
        _check_device_type(device_type)
        info = cls("Cpu", allocator_type, device_id, OrtMemType.DEFAULT)
        info.name, info.device_vendor_id, info.device_mem_type = name, vendor_id, device_mem_type
        return info


def cpu_memory_info() -> OrtMemoryInfo:
    return OrtMemoryInfo("Cpu", OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, OrtMemType.DEFAULT)


class OrtArenaCfg:
    """Its settings are accepted and ignored: Redshank plans the size of each arena."""

    def __init__(self, *settings: Any) -> None:
        pass


def create_and_register_allocator(memory_info: OrtMemoryInfo, config: OrtArenaCfg | None) -> None:
    """Has no effect: each run has an arena of its own."""


def create_and_register_allocator_v2(
    provider: str,
    memory_info: OrtMemoryInfo,
    options: Mapping[str, str],
    config: OrtArenaCfg | None,
) -> None:
    """Has no effect: each run has an arena of its own."""
