"""Where exported models are kept between runs."""

import subprocess
import sys
from pathlib import Path

from bench.suites import ORIGINALS

ROOT = Path(__file__).resolve().parent.parent


def model_path(workload: str) -> Path:
    return ROOT / ".cache" / "models" / f"{workload}.onnx"


def inputs_path(model: Path) -> Path:
    return model.with_suffix(".inputs.npz")


def export_missing(workloads: list[str]) -> None:
    """Exports in a child process, so that PyTorch's threads are gone before timing starts."""
    originals = [ORIGINALS[workload] for workload in workloads if workload in ORIGINALS]
    needed = dict.fromkeys(originals + workloads)
    if missing := [workload for workload in needed if not model_path(workload).exists()]:
        subprocess.run([sys.executable, "-m", "bench.export", *missing], cwd=ROOT, check=True)
