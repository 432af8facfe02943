"""`redshank exec` and `redshank wheel`."""

import importlib.metadata
import os
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import onnxruntime
import pytest

import redshank
from redshank._stand_in import ORT_VERSION

REDSHANK = [sys.executable, "-m", "redshank"]

# Whoever runs the tests may have put Redshank on the path. Only `exec` should do that.
CLEAN_PATH = {"PYTHONPATH": ""}

# Runs the model that it is given, and says what ran it.
PROGRAM = """
import importlib.metadata, sys, numpy, onnxruntime as ort
from onnxruntime.capi._pybind_state import InvalidArgument
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.transformers.io_binding_helper import TypeHelper

session, a = ort.InferenceSession(sys.argv[1]), numpy.ones((1, 3), "f")
assert session.run(None, {"a": 3 * a, "b": a})[0].tolist() == [[2, 2, 2]]
assert isinstance(session, InferenceSession)
assert InvalidArgument is ort.capi.onnxruntime_pybind11_state.InvalidArgument
assert TypeHelper.get_io_numpy_type_map(session)["a"] is numpy.float32
print(ort.get_build_info().split()[0], ort.__version__, importlib.metadata.version("onnxruntime"))
"""
ANSWER = f"Redshank {ORT_VERSION} {ORT_VERSION}+redshank\n"

# Opens the C library as onnxruntime-genai does, without importing the package.
OPEN_LIBRARY = """
import ctypes, importlib.util, pathlib
package = pathlib.Path(importlib.util.find_spec("onnxruntime").origin).parent
library = ctypes.CDLL(next(package.glob("capi/libonnxruntime.so*")))
library.OrtGetApiBase.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_char_p) * 2)
print(library.OrtGetApiBase().contents[1]().decode())
"""


@pytest.fixture(autouse=True)
def _keep_the_stand_in_out_of_the_users_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("REDSHANK_TRACE", raising=False)


@pytest.fixture
def other_python(tmp_path):
    """That of an environment with NumPy and nothing else."""
    folder = tmp_path / "other"
    venv.create(folder, symlinks=True)
    site, numpy = site_of(folder / "bin" / "python"), importlib.metadata.distribution("numpy")
    for name in {file.parts[0] for file in numpy.files} - {".."}:
        (site / name).symlink_to(numpy.locate_file(name))
    return folder / "bin" / "python"


def site_of(python):
    return Path(sysconfig.get_path("purelib", "venv", {"base": python.parents[1]}))


def run(*command, **variables):
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def under_exec(*command, **variables):
    return run(*REDSHANK, "exec", "--", *command, **variables)


def test_a_child_process_gets_redshank_in_front_of_an_installed_onnx_runtime(subtraction):
    shell = ["sh", "-c", '"$@"; true', "sh"]
    result = under_exec(*shell, sys.executable, "-c", PROGRAM, subtraction, REDSHANK_TRACE="trace")

    assert (result.stdout, result.stderr) == (ANSWER, "")
    assert len(Path("trace").read_text().splitlines()) == 1


def test_another_environment_gets_redshank_and_none_of_its_neighbours(other_python, subtraction):
    script = PROGRAM + "import importlib.util; assert not importlib.util.find_spec('typer')"
    result = under_exec(other_python, "-c", script, subtraction)

    assert (result.stdout, result.stderr) == (ANSWER, "")


def test_another_version_of_python_is_told_so():
    script = "import importlib.machinery as m; m.EXTENSION_SUFFIXES.insert(0, '.cpython-39.so')"
    result = under_exec(sys.executable, "-c", f"{script}; import onnxruntime")

    assert "built for another version of Python" in result.stderr


