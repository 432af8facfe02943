import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import Weight, assert_same, floats, make_model, node

import redshank


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "made/on/demand"
    monkeypatch.setenv("REDSHANK_CACHE_DIR", str(folder))
    return folder


def save(path, *, seed=0, rows=64, **options):
    """Saves y = x @ w, and returns w."""
    weight = floats(rows, 128, seed=seed)
    model = make_model([node("MatMul", "x w", "y")], {"x": floats(2, rows), "w": Weight(weight)})
    onnx.save(model, path, **options)
    return weight


def check(model, weight, options=None):
    session = redshank.InferenceSession(model, options)
    rows = np.eye(2, len(weight), dtype=np.float32)
    assert_same(session.run(None, {"x": rows}), [weight[:2]])
    return session


def only_file(cache):
    (file,) = cache.iterdir()
    return file


@pytest.mark.parametrize("from_bytes", [False, True])
def test_a_second_load_maps_the_file_and_writes_nothing(tmp_path, cache, from_bytes):
    path = tmp_path / "m.onnx"
    weight = save(path)
    model = path.read_bytes() if from_bytes else path
    check(model, weight)
    written = only_file(cache).stat().st_ino

    options = redshank.SessionOptions()
    options.intra_op_num_threads = 3
    session = check(model, weight, options)
    assert only_file(cache).stat().st_ino == written
    assert str(cache) in Path("/proc/self/maps").read_text()
    del session
    assert str(cache) not in Path("/proc/self/maps").read_text()


def test_another_process_uses_the_same_file(tmp_path, cache):
    weight = save(tmp_path / "m.onnx")
    script = "import redshank; redshank.InferenceSession('m.onnx')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    written = only_file(cache).stat().st_ino

    check(tmp_path / "m.onnx", weight)
    assert only_file(cache).stat().st_ino == written


@pytest.mark.parametrize("rows", [64, 10_000])
def test_a_changed_model_replaces_its_file(tmp_path, cache, rows):
    path = tmp_path / "m.onnx"
    for seed in range(3):
        weight = save(path, seed=seed, rows=rows)
        os.utime(path, (0, 0))
        check(path, weight)

    assert only_file(cache).stat().st_size < 2 * weight.nbytes


@pytest.mark.usefixtures("cache")
@pytest.mark.parametrize("rows", [64, 10_000])
def test_changed_external_data_is_noticed(tmp_path, rows):
    path = tmp_path / "m.onnx"
    weight = save(path, rows=rows, save_as_external_data=True, location="data")
    check(path, weight)

    (tmp_path / "data").write_bytes((weight + 1).tobytes())
    check(path, weight + 1)


def test_models_and_options_have_files_of_their_own(tmp_path, cache):
    plain, direct = redshank.SessionOptions(), redshank.SessionOptions()
    plain.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    direct.add_session_config_entry("redshank.winograd", "0")
    for seed in range(2):
        weight = save(tmp_path / "m.onnx", seed=seed)
        for options in (None, plain, direct):
            check((tmp_path / "m.onnx").read_bytes(), weight, options)

    assert len(list(cache.iterdir())) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda contents: b"",
        lambda contents: contents[:-1],
        lambda contents: bytes(len(contents)),
        lambda contents: contents[:5000] + b"damage" + contents[5006:],
    ],
    ids=["emptied", "truncated", "zeroed", "changed"],
)
def test_a_damaged_file_is_rebuilt(tmp_path, cache, damage):
    weight = save(tmp_path / "m.onnx")
    check(tmp_path / "m.onnx", weight)
    intact = only_file(cache).read_bytes()

    only_file(cache).write_bytes(damage(intact))
    check(tmp_path / "m.onnx", weight)
    assert only_file(cache).read_bytes() == intact


def test_a_folder_that_cannot_be_made_costs_only_a_warning(tmp_path, cache, capfd):
    (tmp_path / "made").write_text("a file in the folder's way")
    check(tmp_path / "m.onnx", save(tmp_path / "m.onnx"))

    assert f"warning: cannot write to REDSHANK_CACHE_DIR, {cache}" in capfd.readouterr().err


def test_an_empty_variable_turns_the_cache_off(tmp_path, monkeypatch):
    monkeypatch.setenv("REDSHANK_CACHE_DIR", "")
    monkeypatch.chdir(tmp_path)
    check("m.onnx", save("m.onnx"))

    assert only_file(tmp_path).name == "m.onnx"
