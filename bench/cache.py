"""Where exported models are kept between runs."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bench.suites import ORIGINALS, SUITES

ROOT = Path(__file__).resolve().parent.parent


def model_path(workload: str) -> Path:
    return ROOT / ".cache" / "models" / f"{workload}.onnx"


def inputs_path(model: Path) -> Path:
    return model.with_suffix(".inputs.npz")


def read_inputs(model: Path) -> dict[str, Any]:
    with np.load(inputs_path(model)) as archive:
        return dict(archive)


def read_feeds(workload: str) -> list[dict[str, Any]]:
    """The time that trees take depends on the data, so they have a stack of real batches."""
    inputs = read_inputs(model_path(workload))
    if workload not in SUITES["trees"]:
        return [inputs]
    return [dict(zip(inputs, batch, strict=True)) for batch in zip(*inputs.values(), strict=True)]


def export_missing(workloads: list[str]) -> None:
    """Exports in a child process, so that PyTorch's threads are gone before timing starts."""
    originals = [ORIGINALS[workload] for workload in workloads if workload in ORIGINALS]
    needed = dict.fromkeys(originals + workloads)
    if missing := [workload for workload in needed if not model_path(workload).exists()]:
        subprocess.run([sys.executable, "-m", "bench.export", *missing], cwd=ROOT, check=True)
