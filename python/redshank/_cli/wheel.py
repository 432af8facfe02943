"""`redshank wheel`."""

from pathlib import Path
from typing import Annotated

import typer

from redshank._stand_in.distribution import write_wheel

Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the wheel.")
]


def wheel(*, folder: Folder = Path()) -> None:
    """Write a wheel called onnxruntime that holds Redshank, and print its path."""
    folder.mkdir(parents=True, exist_ok=True)
    print(write_wheel(folder.absolute()))
