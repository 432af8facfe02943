"""Measures how much throughput is left when processes outnumber cores.

python -m bench.serving [WORKLOAD]...
"""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Annotated

import typer

from bench import cache, suites
from redshank._bench.process import EngineProcess
from redshank._cli.terminal import print_table

CORES, PROCESSES = 2, 4
ENGINES = ("redshank", "onnxruntime")
DEFAULT_WORKLOADS = ["lstm", "minilm-1x16", "mobilenetv2", "resnet50"]

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[WORKLOAD]...", help=f"[default: {' '.join(DEFAULT_WORKLOADS)}]"),
]
Seconds = Annotated[float, typer.Option(min=0.01, help="The length of each measurement.")]
Rounds = Annotated[int, typer.Option(min=1, help="The figures are the medians of this many.")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def serving(names: Names = None, *, seconds: Seconds = 1.0, rounds: Rounds = 5) -> None:
    """Run one process and then four on two cores, each with two threads, and compare the totals."""
    selection = suites.select(names or DEFAULT_WORKLOADS)
    workloads = [workload for suite in selection.values() for workload in suite]
    cache.export_missing(workloads)

    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < CORES:
        raise typer.BadParameter(f"This needs {CORES} cores.")
    os.sched_setaffinity(0, allowed[:CORES])

    rows = []
    for workload in workloads:
        for engine in ENGINES:
            alone, together = _measure(engine, workload, seconds, rounds)
            figures = [f"{alone:.1f}", f"{together:.1f}", f"{together / alone:.0%}"]
            rows.append([workload, engine, *figures])
    print_table(["Workload", "Engine"], ["Runs/s of one", "Runs/s of four", "Kept"], rows)


def _measure(engine: str, workload: str, seconds: float, rounds: int) -> tuple[float, float]:
    """The runs a second of one process while the others are frozen, and of all together."""
    model, feeds = cache.model_path(workload), cache.read_feeds(workload)

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(PROCESSES))
        processes = [stack.enter_context(EngineProcess(engine)) for _ in range(PROCESSES)]
        list(
            pool.map(
                lambda each: each.call("start", engine, str(model), CORES, feeds, {}), processes
            )
        )

        def throughput(active: list[EngineProcess]) -> float:
            # The time is the last finisher's, so the faster runs that it ends with are no gain.
            bursts = list(pool.map(lambda each: each.call("burst", seconds), active))
            return float(sum(map(len, bursts)) / max(map(sum, bursts)))

        pairs = [(throughput(processes[:1]), throughput(processes)) for _ in range(rounds)]
    alone, together = map(statistics.median, zip(*pairs, strict=True))
    return alone, together


if __name__ == "__main__":
    app(prog_name="python -m bench.serving")
