"""The tests of each kernel again, with a small GPU's limits and sizes, and under oclgrind."""

import os
import subprocess
import sys

import pytest

from bench.cache import ROOT
from tests.python.gpu.devices import KINDS, SMALL_GPU

FILES = [f"tests/python/gpu/test_{name}.py" for name in ("operators", "images")]


def run_tests(selection, limits, wrapper=()):
    command = [*wrapper, sys.executable, "-m", "pytest", "-q", "-s", *FILES, "-k", selection]
    variables = {"REDSHANK_GPU_LIMITS": limits, "TESTS_NEED_GPU": "1"}
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout


def run_under_oclgrind(selection, limits, log):
    # Not --uninitialized, which takes vectors that are built from scalars for undefined.
    checks = "--data-races", "--check-api"
    unoptimised = "--build-options", "-cl-opt-disable"  # It cannot run all that its LLVM makes.
    run_tests(selection, limits, ["oclgrind", *checks, *unoptimised, "--log", log])
    assert log.read_text()[:5000] == ""


@pytest.mark.parametrize("kind", KINDS)
def test_kernels_pass_on_a_small_gpu(kind):
    run_tests(kind, SMALL_GPU)


@pytest.mark.parametrize("limits", ["", SMALL_GPU], ids=["as for a CPU", "as for a GPU"])
def test_kernels_are_clean(limits, tmp_path):
    run_under_oclgrind("opencl", limits, tmp_path / "log")


@pytest.mark.quick
def test_kernels_that_share_local_memory_are_clean(tmp_path):
    run_under_oclgrind("opencl and (epilogue or softmax or norm)", SMALL_GPU, tmp_path / "log")
