"""`redshank inspect`, `verify` and `info`, and what all commands share."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import redshank
from tests.python.legacy import caffe_cases
from tests.python.models import Weight, body, floats, make_model, node

ODD = '[bold]"é\x1b[2J\n'


def save(nodes, inputs, **options):
    onnx.save(make_model(nodes, inputs, **options), "model.onnx")
    return "model.onnx"


@pytest.fixture
def network():
    """Its activations have a branch that goes round them."""
    nodes = [
        node("MatMul", "x w", "a", name="product"),
        node("Abs", "a", "b", name="first"),
        node("Softsign", "b", "c", name=ODD),
        node("Neg", "x", "unused"),
        node("Abs", "c", "d", name="second"),
        node("Add", "a d", [ODD], name="sum"),
    ]
    return save(nodes, {"x": floats(2, 8), "w": Weight(floats(8, 3))})


@pytest.fixture
def _faulty_softsign():
    redshank.register_operator("", "Softsign", np.tanh)
    yield
    redshank.unregister_operator("", "Softsign")


class TestInspect:
    def test_counts_what_a_model_has(self, cli):
        model = save([node("MatMul", "x w", "y")], {"x": floats(2, 8), "w": Weight(floats(8, 3))})
        found = json.loads(cli("inspect", model, "--json").out)
        assert found["inputs"] == [{"name": "x", "type": "tensor(float)", "shape": [2, 8]}]
        assert found["outputs"] == [{"name": "y", "type": "tensor(float)", "shape": [2, 3]}]
        assert found["operators"] == {"MatMul": 1}
        assert found["parameters"] == {"float32": 24}
        assert found["flops"] == 2 * 2 * 8 * 3
        assert "Parameters: 24 float32\nFLOPs: 96 for x (2,8)\n" in cli("inspect", model).out

    def test_lists_what_is_unsupported_in_bodies_too(self, cli):
        branch = body([node("Warp", "x", "r")], "", "r")
        nodes = [
            node("Twist", "x", "t"),
            node("If", "c", "y", then_branch=branch, else_branch=branch),
        ]
        model = save(nodes, {"x": floats(2), "c": np.array(True)}, outputs=["t", "y"])
        found = json.loads(cli("inspect", model, "--json").out)
        assert found["operators"] == {"Warp": 2, "If": 1, "Twist": 1}
        assert found["unsupported"] == ["the operator Twist", "the operator Warp (2 nodes)"]
        assert "Unsupported: the operator Twist" in cli("inspect", model).out

    def test_lists_another_frameworks_unsupported_layers(self, cli, tmp_path):
        path = caffe_cases.Case(caffe_cases.layer("Warp"), {}).write(tmp_path)
        assert cli("inspect", path).out == "Unsupported: Warp ('it')\n"

    def test_says_why_a_model_did_not_run(self, cli):
        model = save(
            [node("Add", "x w", "y")], {"x": floats(2), "w": Weight(floats(3))}, dynamic=True
        )
        assert "cannot broadcast" in cli("inspect", model, "--dim", "x_0=2").out
        assert "FLOPs" in cli("inspect", model, "--dim", "x_0=3").out
        assert cli("inspect", "absent.onnx").status == 1


class TestVerify:
    @pytest.mark.parametrize("against", ["onnxruntime", "unoptimized"])
    def test_agreement(self, against, network, cli):
        outcome = cli("verify", network, "--against", against, "--json")
        verdict = json.loads(outcome.out)
        assert (outcome.status, verdict["agrees"], verdict["divergence"]) == (0, True, None)
        assert verdict["errors"][ODD] < 1e-5

    @pytest.mark.usefixtures("_faulty_softsign")
    def test_names_the_first_node_to_diverge(self, network, cli):
        outcome = cli("verify", network, "--json")
        found = json.loads(outcome.out)["divergence"]
        assert (outcome.status, found["op_type"], found["node"]) == (1, "Softsign", ODD)
        assert "The first node to diverge is Softsign '[bold]" in cli("verify", network).out

    def test_finds_a_difference_that_only_a_fusion_makes(self, cli):
        nodes = [
            node("Abs", "x", "a"),
            node("Conv", "a w", "c"),
            node("Mul", "c s", "m", name="gain"),
        ]
        weights = {"w": Weight(floats(8, 8, 1, 1)), "s": Weight(floats(8, 1, 1))}
        model = save([*nodes, node("Neg", "m", "y")], {"x": floats(1, 8, 4, 4)} | weights)
        outcome = cli("verify", model, "--against", "unoptimized", "--tolerance", 0, "--json")
        assert json.loads(outcome.out)["divergence"]["node"] == "gain"

    def test_gives_the_peer_a_graph_that_no_pass_has_touched(self, cli, monkeypatch):
        given, load = [], onnxruntime.InferenceSession

        def noting_load(path, *options):
            given.extend(entry.op_type for entry in onnx.load(path).graph.node)
            return load(path, *options)

        monkeypatch.setattr(onnxruntime, "InferenceSession", noting_load)
        nodes = [node("Neg", "w", "n"), node("Add", "x n", "a"), node("Abs", "a", "y")]
        model = save(nodes, {"x": floats(2), "w": Weight(floats(2))})

        assert cli("verify", model, "--fetch", "a").status == 0
        assert given[:2] == ["Neg", "Add"]

    def test_says_when_the_peer_cannot_run_the_model(self, cli):
        outcome = cli("verify", save([node("Max", "x x", "y")], {"x": np.ones(2, "bfloat16")}))
        assert outcome.status == 1
        assert "Try --against unoptimized." in outcome.err


def test_info(cli, monkeypatch):
    monkeypatch.setenv("REDSHANK_TRACE", "trace")
    facts = json.loads(cli("info", "--json").out)
    assert facts["instruction_set"] in redshank.get_build_info()
    assert 1 <= facts["threads"] <= os.cpu_count()
    assert facts["environment"]["REDSHANK_TRACE"] == "trace"
    for kind in ("opencl", "gles"):
        assert bool(facts["gpus"][kind]["devices"]) != bool(facts["gpus"][kind]["why_none"])
    assert f"Threads: {facts['threads']}\n" in cli("info").out


@pytest.mark.parametrize("command", ["run --random", "inspect", "verify"])
def test_names_stay_text(command, network, cli):
    assert '[bold]"é\\x1b[2J\\n' in cli(*command.split(), network).out
    assert json.dumps(ODD) in cli(*command.split(), network, "--json").out


def test_names_are_escaped_where_the_locale_lacks_them(network):
    command = [sys.executable, "-m", "redshank", "inspect", network]
    assert b"\\xe9" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


def test_json_spells_what_is_not_a_number(cli):
    np.save("x.npy", np.float32([-1, 0]))
    outcome = cli("run", save([node("Log", "x", "y")], {"x": floats(2)}), "-i", "x.npy", "--json")
    assert json.loads(outcome.out)["outputs"][0]["values"] == ["nan", "-inf"]


def test_exec_and_wheel_print_json(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    environment = json.loads(cli("exec", "--json").out)["environment"]
    command = [sys.executable, "-c", "import onnxruntime; print(onnxruntime.get_build_info())"]
    assert b"Redshank" in subprocess.check_output(command, env=os.environ | environment)
    assert json.loads(cli("wheel", "--json").out) == {"wheel": str(next(tmp_path.glob("*.whl")))}


def test_progress_shows_only_on_a_terminal(network):
    command = [sys.executable, "-m", "redshank", "verify", network, "--against", "unoptimized"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment, check=True)
    assert b"Comparing the outputs" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
