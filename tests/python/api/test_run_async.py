import queue
import sys
import threading

import pytest
from models import assert_same, floats, load, make_model, node

X = floats(2, 3)
PATIENCE_SECONDS = 60


@pytest.fixture
def session():
    return load(make_model([node("Neg", "x", "y")], {"x": X}))


def test_each_callback_gets_its_own_outputs_on_another_thread(session):
    calls = queue.SimpleQueue()
    for index in range(20):
        session.run_async(
            ["y"], {"x": X + index}, lambda *call: calls.put((*call, threading.get_ident())), index
        )

    for _ in range(20):
        outputs, index, error, thread = calls.get(timeout=PATIENCE_SECONDS)
        assert_same(outputs, [-(X + index)])
        assert not error
        assert thread != threading.get_ident()


def test_a_failure_reaches_the_callback(session):
    calls = queue.SimpleQueue()
    session.run_async(None, {"x": X.astype(int)}, lambda *call: calls.put(call), "mine")
    outputs, user_data, error = calls.get(timeout=PATIENCE_SECONDS)

    assert (outputs, user_data) == ([], "mine")
    assert "must be float32" in error


def test_a_missing_input_is_raised_at_once(session):
    with pytest.raises(ValueError, match="Required inputs"):
        session.run_async(None, {}, print, None)


def test_an_exception_in_the_callback_is_reported(session, monkeypatch):
    reported = queue.SimpleQueue()
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: reported.put(kind))
    session.run_async(None, {"x": X}, lambda *_: 1 / 0, None)

    assert reported.get(timeout=PATIENCE_SECONDS) is ZeroDivisionError
