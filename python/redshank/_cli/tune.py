"""`redshank tune`."""

from dataclasses import asdict, dataclass
from typing import Annotated

import typer

from redshank._cli import options
from redshank._cli.feed import feed_for
from redshank._cli.model import Model, describe_device
from redshank._cli.terminal import format_milliseconds, print_json, print_table, printable, progress

Provider = Annotated[
    str,
    typer.Option(
        "--provider",
        metavar="NAME[:KEY=VALUE,...]",
        help="opencl or gles, with the options that the model will run with.",
    ),
]


@dataclass(frozen=True)
class Problem:
    name: str
    candidates: int
    rejected: int  # They failed to run, or gave a wrong result.
    untuned_seconds: float
    seconds: float


def tune(
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
    inputs: options.Inputs = None,
    dims: options.Dims = None,
    provider: Provider = "opencl",
    as_json: options.Json = False,
) -> None:
    """Find the quickest tile and group sizes for a GPU, and store them for later runs.

    Inputs that no file gives are generated.
    """
    session = Model.locate(file, companion, fetch).load(None, provider)
    feed = feed_for(session, inputs, dims, random=True)
    problems: list[Problem] = []

    with progress() as show:

        def note(name: str, candidates: int, rejected: int, untuned: float, tuned: float) -> None:
            problems.append(Problem(name, candidates, rejected, untuned, tuned))
            show(f"Tuned {len(problems)}: {name}")

        show("Tuning")
        stored = str(session._sess.tune(feed, note))

    device = describe_device(session)
    if as_json:
        document = {"device": device, "file": stored, "problems": list(map(asdict, problems))}
        print_json(document)
        return

    print_table(["Problem"], ["Tried", "Rejected", "Untuned ms", "ms"], map(_row, problems))
    print(f"\n{device}\nStored in {printable(stored)}")


def _row(problem: Problem) -> list[str]:
    times = map(format_milliseconds, (problem.untuned_seconds, problem.seconds))
    return [problem.name, str(problem.candidates), str(problem.rejected), *times]
