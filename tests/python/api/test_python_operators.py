"""`register_operator`."""

import gc
import pickle
import queue
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import ml_dtypes
import numpy as np
import pytest
from models import Weight, assert_same, body, floats, load, make_model, node
from onnx import helper, numpy_helper

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors

DOMAIN = "com.example"
X, W = floats(2, 3), floats(3)


@pytest.fixture(autouse=True)
def _leave_nothing_registered():
    yield
    with suppress(errors.InvalidArgument):
        redshank.unregister_operator(DOMAIN, "Mine")


def register(function, **options):
    return redshank.register_operator(DOMAIN, "Mine", function, **options)


def mine(inputs="x", outputs="y", **attributes):
    return node("Mine", inputs, outputs, domain=DOMAIN, name="here", **attributes)


def model_of(*nodes, **inputs):
    model = make_model(list(nodes or [mine()]), inputs or {"x": X})
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    return model


def session_of(*nodes, **inputs):
    return load(model_of(*nodes, **inputs))


def doubled(x):
    return x * 2


def test_a_decorated_function_runs_between_other_operators():
    @redshank.register_operator(DOMAIN, "Mine")
    def scale(x, factor=1.0):
        return x * factor

    nodes = node("Transpose", "x", "t"), mine("t", "s", factor=4.0), node("Relu", "s", "y")

    assert_same(session_of(*nodes).run(None, {"x": X}), [(X.T * 4).clip(0)])
    assert scale(2, factor=3) == 6


def test_an_operator_of_redshanks_own_can_be_replaced():
    model = make_model([node("Relu", "x", "y")], {"x": X})
    redshank.register_operator("ai.onnx", "Relu", np.negative)
    replaced = load(model)
    redshank.unregister_operator("", "Relu")

    assert_same(replaced.run(None, {"x": X}), [-X])
    assert_same(load(model).run(None, {"x": X}), [X.clip(0)])


def test_attributes_are_keywords_and_a_missing_input_is_none():
    calls = []
    register(lambda *inputs, **attributes: calls.append((inputs, attributes)) or inputs[0])
    plain = {"i": 3, "f": 0.5, "s": "é", "ints": (1, 2), "floats": (0.25,), "strings": ("a", "")}
    session = session_of(mine("x _ w", t=numpy_helper.from_array(W), **plain), x=X, w=Weight(W))
    session.run(None, {"x": X})

    [((x, missing, w), attributes)] = calls
    assert_same([x, w, attributes.pop("t")], [X, W, W])
    assert (missing, attributes) == (None, plain)


def test_arguments_are_read_only_and_outlive_the_call_and_the_session():
    kept = []
    register(lambda *inputs, t: kept.extend([*inputs, t]) or inputs[0])
    nodes = node("Neg", "x", "n"), mine("x n w", t=numpy_helper.from_array(W))
    session, x = session_of(*nodes, x=X, w=Weight(W)), X.copy()
    session.run(None, {"x": x})
    x[:] = 0
    session.run(None, {"x": x})
    del session

    assert_same(kept[:4], [X, -X, W, W])
    for array in kept:
        assert not array.flags.writeable
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_a_result_may_be_strided_and_its_memory_used_again():
    scratch = np.empty((3, 2), np.float32).T
    register(lambda x: np.multiply(x, 2, out=scratch))
    session = session_of(mine("x", "a"), mine("a", "b"), node("Sub", "b a", "y"))

    assert_same(session.run(None, {"x": X}), [2 * X])


@pytest.mark.parametrize(
    ("types", "result", "expected"),
    [
        (None, np.float32(2), np.array(2, np.float32)),
        (None, [1, 2], np.array([1, 2], np.float32)),
        (np.int32, 7, np.array(7, np.int32)),
        (bool, (X > 0)[:, ::2], (X > 0)[:, ::2]),
        (str, ["é", ""], np.array(["é", ""], object)),
        ("tensor(double)", np.ones(0), np.ones(0)),
        (ml_dtypes.bfloat16, X.astype(ml_dtypes.bfloat16), X.astype(ml_dtypes.bfloat16)),
    ],
)
def test_a_result_has_the_registered_type(types, result, expected):
    register(lambda x: result, output_types=types)

    assert_same(session_of().run(None, {"x": X}), [expected])


