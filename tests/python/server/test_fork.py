"""A forked child can run and free what it inherits, whatever its parent was doing."""

import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest
from onnx import TensorProto, helper

import redshank
from tests.python.models import assert_same, floats, load, make_model, node
from tests.python.server import serving
from tests.python.steps import spell, weights

_pool_session = None


def fork_during(work, action):
    """Calls action() in children that are forked, one after another, while a thread does `work`."""
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        children = [serving.start_child(action)]
        while not working.done() and len(children) < 4:
            children.append(serving.start_child(action))
        working.result()
    for child in children:
        serving.expect_success(child)


def test_a_child_runs_and_frees_a_session_and_so_does_its_child():
    holder, feed = [load(serving.perceptron(256))], serving.rows(64, 256)
    expected = holder[0].run(None, feed)

    def use():
        alive = weakref.ref(holder[0])
        assert_same(holder.pop().run(None, feed), expected)
        assert alive() is None

    def child():
        holder[0].run(None, feed)
        serving.in_child(use)
        use()

    serving.in_child(child)
    use()


def _run_in_pool(count):
    return _pool_session.run(None, serving.rows(count, 256))


def test_a_pool_of_forked_processes_shares_a_session(monkeypatch):
    monkeypatch.setitem(globals(), "_pool_session", load(serving.perceptron(256)))
    counts = range(1, 100, 9)
    expected = [_run_in_pool(count) for count in counts]

    with serving.FORK.Pool(3, maxtasksperchild=2) as pool:
        results = pool.map_async(_run_in_pool, counts, 1).get(serving.PATIENCE)
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)


def test_the_parent_may_be_running_and_loading():
    model, feed = serving.control_flow(), serving.rows(64, 128)
    session, done = load(model), threading.Event()
    expected = session.run(None, feed)

    def keep_on(action):
        while not done.is_set():
            action()

    def child():
        assert_same(session.run(None, feed), expected)
        assert_same(load(model).run(None, feed), expected)

    def register():
        redshank.register_operator("test", "Unused", abs)
        redshank.unregister_operator("test", "Unused")

    actions = [lambda: session.run(None, feed)] * 2 + [lambda: load(model), register]
    with ThreadPoolExecutor(len(actions)) as pool:
        busy = [pool.submit(keep_on, action) for action in actions]
        try:
            for _ in range(8):
                serving.in_child(lambda: (child(), register()))
        finally:
            done.set()
    assert [future.exception() for future in busy] == [None] * len(actions)


def test_the_parent_may_be_packing_a_late_form():
    model, feed = serving.convolutions(384), {"x": floats(1, 384, 24, 24)}
    expected, session = load(model).run(None, feed), load(model)
    fork_during(
        lambda: session.run(None, feed), lambda: assert_same(session.run(None, feed), expected)
    )


def test_the_parent_may_be_compiling_for_a_replaced_initializer():
    nodes = [node(("Softmax", "Neg")[i % 2], f"t{i}", f"t{i + 1}") for i in range(4000)]
    model = serving.open_model([*spell("Add x b t0"), *nodes], {"b": weights(8)}, [None, 8])
    model.graph.input.append(helper.make_tensor_value_info("b", TensorProto.FLOAT, [8]))
    feed = serving.rows(1) | {"b": floats(8)}
    expected, session = load(model).run(None, feed), load(model)
    fork_during(
        lambda: session.run(None, feed), lambda: assert_same(session.run(None, feed), expected)
    )


def test_the_parent_may_be_matching_a_pattern():
    """Nearly every character takes this pattern's automaton to a state that it has to make."""
    letters = np.random.default_rng(0).choice(["a", "b"], (300, 500))
    feed = {"x": np.array(["".join(row) for row in letters], object)}
    model = make_model([node("RegexFullMatch", "x", "y", pattern="[ab]*a[ab]{20}")], feed)
    session, expected = load(model), [letters[:, -21] == "a"]
    fork_during(
        lambda: session.run(None, feed), lambda: assert_same(session.run(None, feed), expected)
    )


def test_a_child_runs_asynchronously():
    session, feed = load(serving.perceptron()), serving.rows(2)

    def run():
        results = SimpleQueue()
        session.run_async(None, feed, lambda outputs, *_: results.put(outputs), None)
        assert_same(results.get(timeout=serving.PATIENCE), session.run(None, feed))

    run()
    serving.in_child(run)


def test_a_child_writes_a_profile_of_its_own(tmp_path):
    options = redshank.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = redshank.InferenceSession(serving.perceptron().SerializeToString(), options)
    session.run(None, serving.rows(1))

    serving.in_child(lambda: (session.run(None, serving.rows(1)), session.end_profiling()))
    ours = Path(session.end_profiling())
    (theirs,) = set(tmp_path.iterdir()) - {ours}
    names = [[event["name"] for event in json.loads(path.read_text())] for path in (ours, theirs)]
    assert [each.count("model_run") for each in names] == [1, 2]


@pytest.mark.parametrize("library", serving.LIBRARIES[:2], ids=lambda path: path.name)
def test_no_thread_ever_waits_for_a_static_variable(library):
    """A child would wait for ever. Make a function's static variable with base/made_once.h."""
    assert "__cxa_guard_acquire" not in serving.imports_of(library)
