"""The command line, on values that are not plain tensors of numbers."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from declarations import map_of, optional_of, passing_on, sequence_of, tensor_of
from onnx import TensorProto

FLOATS, STRINGS = tensor_of(TensorProto.FLOAT, [2]), tensor_of(TensorProto.STRING, [2])
INT4S = tensor_of(TensorProto.INT4, [2])
SCORES = sequence_of(map_of(TensorProto.INT64, FLOATS))


@pytest.fixture
def echo(cli):
    """Runs a command on a model that returns its input, which is JSON if there is any."""

    def invoke(command, declared, content, *arguments):
        onnx.save(passing_on(declared), "m.onnx")
        if content is not None:
            Path("x.json").write_text(content)
            arguments += ("-i", "x.json")
        return cli(command, "m.onnx", *arguments)

    return invoke


@pytest.mark.parametrize(
    ("declared", "content", "row", "saved"),
    [
        (
            STRINGS,
            r'["[/b]:bird:", "\u001b[2J"]',
            r"string (2) '[/b]:bird:' '\x1b[2J'",
            {"x": ["[/b]:bird:", "\x1b[2J"]},
        ),
        (INT4S, "[-8, 7]", "int4 (2) -8 7 -8 -0.5 7", {"x": [-8, 7]}),
        (
            tensor_of(TensorProto.BFLOAT16),
            "[0.5]",
            "bfloat16 (1) 0.5 0.5 0.5 0.5",
            {"x": [0.5]},
        ),
        (tensor_of(TensorProto.COMPLEX64), "[2]", "complex64 (1) 2+0j", {"x": [2]}),
        (
            sequence_of(FLOATS),
            "[[1], [2, 3]]",
            "sequence (2) float32 (1) ...",
            {"x/0": [1], "x/1": [2, 3]},
        ),
        (SCORES, '[{"3": 0.5}]', "sequence (1) {3: 0.5}", {"x/0/keys": [3], "x/0/values": [0.5]}),
        (
            map_of(TensorProto.STRING, FLOATS),
            '{"a": 1}',
            "map (1) {'a': 1}",
            {"x/keys": ["a"], "x/values": [1]},
        ),
        (optional_of(FLOATS), "null", "none", {}),
        (optional_of(FLOATS), None, "none", {}),
    ],
)
def test_values_are_read_shown_and_saved(echo, declared, content, row, saved):
    outcome = echo("run", declared, content, "-o", "out.npz")

    assert outcome.out.splitlines()[-1].split() == ["x", *row.split()]
    with np.load("out.npz") as archive:
        assert {name: array.tolist() for name, array in archive.items()} == saved


@pytest.mark.parametrize(
    ("declared", "shown"),
    [
        (STRINGS, "string (2)"),
        (tensor_of(TensorProto.STRING, []), "string ()"),
        (tensor_of(TensorProto.FLOAT8E4M3FN, [2]), "float8_e4m3fn (2)"),
        (optional_of(INT4S), "int4 (2)"),
        (optional_of(sequence_of(FLOATS)), "none"),
    ],
)
def test_random_inputs_have_the_declared_type(echo, declared, shown):
    assert shown in " ".join(echo("run", declared, None, "--random").out.split())


@pytest.mark.usefixtures("short_bursts")
@pytest.mark.parametrize(("command", "key"), [("profile", "steps"), ("bench", "engines")])
def test_containers_can_be_timed(echo, command, key):
    assert key in json.loads(echo(command, SCORES, '[{"3": 0.5}]', "--json").out)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[", "x.json is not a readable .json file"),
        ('[{"a": 1}]', "The keys of input 'x' must be integers"),
        ("{}", "where it needs a list"),
        (None, "Give it with --input x=FILE.json"),
    ],
)
def test_a_mistake_gets_one_line(echo, content, cause):
    outcome = echo("run", SCORES, content, "--random")

    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert cause in outcome.err


@pytest.mark.parametrize("command", ["run", "profile", "bench"])
def test_a_sparse_input_is_refused(echo, command):
    sparse = onnx.helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [2, 2])
    outcome = echo(command, sparse, None, "--random")

    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "Input 'x' is a sparse_tensor(float). The command line cannot" in outcome.err
