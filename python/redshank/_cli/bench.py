"""`redshank bench`."""

import json
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from redshank._bench.machine import measure_machine
from redshank._bench.method import REDSHANK, Figures, Trial, measure
from redshank._bench.ratios import ratios
from redshank._cli import options
from redshank._cli.feed import build_feed
from redshank._cli.model import describe_device, load_session, locate_model
from redshank._cli.terminal import format_milliseconds, print_table


class Peer(StrEnum):
    ONNXRUNTIME = "onnxruntime"
    OPENVINO = "openvino"


Against = Annotated[
    Peer | None,
    typer.Option("--against", help="Also time this engine, which must be installed, and compare."),
]

Runs = Annotated[
    int,
    typer.Option(
        "--runs", min=1, metavar="N", help="Measure N times in new processes, and take medians."
    ),
]


def bench(
    model: options.Model,
    *,
    inputs: options.Inputs = None,
    random: options.Random = False,
    dims: options.Dims = None,
    threads: options.Threads = None,
    provider: options.Provider = "cpu",
    against: Against = None,
    runs: Runs = 1,
    as_json: options.Json = False,
) -> None:
    """Measure latency, start-up time and peak memory."""
    path = locate_model(model)
    session = load_session(path, threads, provider)
    feed = build_feed(session.get_inputs(), inputs, dims, random=random)
    device, providers = describe_device(session), list(session.get_provider_options().items())
    del session
    machine = measure_machine(threads)
    peers = [against.value] if against else []
    engines = measure(Trial(path, feed, machine.threads, providers=providers), peers, runs)

    if as_json:
        document = {
            "model": model,
            "machine": asdict(machine),
            "device": device,
            "engines": {engine: figures.to_json() for engine, figures in engines.items()},
            "ratios": {peer: asdict(ratios(engines[REDSHANK], engines[peer])) for peer in peers},
        }
        print(json.dumps(document, indent=2))
        return

    print(machine, end=f"\nRedshank is on {device}\n\n" if device else "\n\n")
    _print_figures(engines)
    for peer in peers:
        _print_comparison(engines[REDSHANK], peer, engines[peer])


def _print_figures(engines: dict[str, Figures]) -> None:
    def row(engine: str, figures: Figures) -> list[str]:
        times = figures.latency, figures.p50, figures.p90, figures.p99, figures.startup
        megabytes = f"{figures.peak_bytes / 1e6:.0f}"
        return [f"{engine} {figures.version}", *map(format_milliseconds, times), megabytes]

    print_table(
        ["Engine"],
        ["Latency ms", "p50", "p90", "p99", "Start-up ms", "Peak MB"],
        (row(engine, figures) for engine, figures in engines.items()),
    )


def _print_comparison(redshank: Figures, peer: str, figures: Figures) -> None:
    ratio = ratios(redshank, figures)
    print(
        f"\nRatios to {peer} (above 1, Redshank is better): latency {ratio.latency:.2f}x, "
        f"start-up {ratio.startup:.2f}x, memory {ratio.memory:.2f}x"
    )
    print(f"Output difference (max |a - b| over max |b|, worst output): {redshank.error:.1e}")
