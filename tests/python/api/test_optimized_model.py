"""The options that ask for the optimised model to be written."""

import pickle
from pathlib import Path

import onnx
import pytest
from models import Weight, assert_same, floats, make_model, node

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors

X, W = floats(2, 64), floats(64)
NODES = [node("Neg", "w", "n"), node("Add", "x n", "y")]
MODEL = make_model(NODES, {"x": X, "w": Weight(W)}).SerializeToString()

FILE_KEY = "session.optimized_model_external_initializers_file_name"
SIZE_KEY = "session.optimized_model_external_initializers_min_size_in_bytes"


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, config):
    options = redshank.SessionOptions()
    options.optimized_model_filepath = path
    for key, value in config.items():
        options.add_session_config_entry(key, value)
    return redshank.InferenceSession(MODEL, options)


@pytest.mark.parametrize(
    ("path", "config", "external_bytes"),
    [
        (Path("out.onnx"), {}, 0),
        ("out.ort", {"session.save_model_format": "ONNX"}, 0),
        ("out.onnx", {FILE_KEY: "weights.bin"}, 0),
        ("out.onnx", {FILE_KEY: "weights.bin", SIZE_KEY: "256"}, W.nbytes),
    ],
)
def test_the_written_model_is_simpler_and_gives_the_same(path, config, external_bytes):
    session = save(path, config)

    assert [written.op_type for written in onnx.load(path, "protobuf").graph.node] == ["Add"]
    assert sum(file.stat().st_size for file in Path().glob("*.bin")) == external_bytes
    for loaded in (session, redshank.InferenceSession(path)):
        assert_same(loaded.run(None, {"x": X}), [X - W])


def test_a_node_of_a_python_operator_is_written_as_it_is():
    redshank.register_operator("", "Neg", lambda w: w * 2)
    try:
        save("out.onnx", {})
    finally:
        redshank.unregister_operator("", "Neg")

    assert [written.op_type for written in onnx.load("out.onnx").graph.node] == ["Neg", "Add"]


def test_unpickling_writes_nothing():
    session = save("out.onnx", {})
    Path("out.onnx").unlink()

    pickle.loads(pickle.dumps(session))

    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("path", "config", "kind", "message"),
    [
        ("out.ort", {}, errors.NotImplemented, "the .ort format"),
        (
            "out.onnx",
            {"session.save_model_format": "ORT"},
            errors.NotImplemented,
            "the .ort format",
        ),
        ("out.onnx", {SIZE_KEY: "-1"}, errors.InvalidArgument, "must be a number of bytes"),
        ("absent/out.onnx", {}, errors.Fail, "absent/out.onnx"),
    ],
)
def test_a_refusal_leaves_no_file(path, config, kind, message):
    with pytest.raises(kind, match=message):
        save(path, config)

    assert not list(Path().iterdir())
