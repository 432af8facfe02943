"""`redshank bench`."""

from contextlib import nullcontext
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from redshank._bench.machine import measure_machine
from redshank._bench.method import REDSHANK, Figures, Trial, measure
from redshank._bench.ratios import ratios
from redshank._cli import options
from redshank._cli.feed import feed_for
from redshank._cli.model import Model, describe_device
from redshank._cli.terminal import format_milliseconds, print_json, print_table, progress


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
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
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
    model = Model.locate(file, companion, fetch)
    session = model.load(threads, provider)
    feed = feed_for(session, inputs, dims, random=random)
    device, providers = describe_device(session), list(session.get_provider_options().items())
    del session

    peers = [against.value] if against else []
    for_peers = model.for_peers(optimize=True) if peers else nullcontext()
    with progress() as show, for_peers as peer_model:
        show("Measuring the machine's peaks")
        machine = measure_machine(threads)
        settings = {"providers": providers, "entries": model.entries()}
        trial = Trial(model.path, feed, machine.threads, settings=settings, peer_model=peer_model)
        engines = measure(trial, peers, runs, lambda done: show(f"Timing: {done:.0%}"))

    if as_json:
        document = {
            "model": file,
            "machine": asdict(machine),
            "device": device,
            "engines": {engine: asdict(figures) for engine, figures in engines.items()},
            "ratios": {peer: asdict(ratios(engines[REDSHANK], engines[peer])) for peer in peers},
        }
        print_json(document)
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
