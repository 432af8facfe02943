"""No thread count changes a bit of any result, in models large enough to be split."""

import os
import subprocess
import sys

import pytest

from tests.python.models import assert_same, floats, ints, node, run
from tests.python.peer import peer_result
from tests.python.steps import spell, weights


def convolutions():
    layers = [
        ("Conv", (48, 3, 5, 5), {"strides": [2, 2]}),
        ("Conv", (70, 48, 3, 3), {"pads": [1, 1, 1, 1]}),
        ("Conv", (70, 1, 5, 5), {"group": 70}),
        ("Conv", (100, 35, 3, 3), {"group": 2, "strides": [2, 2]}),
        ("Conv", (130, 100, 1, 1), {}),
        ("Conv", (130, 130, 3, 3), {"strides": [1, 2]}),
        ("ConvTranspose", (130, 21, 3, 3), {"strides": [2, 2]}),
    ]
    nodes, inputs = [], {"t0": floats(2, 3, 67, 61)}
    for i, (op_type, kernel, attributes) in enumerate(layers):
        inputs[f"w{i}"] = weights(*kernel, depth=kernel[1] * kernel[2] * kernel[3])
        nodes += [node(op_type, f"t{i} w{i}", f"c{i}", **attributes)]
        nodes += spell(f"Tanh c{i} t{i + 1}")
    return nodes, inputs


def transformer(queries, keys):
    nodes = [
        *spell("LayerNormalization x gain n; MatMul n wq flat; Reshape flat heads split"),
        node("Transpose", "split", "q", perm=[0, 2, 1, 3]),
        *spell("MatMul q k p; Add p mask s; Softmax s w; MatMul w v mixed"),
        node("Transpose", "mixed", "turned", perm=[0, 2, 1, 3]),
        *spell("Reshape turned joined a; Add a x b; MatMul b up c; Gelu c d; MatMul d down y"),
    ]
    inputs = {"x": floats(1, queries, 192), "mask": floats(queries, keys), "gain": weights(192)}
    inputs |= {"k": floats(1, 3, 64, keys) / 8, "v": floats(1, 3, keys, 64)}
    inputs |= {"heads": ints(0, 0, 3, 64), "joined": ints(0, 0, 192)}
    shapes = {"wq": (192, 192), "up": (192, 1700), "down": (1700, 200)}
    return nodes, inputs | {name: weights(*s, depth=s[0]) for name, s in shapes.items()}


def fed_product(rows):
    return spell("MatMul a b y"), {"a": floats(rows, 900) / 30, "b": floats(900, 500)}


def recurrent(op_type, gates, batch):
    inputs = {"x": floats(6, batch, 90), "w": weights(1, gates * 300, 90, depth=90)}
    inputs["r"] = weights(1, gates * 300, 300, depth=300)
    return [node(op_type, "x w r", "y", hidden_size=300)], inputs


def formula():
    nodes = spell("Tanh x a; Mul a row b; Transpose z t; Sub b t c; Sigmoid c y")
    return nodes, {"x": floats(301, 203), "z": floats(203, 301), "row": floats(203)}


MODELS = {
    "convolutions": convolutions,
    "encoder": lambda: transformer(101, 101),
    "few queries": lambda: transformer(7, 300),
    "decoder": lambda: transformer(1, 700),
    "fed matrix": lambda: fed_product(37),
    "fed vector": lambda: fed_product(2),
    "lstm": lambda: recurrent("LSTM", 4, 1),
    "gru": lambda: recurrent("GRU", 3, 9),
    "formula": formula,
}


@pytest.mark.parametrize("name", MODELS)
def test_results_are_the_same_on_any_number_of_threads(name):
    model = MODELS[name]()
    alone = run(*model, threads=1)
    assert_same(alone, peer_result(*model), rtol=1e-4, atol=1e-4)
    for threads in (2, 3, 7):
        assert run(*model, threads=threads)[0].tobytes() == alone[0].tobytes(), threads


def test_the_baseline_kernels_are_right_and_as_deterministic(pytestconfig):
    script = """
import redshank._core
from tests.python.runtime import test_determinism as tests

assert redshank._core.instruction_set() == "baseline"
for name in tests.MODELS:
    tests.test_results_are_the_same_on_any_number_of_threads(name)
"""
    environment = os.environ | {"REDSHANK_ISA": "baseline"}
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, check=True)
