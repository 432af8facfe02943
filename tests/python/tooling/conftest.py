"""Tiny models, and the command line as a function."""

from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from redshank._cli.app import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return Outcome(exit_info.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture
def save_model(tmp_path):
    """Saves a graph of one float32 node, whose inputs and output all have the same shape."""

    def save(op_type, inputs, output, shape, weights=None):
        def declare(name):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        weights = weights or {}
        graph = helper.make_graph(
            [helper.make_node(op_type, [*inputs, *weights], [output], name="node")],
            "graph",
            [declare(name) for name in inputs],
            [declare(output)],
            [numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        path = tmp_path / f"{op_type.lower()}.onnx"
        onnx.save(model, path)
        return path

    return save


@pytest.fixture
def subtraction(save_model):
    """difference = a - b, over (batch, 3)."""
    return save_model("Sub", ["a", "b"], "difference", ["batch", 3])


@pytest.fixture
def projection(save_model):
    """y = x @ w, over (batch, 64)."""
    weights = {"w": np.random.default_rng(0).standard_normal((64, 64), np.float32)}
    return save_model("MatMul", ["x"], "y", ["batch", 64], weights)


@pytest.fixture
def short_bursts(monkeypatch):
    monkeypatch.setattr("redshank._bench.method.BURST_SECONDS", 0.001)
