"""The pool rests when there is no work, and works only where it may."""

import os
import re
import threading
import time
from pathlib import Path

import pytest

from redshank import _core
from tests.python.models import load
from tests.python.server import serving

MODEL, FEED = serving.perceptron(256), serving.rows(64, 256)

needs_two_cores = pytest.mark.skipif(_core.default_thread_count() < 2, reason="It has one core.")


def workers():
    threads = {int(task.name) for task in Path("/proc/self/task").iterdir()}
    return sorted(threads - {thread.native_id for thread in threading.enumerate()})


def status(thread, field):
    return re.search(rf"^{field}:\s*(\S+)", Path(f"/proc/{thread}/status").read_text(), re.M)[1]


def workers_seconds():
    return time.process_time() - time.thread_time()


def test_workers_sleep_within_ten_milliseconds_and_never_wake():
    def serve():
        session = load(MODEL, threads=2)
        for _ in range(20):
            session.run(None, FEED)
        at_last_run = workers_seconds()
        assert workers()

        def switches():
            kinds = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
            return [status(worker, kind) for worker in workers() for kind in kinds]

        time.sleep(0.05)
        serving.wait_until(lambda: all(status(worker, "State") == "S" for worker in workers()))
        asleep = switches()
        time.sleep(0.2)
        assert switches() == asleep
        assert workers_seconds() - at_last_run < 0.01 * len(workers())

    serving.in_child(serve)


def test_a_session_of_one_thread_starts_none():
    def serve():
        load(MODEL, threads=1).run(None, FEED)
        assert not workers()

    serving.in_child(serve)


def test_a_session_takes_no_more_threads_than_the_cores_can_bear():
    def serve():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        load(MODEL, threads=64).run(None, FEED)
        assert 0 < len(workers()) < 8

    serving.in_child(serve)


@needs_two_cores
def test_later_sessions_are_sized_by_a_changed_mask():
    def serve():
        everywhere, cores = os.sched_getaffinity(0), _core.default_thread_count()
        os.sched_setaffinity(0, [min(everywhere)])
        load(MODEL, threads=0).run(None, FEED)
        assert not workers()

        os.sched_setaffinity(0, everywhere)
        load(MODEL, threads=0).run(None, FEED)
        assert 0 < len(workers()) < cores

    load(MODEL, threads=0).run(None, FEED)  # The child inherits whatever this has counted.
    serving.in_child(serve)


@needs_two_cores
def test_a_worker_follows_a_changed_mask():
    def serve():
        session, everywhere = load(MODEL, threads=2), os.sched_getaffinity(0)

        def has_a_worker_on(mask):
            session.run(None, FEED)
            time.sleep(0.002)  # It looks at the mask as it wakes.
            return any(os.sched_getaffinity(worker) == mask for worker in workers())

        for mask in (everywhere, {min(everywhere)}, everywhere):
            os.sched_setaffinity(0, mask)
            serving.wait_until(lambda mask=mask: has_a_worker_on(mask))

    serving.in_child(serve)