@pytest.mark.parametrize(("outputs", "wanted"), [("a b", [0, 1]), ("a", [0]), ("_ b", [1])])
def test_a_node_takes_the_outputs_that_it_names(outputs, wanted):
    results = X.max(1), X.argmax(1)
    register(lambda x: (x.max(1), x.argmax(1)), output_types=[None, np.int64])

    assert_same(session_of(mine("x", outputs)).run(None, {"x": X}), [results[i] for i in wanted])


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("tensor(string)", np.array(["a", "bé"], object)),
        ("seq(tensor(float))", [X, W]),
        ("map(string,tensor(int64))", {"a": 1, "b": 2}),
        ("seq(map(int64,tensor(float)))", [{1: 0.5}, {}]),
        ("optional(seq(tensor(float)))", None),
    ],
)
def test_containers_and_strings_pass_both_ways(spelling, value):
    calls = []
    register(lambda given: calls.append(given) or value, output_types=spelling)
    session = session_of(mine("x", "a"), mine("a", "y"))

    assert session.get_outputs()[0].type == spelling
    np.testing.assert_equal([*session.run(None, {"x": X}), calls[1]], [value, value])


def test_the_strided_items_of_a_sequence_arrive_whole():
    register(lambda items: items[::-1])
    session = session_of(node("SplitToSequence", "x", "s", axis=1), mine("s"))

    assert_same(session.run(None, {"x": X})[0], np.split(X, 3, 1)[::-1])


def test_a_sparse_tensor_passes_both_ways():
    sparse = redshank.SparseTensor.sparse_coo_from_numpy([4], W, [0, 1, 3])
    register(
        lambda x: sparse if isinstance(x, np.ndarray) else x, output_types="sparse_tensor(float)"
    )
    [result] = session_of(mine("x", "a"), mine("a", "y")).run(None, {"x": X})

    assert_same([result.values(), result.as_coo_view().indices()], [W, np.array([0, 1, 3])])


@pytest.mark.parametrize("condition", [True, False])
def test_it_runs_in_the_bodies_of_if_and_loop(condition):
    calls = []
    register(lambda x: calls.append(x) or x * 2)
    branches = {
        "then_branch": body([mine("v", "twice")], "", "twice"),
        "else_branch": body([node("Identity", "v", "same")], "", "same"),
    }
    step = body([node("If", "c", "next", **branches)], "i go v", "go next")
    feed = {"x": X, "c": np.array(condition), "n": np.array(3)}

    outputs = session_of(node("Loop", "n _ x", "y", body=step), **feed).run(None, feed)

    assert_same(outputs, [X * 8 if condition else X])
    assert len(calls) == 3 * condition


def test_it_is_called_at_each_run_even_on_constants():
    count = iter(range(9))
    register(lambda w: w + next(count))
    session = session_of(mine("w"), w=Weight(W))

    assert_same(session.run(None, {}) + session.run(None, {}), [W, W + 1])


def test_a_session_keeps_its_operator_for_a_run_that_overrides_a_weight():
    register(lambda w: w * 2)
    model = model_of(mine("w"), w=Weight(W))
    model.graph.input.append(helper.make_tensor_value_info("w", 1, [3]))
    session = load(model)
    redshank.unregister_operator(DOMAIN, "Mine")

    assert_same(session.run(None, {}) + session.run(None, {"w": -W}), [2 * W, -2 * W])


def test_it_may_run_the_session_that_called_it():
    register(lambda x: session.run(None, {"x": x + 1})[0] if x < 3 else x)
    session = session_of(x=np.array(0))

    assert session.run(None, {"x": np.array(0)}) == [3]


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt])
def test_an_exception_reaches_the_caller_as_itself(kind):
    error = kind("mine")

    def fussy(x):
        if not x.any():
            raise error
        return x

    register(fussy)
    session = session_of()
    with pytest.raises(kind) as raised:
        session.run(None, {"x": 0 * X})

    assert raised.value is error
    assert raised.traceback[-1].name == "fussy"
    assert_same(session.run(None, {"x": X}), [X])


def test_a_background_run_reports_an_exception_that_has_no_text():
    register(lambda x: next(iter([])))
    reports = queue.Queue()
    session_of().run_async(None, {"x": X}, lambda *report: reports.put(report), None)

    assert reports.get(timeout=60) == ([], None, "StopIteration: ")


