"""`redshank profile`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from redshank._bench.machine import measure_machine
from redshank._cli import options
from redshank._cli.feed import feed_for
from redshank._cli.model import Model, describe_device
from redshank._cli.profile_report import Cost, Report, Step, build_report, trace_events
from redshank._cli.terminal import (
    format_milliseconds,
    format_shape,
    print_json,
    print_table,
    progress,
)
from redshank._files import write_json

_COST_HEADINGS = ["ms", "Share", "GFLOP/s", "of peak", "GB/s", "of peak"]

Runs = Annotated[
    int, typer.Option("--runs", min=1, metavar="N", help="Run N times, and show the median run.")
]

Trace = Annotated[
    Path | None,
    typer.Option(
        "--trace",
        metavar="FILE",
        callback=options.writable,
        help="Write a trace for Perfetto or chrome://tracing.",
    ),
]


def profile(
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
    inputs: options.Inputs = None,
    random: options.Random = False,
    dims: options.Dims = None,
    threads: options.Threads = None,
    provider: options.Provider = "cpu",
    runs: Runs = 11,
    trace: Trace = None,
    as_json: options.Json = False,
) -> None:
    """Time each step after fusion, against this machine's measured peaks."""
    session = Model.locate(file, companion, fetch).load(threads, provider)
    feed = feed_for(session, inputs, dims, random=random)
    with progress() as show:
        show(f"Running {runs} times")
        measured = session._profile(feed, runs)
        show("Measuring the machine's peaks")
        report = build_report(measured, measure_machine(threads), describe_device(session))

    if trace is not None:
        write_json(trace, trace_events(report))
    if as_json:
        print_json(asdict(report))
        return

    _print_steps(report)
    print()
    _print_operators(report)
    print(f"\nBind {format_milliseconds(report.bind_seconds)} ms", end="; ")
    print(f"arena {report.arena_bytes / 1e6:.1f} MB\n{report.machine}")
    if report.device:
        print(f"Device: {report.device}. Peaks are the CPU's, so none is shown.")


def _print_steps(report: Report) -> None:
    counters = sorted({counter for step in report.steps for counter in step.counters})

    def row(step: Step) -> list[str]:
        inputs = " ".join(map(format_shape, step.input_shapes))
        outputs = " ".join(map(format_shape, step.output_shapes))
        return [
            step.name,
            step.op_type,
            *[step.device] * bool(report.device),
            step.algorithm,
            f"{inputs} -> {outputs}",
            *_cost_cells(step.cost, report),
            *(f"{step.counters[name]:,}" if name in step.counters else "" for name in counters),
        ]

    print_table(
        ["Step", "Operator", *["Device"] * bool(report.device), "Algorithm", "Shapes"],
        [*_COST_HEADINGS, *counters],
        map(row, report.steps),
    )


def _print_operators(report: Report) -> None:
    rows = [
        [operator.op_type, str(operator.steps), *_cost_cells(operator.cost, report)]
        for operator in report.operators
    ]
    rows.append(["Total", str(len(report.steps)), *_cost_cells(report.total, report)])
    print_table(["Operator"], ["Steps", *_COST_HEADINGS], rows)


def _cost_cells(cost: Cost, report: Report) -> list[str]:
    def of_peak(rate: float, peak: float) -> str:
        return "" if report.device else f"{rate / peak:.0%}"

    return [
        format_milliseconds(cost.seconds),
        f"{cost.share:.1%}",
        f"{cost.gflops:.1f}",
        of_peak(cost.gflops, report.machine.peak_gflops),
        f"{cost.gb_per_s:.1f}",
        of_peak(cost.gb_per_s, report.machine.peak_gb_per_s),
    ]
