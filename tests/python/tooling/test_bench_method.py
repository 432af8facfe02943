import math
import os
import select
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from redshank._bench.accuracy import relative_error
from redshank._bench.method import Figures, Trial, measure_warm_startup, median_figures, vary
from redshank._bench.process import EngineError, EngineProcess

FEED = {"x": np.ones((1, 64), np.float32)}


def start(process, model):
    process.call("start", "redshank", str(model), 1, [FEED], {})


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.fixture
def fake_peer(tmp_path, monkeypatch):
    """Puts a module in the place of onnxruntime, for workers only."""

    def install(source):
        (tmp_path / "onnxruntime.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return install


def test_a_worker_is_frozen_between_calls_and_gone_after_an_interrupt(projection):
    def interrupt(process):
        with process:
            start(process, projection)
            assert state_of(process.pid) == "T"
            assert len(process.call("burst", 0.0)) == 1
            raise KeyboardInterrupt

    process = EngineProcess("redshank")
    with pytest.raises(KeyboardInterrupt):
        interrupt(process)

    assert not Path(f"/proc/{process.pid}").exists()


def test_a_frozen_worker_dies_with_its_parent(projection):
    script = f"""
import numpy, sys
from redshank._bench.process import EngineProcess
process = EngineProcess("redshank")
process.call("start", "redshank", {str(projection)!r}, 1, [{{"x": numpy.ones((1, 64), "f")}}], {{}})
print(process.pid, flush=True)
sys.stdin.read()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as parent:
        worker = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()

    ended, _, _ = select.select([worker], [], [], 10)
    os.close(worker)
    assert ended


def test_a_crash_names_the_engine_and_the_signal(projection):
    with EngineProcess("redshank") as process:
        start(process, projection)
        os.kill(process.pid, signal.SIGKILL)

        with pytest.raises(EngineError, match="redshank died: SIGKILL"):
            process.call("outputs")


@pytest.mark.parametrize(
    ("version", "build"), [("1.26.0+redshank", "release"), ("1.26.0", "Redshank 0.1.0")]
)
def test_redshank_is_refused_as_its_own_peer(projection, fake_peer, version, build):
    fake_peer(f"__version__ = {version!r}\ndef get_build_info(): return {build!r}")

    with EngineProcess("onnxruntime") as peer, pytest.raises(EngineError, match="standing in"):
        peer.call("start", "onnxruntime", str(projection), 1, [FEED], {})


def test_warm_startup_leaves_no_cache_behind(projection, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    assert measure_warm_startup(Trial(projection, FEED, threads=1)) > 0
    assert list(tmp_path.iterdir()) == [projection]


def test_data_varies_but_shapes_and_scalars_do_not():
    feed = {"data": np.arange(20).reshape(10, 2), "shape": np.array([4, 5]), "rate": np.array(3)}

    varied = vary(feed, 1)

    assert varied["data"][:2].tolist() == [[18, 19], [0, 1]]
    assert varied["shape"].tolist() == [4, 5]
    assert varied["rate"] == 3


def test_runs_combine_as_the_median_time_and_the_worst_error():
    first = Figures("1.0", 1, 1, 1, 1, 1, 1, error=0.5)
    runs = [first, replace(first, latency=9, error=0.0), replace(first, latency=2, error=0.0)]

    assert median_figures(runs) == replace(first, latency=2)


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([1.5, -4], [1, -4], 0.125),
        ([0, 0], [0, 0], 0),
        ([1], [0], math.inf),
        ([], [], 0),
        ([1, 1], [1], math.inf),
        ([np.nan, 1], [1, 1], math.inf),
        ([np.nan, -np.inf, 3], [np.nan, -np.inf, 2], 0.5),
        (np.uint8([1]), np.uint8([2]), 0.5),
        (["a"], ["a"], 0),
        (["a"], ["b"], math.inf),
    ],
)
def test_relative_error(actual, expected, error):
    assert relative_error(np.array(actual), np.array(expected)) == error


def test_each_output_is_compared_on_its_own_scale():
    actual = [np.array([1000.0]), [{"cat": 3.0, "dog": 4.0}]]
    expected = [np.array([1000.0]), [{"dog": 4.0, "cat": 2.0}]]

    assert relative_error(actual, expected) == 0.25