@pytest.mark.parametrize(
    ("function", "types", "outputs", "message"),
    [
        (
            lambda x: x.astype(float),
            None,
            "y",
            "'here'.* float64 but must be float32.*output_types",
        ),
        (lambda x: None, None, "y", "Output 'y' is of type NoneType but must be float32"),
        (lambda x: [[1], []], None, "y", "Output 'y' is ragged"),
        (lambda x: 0.5, int, "y", "Output 'y' must be int64, but it holds"),
        (lambda x: x, "seq(tensor(float))", "y", "'here'.*Output 'y' .* where it needs a list"),
        (lambda x: [x > 0], "seq(tensor(float))", "y", "'here'.*holds a tensor of bool"),
        (lambda x: (x, x), None, "y", "at the node 'here' is 2, but must be 1"),
        (lambda x: [x, x], None, "y z", "is 1, but must be 2. Several results are .* a tuple"),
        (lambda x: (x, x), [None], "y z", "has 2 outputs, but its output_types lists 1"),
        (lambda: X, None, "y", "takes 0 positional(?s:.*)Raised by .*'Mine' at the node 'here'"),
    ],
)
def test_a_wrong_result_is_explained(function, types, outputs, message):
    register(function, output_types=types)

    with pytest.raises(Exception, match=message):
        session_of(mine("x", outputs)).run(None, {"x": X})


def test_a_wrong_registration_is_refused():
    with pytest.raises(TypeError, match="needs a callable"):
        register(3)
    with pytest.raises(TypeError, match="domain and name are str"):
        redshank.register_operator("Mine", doubled)
    with pytest.raises(errors.InvalidArgument, match="No operator 'Mine' is registered"):
        redshank.unregister_operator(DOMAIN, "Mine")
    for spelling in ["seq(float)", "seq(tensor(float)", "tensor(real)", "map(bool,tensor(bool))"]:
        with pytest.raises(ValueError, match="is not"):
            register(doubled, output_types=spelling)


def test_concurrent_runs_are_in_the_function_at_once():
    meeting = threading.Barrier(4, timeout=60)
    register(lambda x: (meeting.wait(), x * 2)[1])
    session = session_of()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: session.run(None, {"x": X + i})[0], range(16)))

    assert_same(results, [(X + i) * 2 for i in range(16)])


def test_an_operator_can_be_replaced_while_other_threads_load_it():
    register(doubled)
    model = model_of(*(mine(f"x{i}", f"x{i + 1}") for i in range(3)), x0=X)

    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(lambda: load(model).run(None, {"x0": X})) for _ in range(50)]
        while not runs[-1].done():
            register(lambda x: x * 2)

    for run in runs:
        assert_same(run.result(), [8 * X])


def test_an_object_that_owns_its_operator_and_its_session_is_collected():
    class Owner:
        def __init__(self):
            register(self.negate)
            self.session = session_of()
            redshank.unregister_operator(DOMAIN, "Mine")

        def negate(self, x):
            return -x

    owner = Owner()
    gc.collect()
    assert_same(owner.session.run(None, {"x": X}), [-X])

    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_a_pickle_holds_the_operators_that_the_model_uses_and_no_others():
    register(doubled)
    session = session_of()
    register(lambda x: x)
    unrelated = session_of(node("Neg", "x", "y"))

    copies = pickle.loads(pickle.dumps([session, unrelated]))

    assert_same([copy.run(None, {"x": X})[0] for copy in copies], [2 * X, -X])


EXIT_DURING_RUNS = """
import sys, threading, time, numpy, redshank
unflushed, entered = open(sys.argv[2], "w"), threading.Semaphore(0)
unflushed.write("kept")

def work(session):
    while True:
        session.run(None, {"x": numpy.ones((2, 3), "f")})

@redshank.register_operator("com.example", "Mine")
def slow(x):
    entered.release()
    time.sleep(0.001)
    return x

session = redshank.InferenceSession(sys.argv[1])
for _ in range(int(sys.argv[3])):
    threading.Thread(target=work, args=[session], daemon=True).start()
    entered.acquire()
"""


@pytest.mark.parametrize("daemons", [0, 4])
def test_the_interpreter_exits_cleanly(tmp_path, daemons):
    model, log = tmp_path / "model.onnx", tmp_path / "log"
    model.write_bytes(model_of().SerializeToString())

    command = [sys.executable, "-c", EXIT_DURING_RUNS, model, log, str(daemons)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)

    assert (result.returncode, result.stderr) == (0, "")
    # A daemon thread holds its module's variables, as it would in any program.
    assert daemons or log.read_text() == "kept"
