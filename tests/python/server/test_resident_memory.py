"""Resident memory stays flat, and comes back down after an outlier."""

import ctypes
import gc
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

import redshank
from redshank.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from tests.python.models import body, floats, ints, load, make_model, node
from tests.python.server import serving
from tests.python.steps import scalar, spell

MEGABYTE = 2**20

# An outlier takes 32 MB at the least. What stays must be well under that.
HUGE, SLACK = 8 * MEGABYTE, 6 * MEGABYTE

# Memory that no run has needed for 64 runs is given back.
ENOUGH_RUNS = 100

PR_SET_THP_DISABLE = 41


@pytest.fixture(autouse=True, scope="module")
def _without_huge_pages():
    """NumPy asks for huge pages in the heap, and Linux then fills its holes, 16 MB at a time.

    That would make even an idle process grow.
    """

    def disable(flag):
        arguments = map(ctypes.c_ulong, (flag, 0, 0, 0))
        assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *arguments) == 0

    disable(True)
    yield
    disable(False)


def resident():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def baseline():
    """Free pages that the heap has kept would hide a leak."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return resident()


def assert_flat(action, times):
    """The least that malloc gives out, if lost on each of 50,000 calls, would fail this.

    A leak shows in every round. Python's allocator may take a new megabyte in any one.
    """

    def growth(calls):
        before = baseline()
        for i in calls:
            action(i)
        return baseline() - before

    warm_up = times // 20
    growth(range(warm_up))
    rounds = (range(start, start + times) for start in (warm_up, warm_up + times))
    assert any(growth(calls) < MEGABYTE for calls in rounds)


def test_flat_over_runs():
    session, feed = load(serving.perceptron()), serving.rows(1)
    assert_flat(lambda _: session.run(None, feed), 100_000)


def test_flat_over_runs_whose_shapes_never_repeat():
    session = load(serving.open_model(spell("Neg x a; Relu a y"), {}, [None] * 6))
    x = floats(7**6)

    def run(i):
        shape = [1 + i // 7**axis % 7 for axis in range(6)]
        session.run(None, {"x": x[: math.prod(shape)].reshape(shape)})

    assert_flat(run, 100_000)


def test_flat_over_failing_runs():
    """They fail as their inputs are checked, as they are bound, and in a step."""
    session = load(
        make_model(
            spell("Add x z a; Gather a at y"),
            {"x": floats(2), "z": floats(2), "at": np.array(0)},
            dynamic=True,
        )
    )
    good = {"x": floats(2), "z": floats(2), "at": np.array(0)}
    feeds = [good | bad for bad in ({"x": floats(2, 2)}, {"x": floats(3)}, {"at": np.array(9)})]
    for feed in feeds:
        with pytest.raises((InvalidArgument, Fail)):
            session.run(None, feed)

    def fail(i):
        with suppress(InvalidArgument, Fail):
            session.run(None, feeds[i % 3])

    assert_flat(fail, 50_000)


def test_flat_over_runs_with_bindings():
    session, x, y = load(serving.perceptron()), floats(1, 8), floats(1, 8).copy()
    binding, destination = session.io_binding(), redshank.OrtValue.ortvalue_from_numpy(y)

    def run(i):
        binding.bind_cpu_input("x", x)
        binding.bind_ortvalue_output("y", destination) if i % 2 else binding.bind_output("y")
        session.run_with_iobinding(binding)

    assert_flat(run, 100_000)


def test_flat_over_loads():
    models = [serving.convolutions(8), serving.control_flow()]
    feeds = [{"x": floats(1, 8, 20, 20)}, serving.rows(40, 128)]
    assert_flat(lambda i: load(models[i % 2]).run(None, feeds[i % 2]), 1000)


def sized(size):
    return {"size": np.array([size // 1024, 1024])}


SPREAD = spell("Expand one size wide; Softmax wide shares")
SUMMED = [*SPREAD, node("ReduceSum", "shares", "y", keepdims=0)]


def load_sized(nodes, **constants):
    """A model whose needs are set by its input `size`, of which it makes `shares`."""
    return load(make_model(nodes, sized(0) | {"one": scalar(1)} | constants))


def assert_comes_down(outlier, usual, runs=ENOUGH_RUNS):
    usual()
    before = baseline()
    outlier()
    assert resident() - before > 2 * SLACK, "There is nothing to give back."
    for _ in range(runs):
        usual()
    assert resident() - before < SLACK


def assert_session_comes_down(session, runs=ENOUGH_RUNS):
    huge, small = sized(HUGE), sized(1024)
    assert_comes_down(lambda: session.run(None, huge), lambda: session.run(None, small), runs)


def test_an_arena_comes_down():
    assert_session_comes_down(load_sized(SUMMED), runs=8)


def test_a_pooled_output_comes_down():
    assert_session_comes_down(load_sized(SPREAD), runs=8)


def test_the_arena_of_a_branch_that_does_not_run_again_comes_down():
    branches = {"then_branch": body(SUMMED, "", "y"), "else_branch": body([], "", "one")}
    nodes = [
        *spell("Gather size first height; Greater height few tall"),
        node("If", "tall", "z", **branches),
    ]
    constants = {"first": scalar(0, np.int64), "few": scalar(1, np.int64)}
    assert_session_comes_down(load_sized(nodes, **constants), runs=8)


def test_it_comes_down_though_every_later_run_fails():
    session = load_sized([*SPREAD, *spell("Gather shares row r; Add shares r y")], row=ints(5))

    def fail():
        with pytest.raises(InvalidArgument):
            session.run(None, sized(1024))

    assert_comes_down(lambda: session.run(None, sized(HUGE)), fail, runs=8)


@pytest.mark.parametrize("sizes", [[HUGE, 1024], [1024, HUGE], [MEGABYTE] * 6])
def test_the_workspaces_of_a_burst_come_down(sizes):
    """The runs all meet in an operator, so each has a workspace, and they end in order."""
    meeting = threading.Barrier(len(sizes))
    turns = [threading.Event() for _ in range(len(sizes) + 1)]
    place = threading.local()

    def meet(x):
        if hasattr(place, "index"):
            meeting.wait(serving.PATIENCE)
            turns[place.index].wait(serving.PATIENCE)
        return x

    def run(index):
        place.index = index
        session.run(None, sized(sizes[index]))
        turns[index + 1].set()

    def burst():
        turns[0].set()
        with ThreadPoolExecutor(len(sizes)) as pool:
            list(pool.map(run, range(len(sizes))))

    redshank.register_operator("", "Identity", meet)
    try:
        session = load_sized([*SUMMED, *spell("Identity y z")])
    finally:
        redshank.unregister_operator("", "Identity")
    assert_comes_down(burst, lambda: session.run(None, sized(min(sizes))))


@pytest.mark.parametrize("outlier_replaces", [False, True])
def test_it_comes_down_whichever_runs_replace_an_initializer(outlier_replaces):
    model = make_model(SUMMED, sized(0) | {"one": scalar(1)})
    model.graph.input.append(helper.make_tensor_value_info("one", TensorProto.FLOAT, []))
    session, replacement = load(model), {"one": np.array(2, np.float32)}
    huge = sized(HUGE) | (replacement if outlier_replaces else {})
    small = sized(1024) | ({} if outlier_replaces else replacement)
    assert_comes_down(lambda: session.run(None, huge), lambda: session.run(None, small))


def test_the_heap_comes_down_after_a_run_of_many_small_values():
    """Each trip's result is on the heap, below the last, which the caller keeps."""
    trip = body(spell("Neg state next"), "i going state", "going next next")
    x = floats(2000)
    nodes = [node("Loop", "trips _ x", "last all", body=trip)]
    session = load(make_model(nodes, {"trips": np.array(1), "x": x}))

    def run(trips):
        return session.run(["last"], {"trips": np.array(trips), "x": x})

    kept = []
    assert_comes_down(lambda: kept.append(run(4000)), lambda: run(1))
