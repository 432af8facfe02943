"""`redshank run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from redshank._cli import options
from redshank._cli.feed import feed_for
from redshank._cli.images import Preparation
from redshank._cli.labels import print_top_classes, read_labels, top_classes
from redshank._cli.model import Model
from redshank._cli.saved_arrays import arrays_of
from redshank._cli.summaries import cells_of, summarise
from redshank._cli.terminal import print_json, print_table
from redshank._files import write_npz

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
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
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
    as_json: options.Json = False,
) -> None:
    """Run a model once and summarise its outputs."""
    if output is not None and output.suffix.lower() != ".npz":
        raise ValueError(f"Outputs are saved as a NumPy archive, so {output} must end in .npz.")

    classes = read_labels(labels) if labels is not None else []
    session = Model.locate(file, companion, fetch).load(threads, provider)
    preparation = Preparation(image_size, mean, std, fit)
    feed = feed_for(session, inputs, dims, random=random, preparation=preparation)
    names = [declaration.name for declaration in session.get_outputs()]
    results = dict(zip(names, session.run(None, feed), strict=True))
    best = top_classes(results, classes) if labels is not None else None
    if output is not None:
        write_npz(output, dict(pair for item in results.items() for pair in arrays_of(*item)))

    summaries = {name: summarise(value) for name, value in results.items()}
    if as_json:
        outputs = [{"name": name, **summary} for name, summary in summaries.items()]
        print_json({"outputs": outputs, "classes": best})
        return

    rows = ([name, *cells_of(summary)] for name, summary in summaries.items())
    print_table(["Output", "Type", "Shape", "Values"], ["Min", "Mean", "Max"], rows)
    if best is not None:
        print_top_classes(best)
