"""The timing method.

Engines timed one after the other meet different machines: clocks and neighbours drift by tens of
percent within seconds. So each engine has a process, all are alive at once, and they take turns in
short bursts while the others are frozen.
"""

import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from redshank._bench.accuracy import relative_error
from redshank._bench.process import EngineProcess
from redshank._bench.worker import Feed

REDSHANK = "redshank"

BURSTS = 15
BURST_SECONDS = 0.08
FEED_VARIANTS = 3

# Interference only ever adds time, so the quietest bursts say most about the engine.
LATENCY_QUANTILE = 0.1

# Inputs no longer than this on every axis may be shapes, axes or scales, whose order matters.
_LONGEST_PARAMETER = 8


@dataclass(frozen=True)
class Figures:
    """One engine on one model. Times are in seconds."""

    version: str
    latency: float  # A low quantile of the bursts' medians; the figure to compare.
    p50: float  # Quantiles over every timed run.
    p90: float
    p99: float
    startup: float  # Load plus first run, with the file in the page cache.
    peak_bytes: int  # Peak resident memory, less its value before the engine was imported.
    error: float | None  # Relative to the first peer's outputs, where there is a peer.


@dataclass(frozen=True)
class Trial:
    model: Path
    feed: Feed
    threads: int
    other_feeds: Sequence[Feed] = ()  # To take turns with `feed`, in place of its rotations.
    settings: Mapping[str, object] = field(default_factory=dict)  # For Redshank's loader alone.
    peer_model: Path | None = None  # For peers, if they cannot read the model as it is.

    def feeds(self) -> list[Feed]:
        rotations = [vary(self.feed, shift) for shift in range(1, FEED_VARIANTS)]
        return [self.feed, *(self.other_feeds or rotations)]


def measure(
    trial: Trial,
    peers: Sequence[str],
    runs: int = 1,
    report: Callable[[float], None] = lambda _: None,
) -> dict[str, Figures]:
    """Times Redshank beside `peers`. Each figure is the median of `runs` runs in new processes.

    Between bursts, `report` is told what part of them is done.
    """
    bursts = count(1)
    results = [
        _measure_once(trial, peers, lambda: report(next(bursts) / (runs * BURSTS)))
        for _ in range(runs)
    ]
    return {engine: median_figures([run[engine] for run in results]) for engine in results[0]}


def measure_warm_startup(trial: Trial, runs: int = 1) -> float:
    """Redshank's load plus first run, after another process has filled its packed-weight cache."""
    seconds = []
    with tempfile.TemporaryDirectory(prefix="redshank-cache-") as cache:
        for _ in range(1 + runs):
            with EngineProcess(REDSHANK, weight_cache=cache) as process:
                seconds.append(_start(process, REDSHANK, trial)[1])
    return statistics.median(seconds[1:])


def median_figures(runs: Sequence[Figures]) -> Figures:
    """The median of each figure, but the worst error."""
    return Figures(
        version=runs[0].version,
        latency=statistics.median(run.latency for run in runs),
        p50=statistics.median(run.p50 for run in runs),
        p90=statistics.median(run.p90 for run in runs),
        p99=statistics.median(run.p99 for run in runs),
        startup=statistics.median(run.startup for run in runs),
        peak_bytes=statistics.median_high(run.peak_bytes for run in runs),
        error=max((run.error for run in runs if run.error is not None), default=None),
    )


def vary(feed: Feed, shift: int) -> Feed:
    """Rotates each tensor along its longest axis: new data, with every value still valid."""
    return {
        name: np.roll(array, shift, axis=int(np.argmax(array.shape)))
        if isinstance(array, np.ndarray) and max(array.shape, default=0) > _LONGEST_PARAMETER
        else array
        for name, array in feed.items()
    }


def _measure_once(
    trial: Trial, peers: Sequence[str], tick: Callable[[], None]
) -> dict[str, Figures]:
    _read_into_page_cache(trial.model)

    with ExitStack() as stack:
        processes, starts = {}, {}
        for engine in (REDSHANK, *peers):
            processes[engine] = stack.enter_context(EngineProcess(engine))
            starts[engine] = _start(processes[engine], engine, trial)

        errors = _compare_outputs(processes, peers[0]) if peers else {}
        bursts = _take_turns(processes, tick)
        return {
            engine: _figures(
                *starts[engine], bursts[engine], process.call("peak_bytes"), errors.get(engine)
            )
            for engine, process in processes.items()
        }


def _read_into_page_cache(path: Path) -> None:
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass


def _start(process: EngineProcess, engine: str, trial: Trial) -> tuple[str, float]:
    model = trial.model if engine == REDSHANK else trial.peer_model or trial.model
    settings = trial.settings if engine == REDSHANK else {}
    version, seconds = process.call(
        "start", engine, str(model), trial.threads, trial.feeds(), settings
    )
    return version, seconds


def _compare_outputs(processes: dict[str, EngineProcess], reference: str) -> dict[str, float]:
    outputs = {engine: process.call("outputs") for engine, process in processes.items()}
    expected = outputs.pop(reference)
    return {engine: relative_error(actual, expected) for engine, actual in outputs.items()}


def _take_turns(
    processes: dict[str, EngineProcess], tick: Callable[[], None]
) -> dict[str, list[NDArray[np.float64]]]:
    bursts: dict[str, list[NDArray[np.float64]]] = {engine: [] for engine in processes}
    for _ in range(BURSTS):
        for engine, process in processes.items():
            bursts[engine].append(process.call("burst", BURST_SECONDS))
        tick()
    return bursts


def _figures(
    version: str,
    startup: float,
    bursts: list[NDArray[np.float64]],
    peak_bytes: int,
    error: float | None,
) -> Figures:
    latency = float(np.quantile([np.median(burst) for burst in bursts], LATENCY_QUANTILE))
    p50, p90, p99 = np.quantile(np.concatenate(bursts), [0.5, 0.9, 0.99]).tolist()
    return Figures(version, latency, p50, p90, p99, startup, peak_bytes, error)
