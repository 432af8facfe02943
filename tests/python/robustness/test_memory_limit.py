"""The cap on a session's memory, and allocations that fail."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import c_client
import numpy as np
import onnx
import onnxruntime
import pytest
from models import Weight, assert_same, body, floats, ints, make_model, node

import redshank
from redshank.capi.onnxruntime_pybind11_state import Fail

MB = 2**20
LIMIT = 8 * MB
KEY = "redshank.memory_limit"
OVER = rf"Failed to allocate memory\. The session needs \d+ more .* limit of {LIMIT}\. Raise its"

TRUE = {"true": Weight(np.array(True))}
ZEROS = node("ConstantOfShape", "size", "zeros")
SOFTMAX = node("Softmax", "zeros", "y")
PEAK = node("ReduceMax", "y", "peak")


def asking(count):
    """The feed for that many bytes of float32."""
    return {"size": np.int64([count // 4])}


def model_of(*nodes, **inputs):
    return make_model(list(nodes), asking(0) | inputs)


def capped(model):
    options = redshank.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry(KEY, str(LIMIT))
    return redshank.InferenceSession(model.SerializeToString(), options)


def fits(session, count):
    try:
        session.run(None, asking(count))
    except Fail:
        return False
    return True


def most_that_fits(session):
    """To the element, so that any leak from the count shows."""
    low, high = 0, LIMIT + 4
    while high - low > 4:
        middle = (low + high) // 8 * 4
        low, high = (middle, high) if fits(session, middle) else (low, middle)
    return low


def test_weights_count_at_load():
    def product(count):
        inputs = {"x": floats(1, 256), "w": Weight(np.ones((256, count // 1024), np.float32))}
        return make_model([node("MatMul", "x w", "y")], inputs)

    capped(product(LIMIT - MB))
    with pytest.raises(Fail, match=OVER):
        capped(product(LIMIT + MB))


IN_A_BRANCH = body([ZEROS, SOFTMAX, PEAK], "", "peak")
RUNS = {
    "output": [ZEROS, SOFTMAX],
    "arena": [ZEROS, SOFTMAX, PEAK],
    "body": [
        node("Cast", "size", "flag", to=onnx.TensorProto.BOOL),
        node("If", "flag", "result", then_branch=IN_A_BRANCH, else_branch=IN_A_BRANCH),
    ],
}


@pytest.mark.parametrize("nodes", RUNS.values(), ids=RUNS)
def test_a_run_over_the_limit_fails_and_leaves_nothing_on_the_count(nodes):
    session = capped(model_of(*nodes))
    most = most_that_fits(session)
    assert LIMIT // 3 < most <= LIMIT

    for _ in range(3):
        with pytest.raises(Fail, match=OVER):
            session.run(None, asking(most + 4))
        assert session.run(None, asking(most))[0].flat[0] == pytest.approx(4 / most)


def test_the_parts_of_an_empty_tensor_count():
    feed = {"x": np.empty((2**29, 0), np.float32)}
    session = capped(make_model([node("SplitToSequence", "x", "parts")], feed))

    with pytest.raises(Fail, match=OVER):
        session.run(None, feed)


def test_the_empty_members_of_a_batched_scan_count():
    step = body([node("Identity", "item", "same")], "item", "same")
    feed = {"x": np.empty((2**29, 3, 0), np.float32)}
    scan = node("Scan", "_ x", "y", body=step, num_scan_inputs=1)
    session = capped(make_model([scan], feed, opset=8))

    with pytest.raises(Fail, match=OVER):
        session.run(None, feed)


def test_what_one_run_needed_is_not_held_against_the_next():
    other = node("ConstantOfShape", "other", "wide")
    nodes = [ZEROS, SOFTMAX, PEAK, other]
    feed = asking(4) | {"other": np.int64([1])}
    session = capped(make_model(nodes, feed, outputs=["peak", "wide"]))

    session.run(None, feed | asking(3 * MB))
    assert session.run(None, feed | {"other": np.int64([7 * MB // 4])})[1].nbytes == 7 * MB


@pytest.mark.parametrize("last", [[], [node("SequenceConstruct", "y y", "both")]])
def test_outputs_that_the_caller_keeps_do_not_count(last):
    session = capped(model_of(ZEROS, SOFTMAX, *last))
    most = most_that_fits(session)

    kept = [session.run(None, asking(most)) for _ in range(4)]
    assert most_that_fits(session) == most
    kept.clear()
    assert most_that_fits(session) == most


@pytest.mark.parametrize(
    ("step", "outputs"),
    [
        ([node("Concat", "v v", "next", axis=0)], "next"),
        ([node("Neg", "v", "next"), node("Abs", "v", "scanned")], "next scanned"),
        ([node("Identity", "v", "next"), node("Identity", "x", "same")], "next same"),
    ],
    ids=["carried", "scanned", "scanned with no new elements"],
)
def test_a_loop_that_grows_for_ever_is_stopped(step, outputs):
    loop = node("Loop", "trips true x", outputs, body=body(step, "i go v", f"go {outputs}"))
    feed = {"trips": np.array(2), "x": floats(4096)}
    session = capped(make_model([loop], feed | TRUE))
    expected = session.run(None, feed)

    with pytest.raises(Fail, match=OVER):
        session.run(None, feed | {"trips": np.array(2**62)})
    assert_same(session.run(None, feed), expected)


def test_concurrent_runs_share_the_limit():
    inside, leave = threading.Event(), threading.Event()
    inside.set()

    def wait(y):
        if not inside.is_set():
            inside.set()
            assert leave.wait(60)
        return y[:1]

    redshank.register_operator("com.example", "Wait", wait)
    try:
        session = capped(model_of(ZEROS, node("Wait", "zeros", "first", domain="com.example")))
    finally:
        redshank.unregister_operator("com.example", "Wait")

    most = most_that_fits(session)
    inside.clear()
    with ThreadPoolExecutor(4) as threads:
        waiting = threads.submit(fits, session, most * 3 // 4)
        assert inside.wait(60)
        beside_it = [fits(session, count) for count in (most // 2, most // 8)]
        leave.set()
        assert waiting.result()
        assert beside_it == [False, True]

        list(threads.map(lambda count: fits(session, count), [most // 8, most // 2, most] * 20))

    # Each concurrent run keeps the 8-byte size that it was last bound to.
    assert most - 3 * 8 <= most_that_fits(session) <= most


def test_the_c_abi_takes_the_limit(tmp_path):
    onnx.save(model_of(ZEROS, SOFTMAX), tmp_path / "m.onnx")

    with c_client.Session(tmp_path / "m.onnx", {KEY: str(LIMIT)}) as session:
        with pytest.raises(c_client.StatusError, match=f"1 : {OVER}"):
            session.run("y", asking(LIMIT + MB))
        session.run("y", asking(MB))


def test_an_absurd_size_fails_as_in_onnx_runtime(tmp_path):
    onnx.save(model_of(ZEROS, SOFTMAX), tmp_path / "m.onnx")
    absurd = asking(2**49)  # more than any address space
    refused = r"Failed to allocate memory\. The system refused \d{15,16} bytes"

    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4
    with pytest.raises(Exception, match=r"1 : FAIL : .* Failed to allocate memory"):
        onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, absurd, quiet)

    session = redshank.InferenceSession(tmp_path / "m.onnx")
    with pytest.raises(Fail, match=refused):
        session.run(None, absurd)
    assert_same(session.run(None, asking(8)), [np.float32([0.5, 0.5])])

    with c_client.Session(tmp_path / "m.onnx") as client:
        with pytest.raises(c_client.StatusError, match=f"1 : {refused}"):
            client.run("y", absurd)
        client.run("y", asking(8))


SHORT_OF_ADDRESSES = """
import resource, sys
from pathlib import Path
import numpy as np, redshank

options = redshank.SessionOptions()
options.intra_op_num_threads = 2
session = redshank.InferenceSession(sys.argv[1], options)

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**23, resource.getrlimit(resource.RLIMIT_AS)[1]))
for attempt in (
    lambda: session.run(None, {"size": np.int64([2**24])}),
    lambda: redshank.InferenceSession(sys.argv[2], options),
    lambda: session.run(None, {"size": np.int64([2**17])})[0].sum(),
):
    try:
        print(attempt())
    except redshank.capi.onnxruntime_pybind11_state.Fail as error:
        print(error)
"""


def test_a_process_that_is_short_of_addresses_carries_on(tmp_path):
    paths = tmp_path / "run.onnx", tmp_path / "load.onnx"
    onnx.save(model_of(ZEROS, SOFTMAX), paths[0])
    onnx.save(model_of(ZEROS, SOFTMAX, size=ints(2**22)), paths[1])

    command = [sys.executable, "-c", SHORT_OF_ADDRESSES, *paths]
    run, load, afterwards = subprocess.check_output(command, text=True).splitlines()

    assert "Failed to allocate memory. The system refused" in run
    assert "Failed to allocate memory. The system refused" in load
    assert afterwards == "1.0"