def test_the_c_library_is_preloaded_and_lies_in_the_package():
    assert redshank.library_path().endswith("redshank/ort/libonnxruntime.so.1")
    assert os.path.realpath(redshank.library_path()) in under_exec("cat", "/proc/self/maps").stdout
    assert under_exec(sys.executable, "-c", OPEN_LIBRARY).stdout == f"{ORT_VERSION}\n"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
    ],
)
def test_the_status_is_the_commands(command, status):
    result = under_exec(*command)

    assert result.returncode == status
    assert "made no session on Redshank" in result.stderr


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [("./absent", 127, "No such file or directory"), ("/", 126, "Permission denied")],
)
def test_a_command_that_cannot_start_is_reported_as_by_a_shell(command, status, reason):
    result = under_exec(command)

    assert (result.returncode, result.stderr) == (status, f"redshank: {command}: {reason}.\n")


def test_a_signal_reaches_the_command():
    script = "trap 'exit 9' TERM; echo ready; read line"
    command = [*REDSHANK, "exec", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 9


def test_importing_the_real_onnx_runtime_draws_a_warning_while_the_command_runs():
    script = "import onnxruntime, select; select.select([0], [], [], 60)"
    command = [*REDSHANK, "exec", "--", sys.executable, "-I", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        warning = next(line for line in process.stderr if line.startswith(b"redshank")).decode()

    assert f"the real ONNX Runtime, from {Path(onnxruntime.__file__).resolve().parent}." in warning


def test_opening_the_real_library_by_path_draws_a_warning():
    library = next(Path(onnxruntime.__file__).resolve().parent.glob("capi/libonnxruntime.so*"))
    script = "import ctypes, sys, time; ctypes.CDLL(sys.argv[1]); time.sleep(1)"
    result = under_exec(sys.executable, "-c", script, library)

    assert f"made no session on Redshank, and loaded {library}." in result.stderr


def test_the_back_end_has_onnx_runtimes_modules(subtraction):
    script = """
import sys, onnxruntime.backend
from onnxruntime.backend.backend import OnnxRuntimeBackend
from onnxruntime.backend.backend_rep import OnnxRuntimeBackendRep
for backend in (onnxruntime.backend, OnnxRuntimeBackend):
    assert isinstance(backend.prepare(sys.argv[1]), OnnxRuntimeBackendRep)
"""
    result = under_exec(sys.executable, "-c", script, subtraction)

    assert (result.returncode, result.stderr) == (0, "")


def test_offline_tools_are_those_of_an_installed_onnx_runtime(projection):
    script = """
import sys, onnxruntime
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from onnxruntime.transformers import fusion_options
quant_pre_process(sys.argv[1], "simple.onnx", skip_symbolic_shape=True)
quantize_dynamic("simple.onnx", "small.onnx")
print(type(onnxruntime.InferenceSession("small.onnx")).__module__, fusion_options.__file__)
"""
    result = under_exec(sys.executable, "-c", script, projection)

    expected = Path(onnxruntime.__file__).parent / "transformers" / "fusion_options.py"
    assert result.stdout == f"redshank._session {expected}\n", result.stderr


@pytest.mark.parametrize(
    "statement",
    [
        "from onnxruntime import quantization",
        "from onnxruntime.transformers import optimizer",
        "from onnxruntime.transformers.io_binding_helper import CudaSession",
    ],
)
def test_offline_tools_say_what_they_need(other_python, statement):
    result = under_exec(other_python, "-c", statement)

    assert "ImportError: Redshank is standing in for onnxruntime, and takes" in result.stderr


def test_the_wheel_needs_only_numpy(cli, other_python, subtraction):
    wheel = cli("wheel", "-o", "dist").out.strip()
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--quiet", "--target", site_of(other_python), wheel], check=True)

    assert run(other_python, "-c", PROGRAM, subtraction, **CLEAN_PATH).stdout == ANSWER
    assert run(other_python, "-c", OPEN_LIBRARY, **CLEAN_PATH).stdout == f"{ORT_VERSION}\n"


def test_importing_redshank_shadows_nothing():
    script = """
import ctypes, redshank, onnxruntime
print("Redshank" in onnxruntime.get_build_info(), hasattr(ctypes.CDLL(None), "OrtGetApiBase"))
"""

    assert run(sys.executable, "-c", script).stdout == "False False\n"
