"""The options that change a model as it is read."""

import pickle

import onnx
import onnxruntime
import pytest
from models import Weight, assert_same, floats, make_model, node

import redshank
from redshank.capi.onnxruntime_pybind11_state import InvalidArgument

X, W, OTHER = floats(2, 64), floats(64), floats(64, seed=1)


@pytest.fixture
def model():
    return make_model([node("Add", "x w", "y")], {"x": X, "w": Weight(W)}, dynamic=True)


@pytest.fixture
def split_model(model, tmp_path):
    """The bytes of a model whose weight is in weights.bin."""
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path.read_bytes()


@pytest.mark.parametrize("engine", [redshank, onnxruntime])
def test_free_dimensions_can_be_fixed(model, engine):
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options = engine.SessionOptions()
    options.add_free_dimension_override_by_denotation("DATA_BATCH", 2)
    options.add_free_dimension_override_by_name("x_1", 64)

    assert engine.InferenceSession(model.SerializeToString(), options).get_inputs()[0].shape == [
        2,
        64,
    ]


def test_an_initializer_is_replaced_in_a_session_and_in_its_pickle(model):
    options = redshank.SessionOptions()
    options.add_initializer("w", redshank.OrtValue.ortvalue_from_numpy(OTHER))
    session = redshank.InferenceSession(model.SerializeToString(), options)
    options.add_free_dimension_override_by_name("x_0", 5)

    for loaded in (session, pickle.loads(pickle.dumps(session))):
        assert_same(loaded.run(None, {"x": X}), [X + OTHER])


@pytest.mark.parametrize("source", ["value", "buffer", "folder"])
def test_a_model_in_bytes_can_be_given_its_external_data(split_model, tmp_path, source):
    options = redshank.SessionOptions()
    if source == "value":
        options.add_external_initializers(["w"], [redshank.OrtValue.ortvalue_from_numpy(W)])
    elif source == "buffer":
        options.add_external_initializers_from_files_in_memory(
            ["weights.bin"], [W.tobytes()], [W.nbytes]
        )
    else:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(tmp_path))

    assert_same(redshank.InferenceSession(split_model, options).run(None, {"x": X}), [X + W])


def test_mistakes_are_named(model):
    options, short = redshank.SessionOptions(), redshank.OrtValue.ortvalue_from_numpy(W[:3])
    options.add_initializer("w", short)

    with pytest.raises(InvalidArgument, match="'w' has already been added"):
        options.add_initializer("w", short)
    with pytest.raises(TypeError, match="must be an OrtValue"):
        options.add_initializer("v", W)
    with pytest.raises(InvalidArgument, match="has 2 bytes, not 3"):
        options.add_external_initializers_from_files_in_memory(["file"], [b"ab"], [3])
    with pytest.raises(Exception, match="'w'"):
        redshank.InferenceSession(model.SerializeToString(), options)
