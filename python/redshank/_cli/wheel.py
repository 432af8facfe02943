"""`redshank wheel`."""

from pathlib import Path
from typing import Annotated

import typer

from redshank._cli import options
from redshank._cli.terminal import print_json
from redshank._stand_in.distribution import write_wheel

Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the wheel.")
]


def wheel(*, folder: Folder = Path(), as_json: options.Json = False) -> None:
    """Write a wheel called onnxruntime that holds Redshank, and print its path."""
    folder.mkdir(parents=True, exist_ok=True)
    path = str(write_wheel(folder.absolute()))
    if as_json:
        print_json({"wheel": path})
    else:
        print(path)
