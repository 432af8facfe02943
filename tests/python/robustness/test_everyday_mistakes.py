"""Each mistake is named with its cure, under ONNX Runtime's class and opening phrase."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field

import c_client
import numpy as np
import onnx
import onnxruntime
import pytest
from models import Weight, floats, make_model, node

import redshank
from redshank._cli.app import main
from redshank.capi import onnxruntime_pybind11_state as errors

FEED = {"x": floats(1, 8, 32), "input_ids": np.int64([[1, 2]])}
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90000000\n"
PARSING = "Protobuf parsing failed."
WRONG_TYPE = "Unexpected input data type."


def encoder():
    """It takes any length, but its positions are for only 8."""
    nodes = [
        node("Softmax", "x", "s"),
        node("Softmax", "s", "h"),
        node("Add", "h pos", "p", name="/enc/pos/Add"),
        node("Tanh", "p", "logits", name="/enc/pos/Tanh"),
        node("Neg", "input_ids", "ids"),
    ]
    model = make_model(nodes, FEED | {"pos": Weight(floats(1, 8, 32))}, outputs=["logits", "ids"])
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "length"
    return model


def save(path):
    onnx.save(encoder(), path)


def save_as(contents):
    return lambda path: path.write_bytes(contents)


def save_in_ort_format(path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry("session.save_model_format", "ORT")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    onnxruntime.InferenceSession(encoder().SerializeToString(), options)


def save_without_data(path):
    onnx.save(encoder(), path, save_as_external_data=True, location="weights.bin")
    path.with_name("weights.bin").unlink()


def save_with_short_data(path):
    save_without_data(path)
    path.with_name("weights.bin").write_bytes(bytes(100))


def save_with_wrong_length(path):
    model = encoder()
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 11
    onnx.save(model, path)


@dataclass
class Mistake:
    opening: str  # which ONNX Runtime's message has too, unless that opens with its own details
    explanation: str  # the cause, and the cure
    save: object = save
    feed: dict = field(default_factory=lambda: FEED)
    output: str = "logits"


def feeding(**changes):
    return {name: value for name, value in (FEED | changes).items() if value is not None}


# These can be made through every interface.
MISTAKES = {
    "dtype": Mistake(
        WRONG_TYPE,
        "Input 'x' is float64 but must be float32. Convert it first.",
        feed=feeding(x=np.zeros((1, 8, 32))),
    ),
    "floats for integers": Mistake(
        WRONG_TYPE,
        "Input 'input_ids' is float32 but must be int64. Convert it first.",
        feed=feeding(input_ids=floats(1, 2)),
    ),
    "no batch": Mistake(
        "Invalid rank for input: x Got: 2 Expected: 3",
        "Its shape is (8,32) but must be (1,length,32). Add an axis in front, for a batch of one.",
        feed=feeding(x=floats(8, 32)),
    ),
    "rank": Mistake(
        "Invalid rank for input: x Got: 2 Expected: 3",
        "Its shape is (1,256) but must be (1,length,32). Reshape it.",
        feed=feeding(x=floats(1, 256)),
    ),
    "dimension": Mistake(
        "Got invalid dimensions for input: x",
        "Its shape is (1,32,8) but must be (1,length,32): see axis 2.",
        feed=feeding(x=floats(1, 32, 8)),
    ),
    "extra input": Mistake(
        "Invalid input name: mask",
        "The model's inputs are 'x', 'input_ids'.",
        feed=feeding(mask=floats(1)),
    ),
    "deep clash": Mistake(
        "Non-zero status code returned while running",
        "cannot broadcast 'h' (1,11,32) with 'pos' (1,8,32) on axis 1. "
        "Check what this follows from: 'x' (1,11,32).",
        feed=feeding(x=floats(1, 11, 32)),
    ),
    "clash in the file": Mistake(
        "",
        "Add '/enc/pos/Add' cannot broadcast 'h' (1,11,32) with 'pos' (1,8,32) on axis 1.",
        save_with_wrong_length,
    ),
    "no file": Mistake("", "model.onnx: No such file or directory.", lambda path: None),
    "lfs pointer": Mistake(
        PARSING,
        "model.onnx is a Git LFS pointer to a 90 MB file, not the model. Run git lfs pull.",
        save_as(LFS_POINTER),
    ),
    "html": Mistake(
        PARSING,
        "model.onnx is an HTML page, not the model. Download the file itself",
        save_as(b"<!DOCTYPE html>\n<html><body>model.onnx</body></html>"),
    ),
    "truncated": Mistake(
        PARSING,
        "is truncated: it ends after 500 bytes, in the middle of the model. "
        "Was its download cut short? Fetch it again.",
        save_as(encoder().SerializeToString()[:500]),
    ),
    "empty": Mistake("No graph was found in the protobuf.", "model.onnx is empty.", save_as(b"")),
    "ort format": Mistake(
        PARSING,
        "is in ONNX Runtime's own .ort format. Use the .onnx file that it was converted from.",
        save_in_ort_format,
    ),
    "missing data": Mistake(
        "External data path validation failed",
        "weights.bin: No such file or directory. The model keeps weights in external data, which "
        "must be copied with it.",
        save_without_data,
    ),
    "truncated data": Mistake(
        "",
        "of 'weights.bin', but that file has only 100. Was its download cut short? Fetch it again.",
        save_with_short_data,
    ),
}

OUTPUT_NAME = {"output name": Mistake("Invalid output name:", "mean 'logits'?", output="logit")}

# Python's layer finds these itself.
PYTHON_MISTAKES = {
    "input name": Mistake(
        "Required inputs (['input_ids']) are missing from input feed",
        "Invalid input name: inputs_ids. Did you mean 'input_ids'?",
        feed=feeding(input_ids=None, inputs_ids=FEED["input_ids"]),
    ),
    "ragged list": Mistake(
        "Could not create tensor from given input list",
        "Input 'input_ids' is ragged: its rows differ in length or depth. Pad them to one shape.",
        feed=feeding(input_ids=[[1, 2], [3]]),
    ),
}


def each(mistakes):
    return pytest.mark.parametrize("mistake", mistakes.values(), ids=mistakes)


@pytest.fixture
def path(tmp_path, mistake):
    mistake.save(tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def error_in(engine, path, mistake):
    assert (engine is redshank) == hasattr(engine, "register_operator")
    options = engine.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if mistake.save is save_in_ort_format:
        options.add_session_config_entry("session.load_model_format", "ONNX")

    with pytest.raises(Exception) as raised:  # noqa: PT011
        engine.InferenceSession(str(path), options).run([mistake.output], mistake.feed)
    return raised.value


def text_of(message):
    """Without what every message about a model's file starts with."""
    return re.sub(
        r"^(.*? : [A-Z_]+ : |\d+ : |redshank: )?(Load model from \S+ failed: ?)?", "", message
    )


