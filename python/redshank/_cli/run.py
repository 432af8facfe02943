"""`redshank run`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer
from numpy.typing import NDArray

from redshank._cli import options
from redshank._cli.feed import build_feed
from redshank._cli.images import Preparation
from redshank._cli.labels import find_scores, print_top_classes, read_labels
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

Labels = Annotated[
    Path | None,
    typer.Option(
        "--labels",
        metavar="FILE",
        help="Print the top classes. The file has a name on each line, or is a .json list.",
    ),
]

ImageSize = Annotated[
    str | None,
    typer.Option(
        "--image-size",
        metavar="WxH",
        help="What to resize images to. [default: the model's size, or else their own]",
    ),
]

Mean = Annotated[
    str | None,
    typer.Option(
        "--mean",
        metavar="R,G,B",
        help="To subtract from images, scaled to 0..1. [default: ImageNet's]",
    ),
]

Std = Annotated[
    str | None,
    typer.Option(
        "--std", metavar="R,G,B", help="To divide them by after that. [default: ImageNet's]"
    ),
]

Fit = Annotated[
    Literal["stretch", "letterbox", "center_crop"] | None,
    typer.Option("--fit", help="For an image of other proportions. [default: center_crop]"),
]


def run(
    model: options.Model,
    *,
    inputs: options.Inputs = None,
    random: options.Random = False,
    dims: options.Dims = None,
    threads: options.Threads = None,
    provider: options.Provider = "cpu",
    output: Output = None,
    labels: Labels = None,
    image_size: ImageSize = None,
    mean: Mean = None,
    std: Std = None,
    fit: Fit = None,
) -> None:
    """Run a model once and summarise its outputs."""
    if output is not None and output.suffix.lower() != ".npz":
        raise ValueError(f"Outputs are saved as a NumPy archive, so {output} must end in .npz.")

    classes = read_labels(labels) if labels is not None else []
    session = load_session(locate_model(model), threads, provider)
    preparation = Preparation(image_size, mean, std, fit)
    feed = build_feed(session.get_inputs(), inputs, dims, random=random, preparation=preparation)
    names = [declaration.name for declaration in session.get_outputs()]
    results = dict(zip(names, session.run(None, feed), strict=True))
    scores = find_scores(results, classes) if labels is not None else None

    if output is not None:
        write_npz(output, dict(pair for item in results.items() for pair in _arrays(*item)))
    print_table(
        ["Output", "Type", "Shape", "Values"],
        ["Min", "Mean", "Max"],
        ([name, *_summarise(value)] for name, value in results.items()),
    )
    if scores is not None:
        print_top_classes(scores, classes)


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The parts of a value, as arrays that `numpy.load` reads without pickle or ml_dtypes."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _arrays(f"{name}/{index}", item)
    elif isinstance(value, dict):
        yield f"{name}/keys", np.array(list(value))
        yield f"{name}/values", np.array(list(value.values()))
    elif value is not None:
        yield name, value.astype(str) if value.dtype == object else _widen(value)


def _widen(array: NDArray[Any]) -> NDArray[Any]:
    """Gives the numbers of ml_dtypes a type of NumPy's own, which holds them exactly."""
    if array.dtype.type.__module__ != "ml_dtypes":
        return array
    return array.astype(np.int8 if "int" in array.dtype.name else np.float32)


def _summarise(value: Any) -> list[str]:
    if value is None:
        return ["none"]
    if isinstance(value, list):
        first = [_format_item(item) for item in value[:1]]
        return ["sequence", format_shape([len(value)]), _leading(first, len(value))]
    if isinstance(value, dict):
        return ["map", format_shape([len(value)]), _format_item(value)]

    elements = _widen(value)
    leading = list(map(_format_element, elements.flat[:_LEADING_VALUES].tolist()))
    cells = [_type_name(value), format_shape(value.shape), _leading(leading, value.size)]
    if elements.dtype.kind in "Oc" or value.size == 0:
        return cells

    # The mean of opposite infinities is NaN, and shown as such.
    with np.errstate(invalid="ignore"):
        statistics = elements.min(), elements.mean(dtype=np.float64), elements.max()
    return cells + [_format_element(statistic.item()) for statistic in statistics]


def _type_name(array: NDArray[Any]) -> str:
    return "string" if array.dtype == object else array.dtype.name


def _leading(shown: list[str], count: int) -> str:
    return " ".join(shown + ["..."] * (count > len(shown)))


def _format_item(item: Any) -> str:
    if not isinstance(item, dict):
        return " ".join(_summarise(item)[:2])
    entries = islice(item.items(), _LEADING_VALUES)
    shown = [f"{key!r}: {_format_element(value)}" for key, value in entries]
    return f"{{{_leading(shown, len(item))}}}"


def _format_element(element: object) -> str:
    return f"{element:.5g}" if isinstance(element, float | complex) else repr(element)
