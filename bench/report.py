"""Presents a suite's results, as tables and as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from bench.results import BETTER_PEER, Result, geometric_means
from bench.suites import CALL_OVERHEAD_WORKLOAD
from redshank._bench.machine import Machine
from redshank._cli.terminal import format_milliseconds, print_table

_SHORT_NAMES = {"onnxruntime": "ORT", "openvino": "OpenVINO", BETTER_PEER: "better"}

Column = Callable[[Result], str]


def print_suite(suite: str, results: Sequence[Result], machine: Machine) -> None:
    latency: dict[str, Column] = {
        "ms": lambda result: format_milliseconds(result.redshank.latency),
        "of peak": lambda result: f"{result.gflops / machine.peak_gflops:.0%}",
        "error": lambda result: "" if (error := result.redshank.error) is None else f"{error:.0e}",
    }
    startup: dict[str, Column] = {"ms": lambda result: format_milliseconds(result.redshank.startup)}
    warm: dict[str, Column] = {"ms": lambda result: format_milliseconds(result.warm_startup or 0)}
    memory: dict[str, Column] = {"MB": lambda result: f"{result.redshank.peak_bytes / 1e6:.0f}"}

    _print_figure(f"{suite}: latency", "latency", latency, results)
    _print_figure(f"{suite}: load and first run", "startup", startup, results)
    if results[0].warm_startup is not None:
        title = f"{suite}: the same with a warm cache; ratios leave out one steady run"
        _print_figure(title, "warm_startup", warm, results)
    _print_figure(f"{suite}: peak memory", "memory", memory, results)


def print_conditions(results: Sequence[Result], machine: Machine, runs: int) -> None:
    versions = {
        f"{engine} {figures.version}": None
        for result in results
        for engine, figures in result.engines.items()
    }
    print(f"\n{machine}\n{', '.join(versions)}")
    print("Ratios are the peer's figure over Redshank's: above 1, Redshank is better.")
    print(f"Runs: {runs}. A verdict is the median of five, and within 3% is a tie.")


def suite_to_json(results: Sequence[Result], machine: Machine) -> dict[str, object]:
    workloads = {
        result.workload: {
            "engines": {engine: asdict(figures) for engine, figures in result.engines.items()},
            "warm_startup": result.warm_startup,
            "flops": result.flops,
            "share_of_peak": result.gflops / machine.peak_gflops,
            "ratios": result.ratios(),
        }
        for result in results
    }
    return {"workloads": workloads, "geometric_means": geometric_means(results)}


def _print_figure(
    title: str, figure: str, columns: dict[str, Column], results: Sequence[Result]
) -> None:
    """Redshank's own `columns` and then its ratios, with the mean below the rows that it covers."""
    peers = list(results[0].ratios().get(figure, {}))

    def ratio_cells(ratios: dict[str, float]) -> list[str]:
        return [f"{ratios[peer]:.2f}x" if peer in ratios else "" for peer in peers]

    def row(result: Result) -> list[str]:
        own = [column(result) for column in columns.values()]
        return [result.workload, *own, *ratio_cells(result.ratios().get(figure, {}))]

    rows = [row(result) for result in results if result.workload != CALL_OVERHEAD_WORKLOAD]
    if means := geometric_means(results).get(figure):
        rows.append(["geometric mean", *[""] * len(columns), *ratio_cells(means)])
    rows += [row(result) for result in results if result.workload == CALL_OVERHEAD_WORKLOAD]

    print(f"\n{title}")
    print_table(["Workload"], [*columns, *(f"vs {_SHORT_NAMES[peer]}" for peer in peers)], rows)
