"""`redshank run`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from redshank._cli import options
from redshank._cli.feed import build_feed
from redshank._cli.model import load_session, locate_model
from redshank._cli.terminal import format_shape, print_table
from redshank._files import write_npz

_LEADING_VALUES = 4

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE.npz",
        callback=options.writable,
        help="Save the outputs, by name.",
    ),
]


def run(
    model: options.Model,
    *,
    inputs: options.Inputs = None,
    random: options.Random = False,
    dims: options.Dims = None,
    threads: options.Threads = None,
    output: Output = None,
) -> None:
    """Run a model once and summarise its outputs."""
    if output is not None and output.suffix.lower() != ".npz":
        raise ValueError(f"Outputs are saved as a NumPy archive, so {output} must end in .npz.")

    session = load_session(locate_model(model), threads)
    feed = build_feed(session.get_inputs(), inputs, dims, random=random)
    names = [declaration.name for declaration in session.get_outputs()]
    results = dict(zip(names, session.run(None, feed), strict=True))

    if output is not None:
        write_npz(output, {name: _storable(name, value) for name, value in results.items()})
    print_table(
        ["Output", "Type", "Shape", "Values"],
        ["Min", "Mean", "Max"],
        ([name, *_summarise(value)] for name, value in results.items()),
    )


def _storable(name: str, value: object) -> NDArray[Any]:
    if not isinstance(value, np.ndarray):
        raise ValueError(f"Output '{name}' is not a tensor, so a .npz file cannot hold it.")
    return value.astype(str) if value.dtype == object else value


def _summarise(value: object) -> list[str]:
    if isinstance(value, list):
        return ["sequence", format_shape([len(value)])]
    if not isinstance(value, np.ndarray):
        return [type(value).__name__]

    is_text = value.dtype == object
    leading = [_format_element(element) for element in value.flat[:_LEADING_VALUES].tolist()]
    if value.size > _LEADING_VALUES:
        leading.append("...")
    cells = [
        "string" if is_text else value.dtype.name,
        format_shape(value.shape),
        " ".join(leading),
    ]
    if is_text or value.size == 0:
        return cells

    with np.errstate(
        invalid="ignore"
    ):  # The mean of opposite infinities is NaN, and shown as such.
        statistics = value.min(), value.mean(dtype=np.float64), value.max()
    return cells + [_format_element(statistic.item()) for statistic in statistics]


def _format_element(element: object) -> str:
    return f"{element:.5g}" if isinstance(element, float) else repr(element)
