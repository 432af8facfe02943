"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="An ONNX, Caffe, TensorFlow or MXNet file, or hf:OWNER/REPO/FILE on the Hugging Face "
        "Hub.",
    ),
]

Companion = Annotated[
    str | None,
    typer.Option(
        "--companion",
        metavar="FILE",
        help="The other file of a Caffe or MXNet model. [default: the one beside it]",
    ),
]

Fetch = Annotated[
    list[str] | None,
    typer.Option(
        "--fetch",
        metavar="TENSOR",
        help="A tensor to give as an output, in place of the model's own. May be repeated.",
    ),
]

Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        "-i",
        metavar="[NAME=]FILE",
        help="A .npy, .npz, .pb or .json file, or an image. Unnamed values fill the model's inputs "
        "in order. May be repeated.",
    ),
]

Random = Annotated[
    bool,
    typer.Option("--random", help="Generate the inputs that no file gives, from a fixed seed."),
]

Dims = Annotated[
    list[str] | None,
    typer.Option(
        "--dim",
        metavar="NAME=SIZE",
        help="The size of a symbolic dimension for --random, otherwise 1. An unnamed dimension "
        "is called INPUT:AXIS. May be repeated.",
    ),
]

Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="Threads to use. [default: all available]"),
]

Provider = Annotated[
    str,
    typer.Option(
        "--provider",
        metavar="NAME[:KEY=VALUE,...]",
        help="cpu, opencl or gles, with any options, as in opencl:device_id=1,float16_storage=1.",
    ),
]

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


def writable(path: Path | None) -> Path | None:
    """An option's callback. Refuses a destination before any time is spent on its contents."""
    if path is not None and not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path is not None and path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")
    return path
