"""`redshank verify`."""

from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from typing import Annotated, Any

import typer

from redshank._bench.accuracy import relative_error
from redshank._bench.worker import import_engine
from redshank._cli import options
from redshank._cli.divergence import Divergence, find_divergence
from redshank._cli.feed import feed_for
from redshank._cli.model import Model
from redshank._cli.tensor_files import Feed
from redshank._cli.terminal import describe_error, print_json, print_table, printable, progress


class Reference(StrEnum):
    ONNXRUNTIME = "onnxruntime"
    UNOPTIMIZED = "unoptimized"


Against = Annotated[
    Reference | None,
    typer.Option(
        "--against",
        help="ONNX Runtime, or Redshank on the CPU without its optimiser. [default: the first, "
        "if it is installed]",
    ),
]

Tolerance = Annotated[
    float,
    typer.Option(
        "--tolerance", min=0, metavar="X", help="The most that max |a - b| over max |b| may be."
    ),
]


def verify(
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
    inputs: options.Inputs = None,
    dims: options.Dims = None,
    threads: options.Threads = None,
    provider: options.Provider = "cpu",
    against: Against = None,
    tolerance: Tolerance = 1e-3,
    as_json: options.Json = False,
) -> None:
    """Compare the outputs with a reference. If they differ, name the first node that does.

    Inputs that no file gives are generated. The exit status is 1 unless the outputs agree.
    """
    model = Model.locate(file, companion, fetch)
    feed = feed_for(model.load(threads, provider), inputs, dims, random=True)
    reference = against or Reference("onnxruntime" if find_spec("onnxruntime") else "unoptimized")

    def compare(model: Model) -> dict[str, float]:
        session = model.load(threads, provider)
        names = [output.name for output in session.get_outputs()]
        pairs = zip(session.run(names, feed), _expected(model, reference, names, feed), strict=True)
        return {name: relative_error(*pair) for name, pair in zip(names, pairs, strict=True)}

    with progress() as show:
        show("Comparing the outputs")
        errors = compare(model)
        agrees = all(error <= tolerance for error in errors.values())
        divergence = None if agrees else find_divergence(model, compare, tolerance, show)

    if as_json:
        verdict = {"against": reference, "tolerance": tolerance, "agrees": agrees}
        print_json(verdict | {"errors": errors, "divergence": divergence and asdict(divergence)})
    else:
        print_table(["Output"], ["Error"], ([name, f"{e:.1e}"] for name, e in errors.items()))
        print(f"\nThe outputs {'are' if agrees else 'are not'} within {tolerance:g}", end=" ")
        print(f"of those of {_NAMES[reference]}.")
        if divergence is not None:
            print(printable(_describe(divergence)))
    raise typer.Exit(0 if agrees else 1)


_NAMES = {Reference.ONNXRUNTIME: "ONNX Runtime", Reference.UNOPTIMIZED: "the unoptimised graph"}


def _expected(model: Model, reference: Reference, names: list[str], feed: Feed) -> list[Any]:
    if reference is Reference.UNOPTIMIZED:
        return model.load(optimize=False).run(names, feed)

    # A fault in a pass would not show if the reference's file had been through it too.
    with model.for_peers(optimize=False) as path:
        try:
            peer = import_engine(reference)
            settings = peer.SessionOptions()
            settings.log_severity_level = 4  # It would log what it raises.
            session = peer.InferenceSession(str(path), settings, ["CPUExecutionProvider"])
            return list(session.run(names, feed))
        except Exception as error:  # Its exception classes share no narrower base.
            cause = describe_error(error).removesuffix(".")
            raise ValueError(f"onnxruntime: {cause}. Try --against unoptimized.") from error


def _describe(divergence: Divergence) -> str:
    node = f"{divergence.op_type} '{divergence.node}'" if divergence.node else divergence.op_type
    return (
        f"The first node to diverge is {node}: after it, '{divergence.tensor}' differs by "
        f"{divergence.error:.1e}."
    )
