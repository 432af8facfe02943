"""The command behind `make bench`."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from bench import cache, fidelity, float16, gpu, report, suites, vision
from bench.results import Result
from redshank._bench.machine import Machine, measure_machine
from redshank._bench.method import Trial, measure, measure_warm_startup
from redshank._bench.process import EngineError
from redshank._cli import options
from redshank._cli.bench import Peer, Runs
from redshank._cli.model import Model
from redshank._cli.terminal import describe_error
from redshank._files import write_json

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SUITE|WORKLOAD]...",
        help=f"Suites are {', '.join(suites.NAMES)}. [default: {' '.join(suites.DEFAULT_SUITES)}]",
    ),
]

Peers = Annotated[
    list[Peer] | None,
    typer.Option("--against", help="A peer to time. May be repeated. [default: both]"),
]

WarmCache = Annotated[
    bool, typer.Option("--warm-cache", help="Also time start-up from a warm packed-weight cache.")
]

Output = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="FILE", callback=options.writable, help="Where the JSON goes."
    ),
]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def bench(
    names: Names = None,
    *,
    threads: options.Threads = None,
    against: Peers = None,
    runs: Runs = 1,
    warm_cache: WarmCache = False,
    output: Output = cache.ROOT / "bench-results.json",
) -> None:
    """Time Redshank beside its peers. Nothing else should run meanwhile."""
    selection = suites.select(names or [])
    peers = [peer.value for peer in Peer if peer in (against or Peer)]
    cache.export_missing([workload for suite in selection.values() for workload in suite])
    machine = measure_machine(threads)

    results: dict[str, list[Result]] = {}
    failures: dict[str, str] = {}
    for suite, workloads in selection.items():
        for workload in workloads:
            print(f"Timing {workload}", file=sys.stderr)
            try:
                result = _measure_workload(workload, machine, peers, runs, warm_cache=warm_cache)
            except EngineError as error:
                failures[workload] = describe_error(error)
                continue

            results.setdefault(suite, []).append(result)
            if not result.is_accurate:
                failures[workload] = f"outputs are off by over {result.error_limit:.2g}."

    own_methods = {
        suites.FLOAT16: float16.run_suite,
        suites.VISION: vision.run_suite,
        suites.GPU: gpu.run_suite,
    }
    documents = {
        suite: run_suite(machine.threads, runs)
        for suite, run_suite in own_methods.items()
        if suite in (names or suites.DEFAULT_SUITES)
    }

    _publish(results, documents, failures, machine, runs, output)
    if failures:
        raise typer.Exit(1)


def _measure_workload(
    workload: str, machine: Machine, peers: list[str], runs: int, *, warm_cache: bool
) -> Result:
    is_ensemble = workload in suites.SUITES["trees"]
    is_quantized = workload in suites.SUITES["quantized"]
    if is_ensemble or is_quantized or workload == suites.CALL_OVERHEAD_WORKLOAD:
        # OpenVINO has no trees, and quantises its own way. Its Python layer has another API, so
        # calls are not comparable.
        peers = [peer for peer in peers if peer != Peer.OPENVINO]

    model = cache.model_path(workload)
    feed, *others = cache.read_feeds(workload)
    trial = Trial(model, feed, machine.threads, others)

    engines = measure(trial, peers, runs)
    if workload in suites.ORIGINALS and peers:
        errors = fidelity.errors_from(cache.model_path(suites.ORIGINALS[workload]), trial, engines)
        engines = {name: replace(figures, error=errors[name]) for name, figures in engines.items()}

    warm_startup = measure_warm_startup(trial, runs) if warm_cache else None
    steps = Model(model).load(machine.threads)._profile(trial.feed, 1).steps
    return Result(workload, engines, sum(step.flops for step in steps), warm_startup)


def _publish(
    results: dict[str, list[Result]],
    documents: dict[str, dict[str, object]],
    failures: dict[str, str],
    machine: Machine,
    runs: int,
    output: Path,
) -> None:
    for suite, measured in results.items():
        report.print_suite(suite, measured, machine)
        documents[suite] = report.suite_to_json(measured, machine)
    report.print_conditions([item for suite in results.values() for item in suite], machine, runs)

    write_json(
        output,
        {"machine": asdict(machine), "runs": runs, "suites": documents, "failures": failures},
    )
    print(f"Wrote {output}")
    for workload, cause in failures.items():
        print(f"FAILED {workload}: {cause}", file=sys.stderr)


if __name__ == "__main__":
    try:
        app(prog_name="python -m bench")
    except ValueError as error:
        sys.exit(f"bench: {describe_error(error)}")