def assert_explains(message, mistake):
    assert text_of(message).startswith(mistake.opening), message
    assert mistake.explanation in message


@each(MISTAKES | OUTPUT_NAME | PYTHON_MISTAKES)
def test_in_python(path, mistake):
    ours, theirs = (error_in(engine, path, mistake) for engine in (redshank, onnxruntime))

    assert type(ours).__name__ == type(theirs).__name__
    assert text_of(str(theirs)).startswith(mistake.opening)
    assert_explains(str(ours), mistake)


@each(MISTAKES | OUTPUT_NAME)
def test_in_the_c_abi(path, mistake):
    with pytest.raises(c_client.StatusError) as raised, c_client.Session(path) as session:
        session.run(mistake.output, mistake.feed)

    code = str(error_in(onnxruntime, path, mistake)).split(" : ")[1]
    assert str(raised.value).startswith(f"{code} : ")
    assert_explains(str(raised.value), mistake)


@each(MISTAKES)
def test_on_the_command_line(path, mistake, capsys):
    np.savez(path.with_suffix(".npz"), **mistake.feed)

    with pytest.raises(SystemExit, match="1"):
        main(["run", str(path), "-i", str(path.with_suffix(".npz"))])
    assert_explains(capsys.readouterr().err, mistake)


def test_a_list_of_fractions_for_integers_is_not_truncated_as_onnx_runtime_does():
    session = redshank.InferenceSession(encoder().SerializeToString())

    with pytest.raises(errors.InvalidArgument, match=r"fractional .* Round or convert them first"):
        session.run(None, feeding(input_ids=[[1.5, 2]]))


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("redshank.winogard", "redshank.winograd"),
        ("redshank.memory-limit", "redshank.memory_limit"),
        ("redshank.mem_limit", "redshank.memory_limit"),
        ("REDSHANK.MEMORY_LIMIT", "redshank.memory_limit"),
        ("redshnak.winograd", "redshank.winograd"),
    ],
)
def test_a_misspelt_config_entry(tmp_path, key, meant):
    message = re.escape(f"Redshank has no option called '{key}'. Did you mean '{meant}'?")

    with pytest.raises(errors.InvalidArgument, match=message):
        redshank.SessionOptions().add_session_config_entry(key, "0")
    with pytest.raises(c_client.StatusError, match=f"2 : {message}"):
        c_client.Session(tmp_path, {key: "0"})


@pytest.mark.parametrize("key", ["session.memory_limit", "winograd", "redshift.cluster"])
def test_the_config_entries_of_others_are_left_alone(key):
    options = redshank.SessionOptions()
    options.add_session_config_entry(key, "any")

    assert options.get_session_config_entry(key) == "any"


def test_misspelt_environment_variables(tmp_path):
    save(tmp_path / "model.onnx")
    variables = {"REDSHANK_ISA": "basline", "REDSHANK_CACHEDIR": "x", "REDSHANK_UNRELATED": "x"}
    script = "import redshank, sys; redshank.InferenceSession(sys.argv[1])"
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]

    said = subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)

    assert re.search(rb"REDSHANK_ISA is 'basline', but .* must be 'baseline'", said.stderr)
    assert b"REDSHANK_CACHEDIR has no effect. Did you mean REDSHANK_CACHE_DIR?" in said.stderr
    assert b"UNRELATED" not in said.stderr
