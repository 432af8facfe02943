"""The models that these tests serve, and a process to serve them in."""

import multiprocessing
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

import redshank
from redshank import _core
from tests.python.models import Weight, body, floats, make_model, node, sample
from tests.python.steps import scalar, spell, weights

# Only a test that has hung waits this long.
PATIENCE = 120

FORK = multiprocessing.get_context("fork")

_MODULE = Path(_core.__file__)
LIBRARIES = [_MODULE.with_name("libredshank.so"), Path(redshank.library_path()), _MODULE]


def imports_of(library):
    """The names of the functions that a shared library takes from others."""
    command = ["nm", "--dynamic", "--undefined-only", "--format=just-symbols", library]
    names = {line.split("@")[0] for line in subprocess.check_output(command, text=True).split()}
    assert "memcpy" in names
    return names


def start_child(action):
    child = FORK.Process(target=action)
    child.start()
    return child


def expect_success(child):
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0, "The child hung, or has printed why it failed."


def in_child(action):
    """Calls it in a process that has no other threads, and whose signals it may do anything to."""
    expect_success(start_child(action))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def main_thread_seconds():
    return time.clock_gettime(time.pthread_getcpuclockid(threading.main_thread().ident))


def open_model(nodes, constants, shape, **options):
    """Its one input is x, a float32 tensor in whose shape None is an open size."""
    model = make_model(nodes, constants, **options)
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    return model


def convolutions(channels=32):
    """The image's size is open, so a run may be the first to need a Winograd form."""
    constants = {f"w{i}": weights(channels, channels, 3, 3, depth=300, seed=i) for i in (1, 2)}
    nodes = spell("Conv x w1 a; Relu a b; Conv b w2 y")
    return open_model(nodes, constants, [1, channels, None, None])


def attention():
    nodes = [
        *spell("MatMul x wq q; MatMul x wk k"),
        node("Transpose", "k", "keys", perm=[0, 1, 3, 2]),
        *spell("MatMul q keys scores; Softmax scores shares; MatMul shares x y"),
    ]
    constants = {"wq": weights(32, 32, depth=99), "wk": weights(32, 32, depth=99, seed=1)}
    return open_model(nodes, constants, [1, 4, None, 32])


def control_flow():
    branches = {
        "then_branch": body(spell("Neg state negated"), "", "negated"),
        "else_branch": body(spell("MatMul state w product"), "", "product"),
    }
    trip = [
        node("ReduceSum", "state", "sum", keepdims=0),
        *spell("Less sum zero negative"),
        node("If", "negative", "next", **branches),
    ]
    loop = node("Loop", "trips _ x", "y", body=body(trip, "i going state", "going next"))
    constants = {"trips": scalar(3, np.int64), "zero": scalar(0), "w": weights(128, 128, depth=128)}
    return open_model([loop], constants, [None, 128])


def quantised_product():
    nodes = [
        node("DynamicQuantizeLinear", "x", "q scale zero"),
        *spell("MatMulInteger q w zero sums"),
        node("Cast", "sums", "wide", to=TensorProto.FLOAT),
        *spell("Mul wide scale y"),
    ]
    return open_model(nodes, {"w": Weight(sample(np.int8, 256, 200))}, [None, 256])


def perceptron(width=8):
    nodes = spell("MatMul x w a; Relu a b; MatMul b w y")
    return open_model(nodes, {"w": weights(width, width, depth=width)}, [None, width])


def endless_loop(kind="steps"):
    """It ends only if x is not positive."""
    trips = {
        "steps": body(spell("Neg state next"), "i going state", "going next"),
        "no steps": body([], "i going state", "going state"),
    }
    inner = node("Loop", "_ outer_going outer_state", "result", body=trips["steps"])
    trips["nested"] = body([inner], "outer_i outer_going outer_state", "outer_going result")

    nodes = [*spell("Greater x zero go"), node("Loop", "_ go x", "y", body=trips[kind])]
    return open_model(nodes, {"zero": scalar(0)}, [])


FOR_EVER, AT_ONCE = ({"x": np.array(x, np.float32)} for x in (1, -1))


def rows(count, width=8):
    return {"x": floats(count, width)}
