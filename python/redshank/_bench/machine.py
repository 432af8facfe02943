"""The machine that figures were measured on."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from redshank._core import default_thread_count, instruction_set, measure_peaks


@dataclass(frozen=True)
class Machine:
    cpu: str
    instruction_set: str
    threads: int
    peak_gflops: float
    peak_gb_per_s: float

    def __str__(self) -> str:
        return (
            f"{self.cpu}, {self.instruction_set}, {self.threads} thread{'s' * (self.threads > 1)}; "
            f"measured peaks {self.peak_gflops:.0f} GFLOP/s and {self.peak_gb_per_s:.0f} GB/s"
        )


def measure_machine(threads: int | None) -> Machine:
    """Measures the peaks on `threads` threads, or on as many as Redshank uses by default."""
    threads = threads or default_thread_count()
    return Machine(cpu_name(), instruction_set(), threads, *measure_peaks(threads))


def cpu_name() -> str:
    # Arm kernels list no model name.
    match = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()
