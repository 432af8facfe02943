"""Times the image functions beside OpenCV's, on the same threads.

The two take turns in one process. A pause between turns lets the other's threads stop spinning.
"""

import statistics
import time
from collections.abc import Sequence

import cv2
import numpy as np

from bench import vision_cases
from bench.vision_cases import Case, Run
from redshank import vision
from redshank._bench.method import LATENCY_QUANTILE
from redshank._cli.terminal import format_milliseconds, print_table

BURSTS = 7
BURST_SECONDS = 0.03
PAUSE_SECONDS = 0.003

Figures = dict[str, dict[str, float]]


def run_suite(threads: int, runs: int) -> dict[str, object]:
    """Prints the tables, and gives the same as a document."""
    cv2.setNumThreads(threads)
    vision.set_num_threads(threads)
    image = vision_cases.photograph()

    preprocessing = _measure_all(vision_cases.preprocessing(image), runs)
    functions = _measure_all(vision_cases.functions(image), runs)
    mean = statistics.geometric_mean(figures["ratio"] for figures in functions.values())

    _print("vision: preprocess at 1080p", preprocessing)
    _print(
        f"vision: functions at 1080p, beside OpenCV {cv2.__version__}",
        functions,
        ["geometric mean", "", "", f"{mean:.2f}x"],
    )
    return {
        "opencv": cv2.__version__,
        "preprocess": preprocessing,
        "functions": functions,
        "geometric_mean": mean,
    }


def _measure_all(cases: Sequence[Case], runs: int) -> Figures:
    figures = {}
    for case in cases:
        ours, theirs = np.median([measure(case) for _ in range(runs)], axis=0).tolist()
        figures[case.name] = {"redshank": ours, "peer": theirs, "ratio": theirs / ours}
    return figures


def measure(case: Case) -> list[float]:
    """The seconds that each side takes."""
    bursts = [(_burst(case.ours), _burst(case.theirs)) for _ in range(BURSTS)]
    return list(np.quantile(bursts, LATENCY_QUANTILE, axis=0))


def _burst(run: Run) -> float:
    time.sleep(PAUSE_SECONDS)
    times = [time.perf_counter()]
    while times[-1] < times[0] + BURST_SECONDS:
        run()
        times.append(time.perf_counter())
    return float(np.median(np.diff(times)))


def _print(title: str, figures: Figures, *footers: list[str]) -> None:
    rows = [
        [
            name,
            format_milliseconds(of["redshank"]),
            format_milliseconds(of["peer"]),
            f"{of['ratio']:.2f}x",
        ]
        for name, of in figures.items()
    ]
    print(f"\n{title}")
    print_table(["Case"], ["ms", "Peer, ms", "Ratio"], [*rows, *footers])
