"""The command behind `make bench-scaling`: how a load grows with the number of nodes."""

import multiprocessing
import tempfile
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

import redshank
from bench.large_graphs import GRAPHS, WIDTH, build
from redshank._bench.worker import peak_resident_bytes

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[GRAPH]...", help=f"Of {', '.join(GRAPHS)}.")
]
Nodes = Annotated[int, typer.Option(min=100, help="The size of the larger graphs.")]
Runs = Annotated[int, typer.Option(min=1, help="Each figure is the least of this many processes'.")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Cost(NamedTuple):
    load_ms: float
    first_run_ms: float  # which binds
    megabytes: float  # added to the process's peak by both


@app.command()
def scaling(names: Names = None, *, nodes: Nodes = 100_000, runs: Runs = 3) -> None:
    """Load and run graphs of one size and of a tenth of it. Linear growth is 10x."""
    if unknown := set(names or []) - GRAPHS.keys():
        raise typer.BadParameter(f"No graph is called '{min(unknown)}'.")

    multiprocessing.set_forkserver_preload(["bench.large_graphs", "redshank", "typer"])
    print(f"Each cell has {nodes // 10:,} nodes, then {nodes:,}, and the growth.\n")
    print("| Graph | Load, ms | First run, ms | Peak memory, MB |\n|---|---|---|---|")
    for name in names or GRAPHS:
        small, large = (_least_cost(name, count, runs) for count in (nodes // 10, nodes))
        cells = [f"{a:.0f}, {b:.0f} ({b / a:.0f}x)" for a, b in zip(small, large, strict=True)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _least_cost(name: str, nodes: int, runs: int) -> Cost:
    """Each measurement has a new process, whose heap and peak owe nothing to the last."""
    processes = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder, processes.Pool(1, maxtasksperchild=1) as pool:
        path = Path(folder, "model.onnx")
        path.write_bytes(build(name, nodes).SerializeToString())
        return Cost(*np.min([pool.apply(_measure, [path]) for _ in range(runs)], axis=0))


def _measure(path: Path) -> Cost:
    options = redshank.SessionOptions()
    options.intra_op_num_threads = 1
    x = np.ones((2, WIDTH), np.float32)
    resident = peak_resident_bytes()

    start = time.perf_counter()
    session = redshank.InferenceSession(path, options)
    loaded = time.perf_counter()
    session.run(None, {declared.name: x for declared in session.get_inputs()})
    ran = time.perf_counter()
    return Cost(
        (loaded - start) * 1e3, (ran - loaded) * 1e3, (peak_resident_bytes() - resident) / 1e6
    )


if __name__ == "__main__":
    app(prog_name="python -m bench.scaling")
