"""Times models beside their float16 forms, both on Redshank. The two take turns in one process."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench import cache, suites
from redshank._bench.method import LATENCY_QUANTILE
from redshank._cli.model import Model
from redshank._cli.terminal import format_milliseconds, print_table

SECONDS = 4
RUNS_IN_A_TURN = 4  # The first finds the caches full of the other form, and is not counted.


def run_suite(threads: int, runs: int) -> dict[str, object]:
    """Prints the table, and gives the same as a document."""
    cache.export_missing([*suites.FLOAT16_ORIGINALS.values(), *suites.FLOAT16_ORIGINALS])
    document: dict[str, object] = {}
    rows = []
    for workload, original in suites.FLOAT16_ORIGINALS.items():
        forms = cache.model_path(original), cache.model_path(workload)
        wide, narrow = np.median([_measure(forms, threads) for _ in range(runs)], axis=0).tolist()
        document[original] = {"float32": wide, "float16": narrow, "ratio": wide / narrow}
        rows.append([original, *map(format_milliseconds, (wide, narrow)), f"{wide / narrow:.2f}x"])

    print("\nfloat16: latency beside the float32 form")
    print_table(["Workload"], ["float32, ms", "float16, ms", "Ratio"], rows)
    return document


def _measure(forms: tuple[Path, Path], threads: int) -> list[float]:
    feed = cache.read_inputs(forms[0])
    sides = [partial(Model(form).load(threads).run, None, feed) for form in forms]

    turns = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        turns.append([_turn(run) for run in sides])
    return list(np.quantile(turns, LATENCY_QUANTILE, axis=0))


def _turn(run: Callable[[], object]) -> float:
    ends = []
    for _ in range(RUNS_IN_A_TURN):
        run()
        ends.append(time.perf_counter())
    return float(statistics.median(np.diff(ends)))
