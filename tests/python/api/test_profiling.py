import json
import time
from pathlib import Path

import onnxruntime
import pytest
from models import floats, load, make_model, node

import redshank
from redshank.capi.onnxruntime_pybind11_state import Fail

FEED = {"x": floats(2, 3)}
MODEL = make_model([node("Neg", "x", "y", name='a "node"')], FEED)


def profiled(prefix, engine=redshank):
    options = engine.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(prefix)
    return engine.InferenceSession(MODEL.SerializeToString(), options)


def test_every_kind_of_run_is_recorded(tmp_path):
    before = time.time_ns()
    session = profiled(tmp_path / "mine")
    binding = session.io_binding()
    binding.bind_cpu_input("x", FEED["x"])
    binding.bind_output("y")
    session.run(None, FEED)
    session.run_with_iobinding(binding)

    events = json.loads(Path(session.end_profiling()).read_text())

    assert [event["name"] for event in events] == [
        "session_initialization",
        *['a "node"_kernel_time', "model_run"] * 2,
    ]
    assert before <= session.get_profiling_start_time_ns() <= time.time_ns()
    assert session.end_profiling() == ""


@pytest.mark.parametrize("engine", [redshank, onnxruntime])
def test_a_profile_that_is_not_ended_is_written_with_the_end_of_its_session(tmp_path, engine):
    profiled(tmp_path / "mine", engine).run(None, FEED)

    assert len(list(tmp_path.glob("mine_*.json"))) == 1


def test_a_profile_that_cannot_be_written_is_kept(tmp_path):
    session = profiled(tmp_path / "later" / "mine")
    with pytest.raises(Fail, match="Cannot write the profile"):
        session.end_profiling()
    (tmp_path / "later").mkdir()

    assert Path(session.end_profiling()).is_file()


def test_there_is_no_profile_unless_asked_for():
    assert (load(MODEL).end_profiling(), load(MODEL).get_profiling_start_time_ns()) == ("", 0)
