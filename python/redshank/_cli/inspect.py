"""`redshank inspect`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from redshank import InferenceSession, NodeArg, _core
from redshank._cli import options
from redshank._cli.feed import feed_for
from redshank._cli.model import Model
from redshank._cli.terminal import (
    describe_error,
    format_shape,
    print_json,
    print_table,
    printable,
    progress,
)
from redshank._errors import ENGINE_ERRORS

# How the engine lists what it does not support.
_GAPS, _NEXT_GAP = "as it does not support:\n  - ", "\n  - "


@dataclass
class Inspection:
    producer: str = ""
    opsets: dict[str, int] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    outputs: list[dict[str, Any]] = field(default_factory=list)
    operators: dict[str, int] = field(default_factory=dict)  # The commonest first.
    parameters: dict[str, int] = field(default_factory=dict)  # By their type.
    flops: int | None = None
    flops_for: dict[str, list[int]] = field(default_factory=dict)  # The inputs' shapes.
    unsupported: list[str] = field(default_factory=list)
    error: str | None = None  # Any other reason why it did not load or run.


def inspect(
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
    inputs: options.Inputs = None,
    dims: options.Dims = None,
    as_json: options.Json = False,
) -> None:
    """Show a model's inputs, outputs, operators, parameters and FLOPs, and what is unsupported.

    FLOPs are counted in one run. Inputs that no file gives are generated.
    """
    model = Model.locate(file, companion, fetch)
    found = Inspection()
    with progress() as show:
        try:
            _add_survey(found, _core.survey(model.path, model.entries()))
            show("Loading")
            session = model.load()
            show("Counting FLOPs")
            _add_run(found, session, inputs, dims)
        except ENGINE_ERRORS as error:
            if gaps := str(error).partition(_GAPS)[2]:
                found.unsupported = gaps.split(_NEXT_GAP)
            elif found.opsets:
                found.error = describe_error(error)
            else:  # Not even the file could be read.
                raise

    if as_json:
        print_json(asdict(found))
    else:
        _print(found)


def _add_survey(found: Inspection, survey: dict[str, Any]) -> None:
    found.producer = "" if survey["is_translated"] else survey["metadata"]["producer_name"]
    found.opsets = {domain or "ai.onnx": version for domain, version in survey["opsets"].items()}
    found.inputs = _declarations([NodeArg(*declared) for declared in survey["inputs"]])
    found.outputs = _declarations([NodeArg(*declared) for declared in survey["outputs"]])
    found.operators = dict(sorted(survey["operators"].items(), key=lambda entry: -entry[1]))
    found.parameters = survey["parameters"]


def _add_run(
    found: Inspection, session: InferenceSession, inputs: list[str] | None, dims: list[str] | None
) -> None:
    found.outputs = _declarations(session.get_outputs())  # With what the engine has inferred.
    try:
        feed = feed_for(session, inputs, dims, random=True)
    except ValueError as error:
        if inputs or dims:
            raise
        found.error = describe_error(error)
        return

    found.flops = sum(step.flops for step in session._profile(feed, 1).steps)
    found.flops_for = {name: list(x.shape) for name, x in feed.items() if hasattr(x, "shape")}


def _declarations(declared: Sequence[NodeArg]) -> list[dict[str, Any]]:
    return [{"name": value.name, "type": value.type, "shape": value.shape} for value in declared]


def _print(found: Inspection) -> None:
    for heading, values in (("Input", found.inputs), ("Output", found.outputs)):
        rows = [[value["name"], value["type"], format_shape(value["shape"])] for value in values]
        _print_rows([heading, "Type", "Shape"], [], rows)
    _print_rows(["Operator"], ["Nodes"], [[op, f"{n:,}"] for op, n in found.operators.items()])

    types = ", ".join(f"{count:,} {name}" for name, count in found.parameters.items())
    shapes = ", ".join(f"{name} {format_shape(shape)}" for name, shape in found.flops_for.items())
    facts = {
        "Producer": found.producer,
        "Opsets": ", ".join(f"{domain} {version}" for domain, version in found.opsets.items()),
        "Parameters": found.opsets and (types or "none"),
        "FLOPs": found.flops is not None and f"{found.flops:,}{shapes and ' for '}{shapes}",
        "Did not run": found.error,
    }
    lines = [f"{name}: {fact}" for name, fact in facts.items() if fact]
    lines += [f"Unsupported: {gap}" for gap in found.unsupported]
    print(*map(printable, lines), sep="\n")


def _print_rows(labels: list[str], figures: list[str], rows: list[list[str]]) -> None:
    if rows:
        print_table(labels, figures, rows)
        print()
