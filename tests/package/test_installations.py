"""Each way to install Redshank, used outside the checkout in a new environment."""

import json
import os
import subprocess
import venv
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
(WHEEL,), (SDIST,) = ROOT.glob("dist/*.whl"), ROOT.glob("dist/*.tar.gz")
SOURCES = {"wheel": WHEEL, "sdist": SDIST, "git": f"git+{ROOT.as_uri()}"}

PROGRAM = """
import numpy as np, {} as ort
session = ort.InferenceSession("model.onnx")
print(session.run(None, {{"x": np.float32([[1, 2]])}})[0].tolist())
"""


def run(*command, folder):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def install(source, folder):
    venv.create(folder / "venv", with_pip=True)
    run(folder / "venv/bin/pip", "install", "--quiet", source, folder=folder)

    def declare(name):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2])]

    weights = numpy_helper.from_array(np.float32([[1, 2], [3, 4]]), "w")
    product = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([product], "product", declare("x"), declare("y"), [weights])
    onnx.save(helper.make_model(graph), folder / "model.onnx")
    return folder / "venv/bin"


@pytest.mark.parametrize("source", SOURCES)
def test_it_runs_a_model_itself_and_as_onnxruntime(source, tmp_path):
    programs = install(SOURCES[source], tmp_path)
    python, redshank = programs / "python", programs / "redshank"
    assert run(python, "-c", PROGRAM.format("redshank"), folder=tmp_path) == "[[7.0, 10.0]]"

    as_peer = ["-c", PROGRAM.format("onnxruntime")]
    assert run(redshank, "exec", "--", python, *as_peer, folder=tmp_path) == "[[7.0, 10.0]]"
    assert json.loads(run(redshank, "verify", "model.onnx", "--json", folder=tmp_path))["agrees"]

    other = tmp_path / "other"
    other.mkdir()
    python = install(run(redshank, "wheel", folder=tmp_path), other) / "python"
    assert run(python, *as_peer, folder=other) == "[[7.0, 10.0]]"
    for library in other.glob("venv/lib/*/site-packages/onnxruntime/**/*.so*"):
        assert "not found" not in run("ldd", library, folder=other)


def test_the_wheel_is_small_and_needs_only_the_c_and_cpp_libraries(tmp_path):
    with zipfile.ZipFile(WHEEL) as archive:
        archive.extractall(tmp_path)
    assert "manylinux" in WHEEL.name
    assert (tmp_path / "redshank/libredshank.so").stat().st_size < 10_000_000

    needed = {
        line.split(".so")[0].strip()
        for library in tmp_path.rglob("*.so*")
        for line in run("ldd", library, folder=tmp_path).splitlines()
        if "=>" in line and str(tmp_path) not in line
    }
    assert needed <= {"libc", "libgcc_s", "libm", "libstdc++"}
