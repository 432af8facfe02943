import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.python.legacy import caffe_cases, mxnet_cases, tensorflow_cases
from tests.python.models import Weight, floats, make_model, node

PRODUCT = caffe_cases.CASES["inner_product"]


def files_here():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.parametrize(
    ("case", "weights"),
    [
        (PRODUCT, {"it.0": caffe_cases.DENSE, "it.1": caffe_cases.A}),
        (tensorflow_cases.CASES["depthwise"], {"y__1": tensorflow_cases.FILTER}),
        (mxnet_cases.CASES["deconvolution"], {"w": mxnet_cases.FILTER}),
    ],
    ids=["caffe", "tensorflow", "mxnet"],
)
def test_writes_onnx_and_the_weights_as_they_were_stored(case, weights, cli, tmp_path):
    assert cli("convert", case.write(tmp_path), "-o", "m.onnx", "--weights", "w").status == 0

    onnx.checker.check_model("m.onnx", full_check=True)
    (y,) = onnxruntime.InferenceSession("m.onnx").run(None, case.feed)
    np.testing.assert_allclose(y, case.result, atol=1e-4)
    np.testing.assert_equal({file.stem: np.load(file) for file in Path("w").iterdir()}, weights)


def test_every_weight_gets_a_file_of_its_own_within_the_folder(cli):
    names = ["../up", "/root", "a", "A", "a/b", "a__b", "é" * 300, "-x\0"]
    inputs = {name: Weight(floats(2, seed=seed)) for seed, name in enumerate(names)}
    onnx.save(make_model([node("Sum", ["x", *names], "y")], {"x": floats(2)} | inputs), "m.onnx")

    written = json.loads(cli("convert", "m.onnx", "--weights", "w", "--json").out)["weights"]
    assert [entry["name"] for entry in written] == names
    assert len({file.name.lower() for file in Path("w").iterdir()}) == len(names)
    for entry in written:
        np.testing.assert_array_equal(np.load(entry["file"]), inputs[entry["name"]].array)


@pytest.mark.parametrize(
    ("network", "output", "fault"),
    [
        (caffe_cases.Case(caffe_cases.layer("Warp"), {}), "m.onnx", "Warp ('it')"),
        (PRODUCT, "net.caffemodel", "would be ruined"),
        (PRODUCT, "net.prototxt", "would be ruined"),
        (PRODUCT, "absent/m.onnx", "there is no folder absent"),
    ],
)
def test_a_failure_leaves_nothing(network, output, fault, cli, tmp_path):
    path = network.write(tmp_path)
    before = files_here()
    outcome = cli("convert", path, "-o", output, "--weights", "w")
    assert outcome.status == 1
    assert fault in outcome.err
    assert files_here() == before


@pytest.mark.parametrize(
    "command",
    [
        "run --random",
        "inspect",
        "verify",
        "profile --random --runs 1",
        "bench --random --against onnxruntime",
        "convert -o m.onnx",
    ],
)
def test_commands_take_a_companion_and_other_outputs(command, cli, tmp_path):
    layers = PRODUCT.layers + caffe_cases.layer("Warp", "", "y", "z", "last")
    path = caffe_cases.Case(layers, {}, PRODUCT.blobs).write(tmp_path)
    Path("net.caffemodel").rename("weights.bin")
    outcome = cli(*command.split(), path, "--companion", "weights.bin", "--fetch", "y", "--json")
    assert outcome.status == 0, outcome.err
    assert not json.loads(outcome.out).get("unsupported")


@pytest.mark.parametrize("case", [PRODUCT, mxnet_cases.CASES["prelu"]], ids=["caffe", "mxnet"])
def test_a_hub_model_comes_with_its_companion(case, cli, tmp_path, monkeypatch):
    def snapshot_download(repository, allow_patterns):
        Path(repository).mkdir(parents=True)
        for file in {file for pattern in allow_patterns for file in tmp_path.glob(pattern)}:
            file.rename(Path(repository, file.name))
        return repository

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert cli("convert", f"hf:owner/repo/{case.write(tmp_path).name}", "-o", "m.onnx").status == 0


def test_generated_inputs_have_the_sizes_in_the_prototxt(cli, tmp_path):
    path = caffe_cases.CASES["absolute"].write(tmp_path)
    outcome = cli("run", path, "--random", "--dim", "width=9", "--json")
    assert json.loads(outcome.out)["outputs"][0]["shape"] == [2, 4, 5, 9]


def test_an_input_of_any_rank_is_generated_as_rows(cli, tmp_path):
    outcome = cli("run", mxnet_cases.CASES["fully_connected"].write(tmp_path), "--random", "--json")
    assert json.loads(outcome.out)["outputs"][0]["shape"] == [1, 4]


def test_any_name_in_an_onnx_model_can_be_fetched(cli):
    odd = " a, b\\"
    onnx.save(make_model([node("Abs", "x", [odd]), node("Neg", [odd], "y")], {"x": floats(2)}), "m")
    (output,) = json.loads(cli("run", "m", "--random", "--fetch", odd, "--json").out)["outputs"]
    assert output["name"] == odd
    assert output["min"] > 0
    assert "'absent'" in cli("run", "m", "--random", "--fetch", "absent").err
