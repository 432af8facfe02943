"""A profile as plain data, from which the tables, the JSON and the trace are all made."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from redshank._bench.machine import Machine


@dataclass(frozen=True)
class Cost:
    seconds: float
    flops: int
    bytes: int
    share: float  # Of the time of all steps.
    gflops: float
    gb_per_s: float


@dataclass(frozen=True)
class Step:
    name: str
    op_type: str
    algorithm: str
    device: str
    input_shapes: list[list[int]]
    output_shapes: list[list[int]]
    start_seconds: float
    cost: Cost
    counters: dict[str, int]


@dataclass(frozen=True)
class Operator:
    op_type: str
    steps: int
    cost: Cost


@dataclass(frozen=True)
class Report:
    machine: Machine
    device: str | None
    bind_seconds: float
    arena_bytes: int
    total: Cost
    operators: list[Operator]  # The slowest first.
    steps: list[Step]  # In the order in which they ran.


def build_report(profile: Any, machine: Machine, device: str | None = None) -> Report:
    """Takes the result of `InferenceSession._profile`."""
    measured = list(profile.steps)
    total_seconds = sum(step.seconds for step in measured)

    steps = [
        Step(
            name=step.name,
            op_type=step.op_type,
            algorithm=step.algorithm,
            device=step.device,
            input_shapes=step.input_shapes,
            output_shapes=step.output_shapes,
            start_seconds=step.start_seconds,
            cost=_cost([step], total_seconds),
            counters=step.counters,
        )
        for step in measured
    ]

    groups = defaultdict(list)
    for step in measured:
        groups[step.op_type].append(step)
    operators = [
        Operator(op_type, len(group), _cost(group, total_seconds))
        for op_type, group in groups.items()
    ]
    operators.sort(key=lambda operator: operator.cost.seconds, reverse=True)

    total = _cost(measured, total_seconds)
    return Report(
        machine, device, profile.bind_seconds, profile.arena_bytes, total, operators, steps
    )


def trace_events(report: Report) -> dict[str, object]:
    """The Trace Event Format of Chrome and Perfetto, whose times are in microseconds."""
    events = [
        {
            "name": step.name or step.op_type,
            "cat": step.op_type,
            "ph": "X",
            "ts": step.start_seconds * 1e6,
            "dur": step.cost.seconds * 1e6,
            "pid": 1,
            "tid": 1,
            "args": asdict(step),
        }
        for step in report.steps
    ]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _cost(steps: list[Any], total_seconds: float) -> Cost:
    seconds = sum(step.seconds for step in steps)
    flops = sum(step.flops for step in steps)
    traffic = sum(step.bytes for step in steps)
    if seconds == 0:  # A view can take less than one tick of the clock.
        return Cost(seconds, flops, traffic, share=0, gflops=0, gb_per_s=0)

    return Cost(
        seconds,
        flops,
        traffic,
        share=seconds / total_seconds,
        gflops=flops / seconds / 1e9,
        gb_per_s=traffic / seconds / 1e9,
    )
