import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from redshank._bench.machine import Machine
from redshank._cli.profile_report import build_report, trace_events


def step(op_type, start_seconds, seconds):
    return SimpleNamespace(
        name="",
        op_type=op_type,
        algorithm="",
        device="cpu",
        input_shapes=[],
        output_shapes=[],
        start_seconds=start_seconds,
        seconds=seconds,
        flops=4 * 10**9,
        bytes=10**9,
        counters={},
    )


@pytest.fixture
def report():
    steps = [step("Add", 0, 1), step("Conv", 1, 1), step("Reshape", 2, 0), step("Conv", 2, 3)]
    profile = SimpleNamespace(bind_seconds=0, arena_bytes=0, steps=steps)
    return build_report(profile, Machine("CPU", "avx2", 2, 100, 10))


def test_operators_are_summed_and_the_slowest_comes_first(report):
    convolution = report.operators[0]

    assert [operator.op_type for operator in report.operators] == ["Conv", "Add", "Reshape"]
    assert convolution.steps == 2
    assert convolution.cost.share == pytest.approx(0.8)
    assert (convolution.cost.gflops, convolution.cost.gb_per_s) == pytest.approx((2, 0.5))


def test_a_step_too_short_to_time_has_no_rate(report):
    assert report.steps[2].cost.gflops == 0


def test_trace_is_in_microseconds(report):
    last = trace_events(report)["traceEvents"][-1]

    assert (last["name"], last["ph"], last["ts"], last["dur"]) == ("Conv", "X", 2e6, 3e6)


def test_tables_show_shapes_and_totals(cli, projection):
    out = cli("profile", projection, "--random", "--dim", "batch=5").out

    assert "-> (5,64)" in out
    assert "100.0%" in out
    assert "Bind" in out


def test_json_and_trace_describe_the_same_steps(cli, projection):
    outcome = cli("profile", projection, "--random", "--json", "--trace", "trace.json")

    steps = json.loads(outcome.out)["steps"]
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert steps[-1]["output_shapes"] == [[1, 64]]
    assert [event["args"] for event in events] == steps
