import re

import numpy as np
import onnx
import pytest
from models import Weight, assert_same, floats, make_model, node
from onnx import TensorProto

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors

W = floats(40, 50)


def save(path, **entries):
    """Saves a model whose output is W, kept in external data that `entries` describe."""
    model = make_model([], {}, outputs=["w"])
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=W.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    write(path, model.SerializeToString())
    return path


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def assert_gives_w(path):
    assert_same(redshank.InferenceSession(path).run(None, {}), [W])


@pytest.mark.parametrize("one_file", [True, False])
def test_models_that_onnx_saves(tmp_path, one_file):
    x, bias = np.eye(40, dtype=np.float32), floats(50)
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "y")]
    model = make_model(nodes, {"x": x, "w": Weight(W), "b": Weight(bias)})
    options = {"all_tensors_to_one_file": one_file, "size_threshold": 0}
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, **options)

    assert_same(redshank.InferenceSession(tmp_path / "m.onnx").run(None, {"x": x}), [W + bias])


@pytest.mark.parametrize("location", ["data", "./data", "deeper/data", "deeper/../data", "..data"])
def test_data_may_lie_anywhere_in_the_folder(tmp_path, monkeypatch, location):
    write((tmp_path / location).resolve(), b"pad" + W.tobytes() + b"more")
    save(tmp_path / "m.onnx", location=location, offset=3)

    assert_gives_w(tmp_path / "m.onnx")
    monkeypatch.chdir(tmp_path)
    assert_gives_w("m.onnx")


def test_offsets_beyond_32_bits(tmp_path):
    offset = 2**32 + 4096
    with (tmp_path / "data").open("wb") as file:
        file.seek(offset)
        file.write(W.tobytes())

    assert_gives_w(save(tmp_path / "m.onnx", location="data", offset=offset, length=W.nbytes))


@pytest.mark.parametrize("shared", [[], ["1a"], ["2b"], ["1a", "2b"]])
def test_the_links_of_the_hugging_face_cache(tmp_path, shared):
    blobs, snapshot = tmp_path / "repo/blobs", tmp_path / "repo/snapshots/main/onnx"
    save(blobs / "1a", location="model.onnx_data")
    write(blobs / "2b", W.tobytes())
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1a")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2b")

    write(tmp_path / "blobs/.huggingface-shared-blobs", b"1\n")
    for name in shared:
        (tmp_path / "blobs" / name).mkdir()
        (blobs / name).rename(tmp_path / "blobs" / name / "hash")
        (blobs / name).symlink_to(f"../../blobs/{name}/hash")

    assert_gives_w(snapshot / "model.onnx")


def test_a_blob_may_not_be_a_link_out_of_the_cache(tmp_path):
    save(tmp_path / "repo/blobs/1a", location="data")
    write(tmp_path / "blobs/2b/hash", W.tobytes())
    (tmp_path / "repo/blobs/2b").symlink_to("../../blobs/2b/hash")
    (tmp_path / "repo/model.onnx").symlink_to("blobs/1a")
    (tmp_path / "repo/data").symlink_to("blobs/2b")

    with pytest.raises(errors.Fail, match="outside the model's folder"):
        redshank.InferenceSession(tmp_path / "repo/model.onnx")


def test_a_link_to_the_models_folder(tmp_path):
    save(tmp_path / "v1/m.onnx", location="data")
    write(tmp_path / "v1/data", W.tobytes())
    (tmp_path / "current").symlink_to("v1")

    assert_gives_w(tmp_path / "current/m.onnx")


@pytest.mark.parametrize(
    "location",
    ["../other", "a/../../other", "{root}/other", "link", "up/other", "near", "", "a\0b"],
)
def test_data_may_not_lie_outside_the_folder(tmp_path, location):
    write(tmp_path / "other", W.tobytes())
    write(tmp_path / "model-2/other", W.tobytes())
    path = save(tmp_path / "model/m.onnx", location=location.format(root=tmp_path))
    (tmp_path / "model/link").symlink_to("../other")
    (tmp_path / "model/near").symlink_to("../model-2/other")
    (tmp_path / "model/up").symlink_to("..")

    with pytest.raises(errors.Fail, match="The external data '"):
        redshank.InferenceSession(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": 1}, "needs 8000 bytes at offset 1 of 'data', but that file has only 8000"),
        ({"offset": 2**64 - 1}, "but that file has only 8000"),
        ({"offset": 2**64}, "is not a count of bytes"),
        ({"offset": -1}, "offset '-1', which is not a count of bytes"),
        ({"length": "8000x"}, "is not a count of bytes"),
        ({"length": 4}, "needs 8000 bytes, but its external data has the length 4"),
    ],
)
def test_the_range_must_suit_the_tensor_and_the_file(tmp_path, entries, message):
    write(tmp_path / "data", W.tobytes())
    kind = errors.Fail if "file has only" in message else errors.InvalidGraph

    with pytest.raises(kind, match=re.escape(message)):
        redshank.InferenceSession(save(tmp_path / "m.onnx", location="data", **entries))


def test_absent_data_is_named(tmp_path):
    with pytest.raises(errors.Fail, match=r"weights\.bin: No such file.*copied with it"):
        redshank.InferenceSession(save(tmp_path / "m.onnx", location="weights.bin"))


def test_data_that_is_a_git_lfs_pointer_is_recognised(tmp_path):
    write(tmp_path / "data", b"version https://git-lfs.github.com/spec/v1\nsize 8000\n")

    with pytest.raises(errors.Fail, match="Run git lfs pull"):
        redshank.InferenceSession(save(tmp_path / "m.onnx", location="data"))


def test_a_model_given_as_bytes_has_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "data", W.tobytes())

    with pytest.raises(errors.Fail, match="Load it from its path"):
        redshank.InferenceSession(save(tmp_path / "m.onnx", location="data").read_bytes())
