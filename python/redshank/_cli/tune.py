"""`redshank tune`."""

import json
import sys
from dataclasses import asdict, dataclass
from typing import Annotated

import typer

from redshank._cli import options
from redshank._cli.feed import build_feed
from redshank._cli.model import describe_device, load_session, locate_model
from redshank._cli.terminal import format_milliseconds, print_table, printable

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
    model: options.Model,
    *,
    inputs: options.Inputs = None,
    dims: options.Dims = None,
    provider: Provider = "opencl",
    as_json: options.Json = False,
) -> None:
    """Find the quickest tile and group sizes for a GPU, and store them for later runs.

    Inputs that no file gives are generated.
    """
    session = load_session(locate_model(model), None, provider)
    feed = build_feed(session.get_inputs(), inputs, dims, random=True)
    problems: list[Problem] = []

    def note(name: str, candidates: int, rejected: int, untuned: float, tuned: float) -> None:
        problems.append(Problem(name, candidates, rejected, untuned, tuned))
        print(f"Tuned {len(problems)}: {name}", file=sys.stderr)

    file = session._sess.tune(feed, note)
    device = describe_device(session)
    if as_json:
        document = {"device": device, "file": str(file), "problems": list(map(asdict, problems))}
        print(json.dumps(document, indent=2))
        return

    print_table(["Problem"], ["Tried", "Rejected", "Untuned ms", "ms"], map(_row, problems))
    print(f"\n{device}\nStored in {printable(str(file))}")


def _row(problem: Problem) -> list[str]:
    times = map(format_milliseconds, (problem.untuned_seconds, problem.seconds))
    return [problem.name, str(problem.candidates), str(problem.rejected), *times]
