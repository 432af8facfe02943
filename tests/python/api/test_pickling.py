import pickle
from pathlib import Path

import pytest
from models import assert_same, floats, make_model, node

import redshank

X = floats(2, 3)
MODEL = make_model([node("Relu", "x", "r"), node("Neg", "r", "y")], {"x": X}).SerializeToString()


class NamedSession(redshank.InferenceSession):
    def __init__(self, name):
        super().__init__(MODEL)
        self.name = name


@pytest.mark.parametrize("origin", [MODEL, "model.onnx"], ids=["bytes", "path"])
def test_a_copy_is_loaded_as_the_original_was(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(MODEL)
    options = redshank.SessionOptions()
    options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("key", "value")
    session = redshank.InferenceSession(origin, options)
    options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_ENABLE_ALL
    monkeypatch.chdir("/")

    copy = pickle.loads(pickle.dumps(session))

    assert_same(copy.run(None, {"x": X}), [-X.clip(0)])
    assert len(copy._profile({"x": X}, 1).steps) == 2
    assert copy.get_session_options().get_session_config_entry("key") == "value"


def test_a_subclass_keeps_its_attributes():
    copy = pickle.loads(pickle.dumps(NamedSession("mine")))

    assert (type(copy), copy.name, copy.get_inputs()[0].name) == (NamedSession, "mine", "x")


def test_a_pickle_of_the_first_release_still_opens():
    """It names private modules and attributes, so a change to those needs a migration."""
    session = pickle.loads(Path(__file__).with_name("session-0.1.pickle").read_bytes())

    assert_same(session.run(None, {"x": X}), [-X])
    assert session.get_session_options().get_session_config_entry("redshank.winograd") == "0"
