"""A loaded session needs none of its model's files, whatever kind of weights it holds."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import MICROSOFT, Weight, assert_same, body, floats, make_model, node, sample
from onnx import numpy_helper

import redshank

# Smaller tensors are copied as they are read. All of these are first views of the file.
N = 128
FEED = {"x": floats(2, N), "row": np.int64([7]), "go": np.array(True), "image": floats(1, 32, 4, 4)}
LARGER_IMAGE = {"image": floats(1, 32, 56, 56)}
OVERRIDE = {"default": floats(N, N, seed=1)}

WEIGHTS = {
    **{name: floats(N, N) for name in ("packed", "table", "result", "default", "other_default")},
    "half": floats(N, N).astype(np.float16),
    "filter": floats(32, 32, 3, 3),
    "recurrent": floats(1, 4 * N, N),
    "codes": sample(np.int8, N, N),
    "code_table": sample(np.int8, N, N),
    "nibbles": sample(np.uint8, N, N // 16, 8),
    "nibble_table": sample(np.uint8, N, N // 2),
    "scales": floats(N, N // 16),
    "scale": np.float32(0.5),
    "axis": np.int64([0]),
}


def model_of_every_weight():
    def tensor(array):
        return numpy_helper.from_array(array)

    branch = body([node("MatMul", "x own", "p")], "", "p", own=floats(N, N, seed=2))
    blocks = {"domain": MICROSOFT, "bits": 4, "block_size": 16}
    labels = {"keys_tensor": tensor(np.arange(1024)), "values_tensor": tensor(floats(1024))}
    nodes = [
        node("MatMul", "x packed", "product"),
        node("Gather", "table row", "looked_up"),
        node("Transpose", "table", "view"),
        node("MatMul", "x default", "by_default"),
        node("MatMul", "x other_default", "by_other_default"),
        node("Cast", "half", "wide", to=onnx.TensorProto.FLOAT),
        node("MatMul", "x wide", "by_half"),
        node("Conv", "image filter", "convolved", pads=[1] * 4),
        node("Unsqueeze", "x axis", "steps"),
        node("LSTM", "steps recurrent recurrent", "states", hidden_size=N),
        node("Constant", "", "attribute", value=tensor(floats(N, N, seed=3))),
        node("LabelEncoder", "row", "label", domain="ai.onnx.ml", **labels),
        node("If", "go", "branched", then_branch=branch, else_branch=body([], "", "packed")),
        node("QuantizeLinear", "x scale", "quantized"),
        node("MatMulInteger", "quantized codes", "sums"),
        node("Gather", "code_table row", "code_row"),
        node("MatMulNBits", "x nibbles scales", "low_bit", K=N, N=N, **blocks),
        node("GatherBlockQuantized", "nibble_table row scales", "low_bit_row", **blocks),
    ]
    outputs = ["result", *(each.output[0] for each in nodes if each.output[0] != "wide")]
    weights = {name: Weight(value) for name, value in WEIGHTS.items()}
    model = make_model(nodes, FEED | weights, outputs=outputs, dynamic=True)
    for name in ("default", "other_default"):
        declared = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [N, N])
        model.graph.input.append(declared)
    return model


def results_of(session):
    """The second run adds a Winograd form of the filter, and the third compiles again."""
    feeds = (FEED, FEED | LARGER_IMAGE, FEED | OVERRIDE)
    return [result for feed in feeds for result in session.run(None, feed)]


@pytest.mark.parametrize("change", ["overwrite", "truncate", "delete"])
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("cache", ["none", "warm"])
def test_the_files_may_change(tmp_path, monkeypatch, change, external, cache):
    folder = tmp_path / "model"
    folder.mkdir()
    path = folder / "m.onnx"
    onnx.save(model_of_every_weight(), path, save_as_external_data=external, convert_attribute=True)
    if cache == "warm":
        monkeypatch.setenv("REDSHANK_CACHE_DIR", str(tmp_path / "cache"))
    expected = results_of(redshank.InferenceSession(path))

    session = redshank.InferenceSession(path)
    mapped = Path("/proc/self/maps").read_text()
    for file in folder.iterdir():
        if change == "delete":
            file.unlink()
        else:
            file.write_bytes(b"\xff" * file.stat().st_size if change == "overwrite" else b"")

    assert str(folder) not in mapped
    assert (str(tmp_path / "cache") in mapped) == (cache == "warm")
    assert_same(results_of(session), expected)
