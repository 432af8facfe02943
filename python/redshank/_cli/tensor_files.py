"""Reads the values that `--input` names."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from redshank import NodeArg
from redshank._cli.images import ImageFile, Preparation, is_image
from redshank._cli.json_values import JsonValue
from redshank._core import read_tensor

Feed = dict[str, Any]


def read_inputs(
    arguments: Sequence[str], declarations: Sequence[NodeArg], preparation: Preparation
) -> Feed:
    """Reads each [NAME=]FILE. Values without a name take the remaining inputs, in order."""
    feed: Feed = {}
    unnamed = []
    for argument in arguments:
        for name, array in _read_argument(argument):
            if not name:
                unnamed.append(array)
            elif name in feed:
                raise ValueError(f"Input '{name}' is given twice.")
            else:
                feed[name] = array

    input_names = [declaration.name for declaration in declarations]
    remaining = [name for name in input_names if name not in feed]
    if len(unnamed) > len(remaining):
        raise ValueError(
            f"{len(feed) + len(unnamed)} tensors are given, but the model's inputs are "
            f"{', '.join(input_names) or 'none'}."
        )
    feed |= dict(zip(remaining, unnamed, strict=False))

    if preparation != Preparation() and not any(
        isinstance(value, ImageFile) for value in feed.values()
    ):
        raise ValueError("--image-size, --mean, --std and --fit are for images, but none is given.")
    for declaration in declarations:
        if isinstance(value := feed.get(declaration.name), JsonValue):
            feed[declaration.name] = value.to_input(declaration)
        elif isinstance(value, ImageFile):
            feed[declaration.name] = value.to_input(declaration, preparation)
    return feed


def _read_argument(argument: str) -> list[tuple[str, Any]]:
    if "=" not in argument or Path(argument).exists():
        return _read_file(Path(argument))

    name, file = argument.split("=", 1)
    tensors = _read_file(Path(file).expanduser())  # Shells leave the ~ in NAME=~/FILE alone.
    if len(tensors) != 1:
        raise ValueError(f"{file} holds {len(tensors)} arrays. Give it without '{name}='.")
    return [(name, tensors[0][1])]


def _read_file(path: Path) -> list[tuple[str, Any]]:
    """Returns (name, value) pairs. A name is empty where the file has none."""
    suffix = path.suffix.lower()
    if suffix == ".pb":
        return [read_tensor(str(path))]
    if suffix == ".json":
        return [("", JsonValue.read(path))]
    if suffix not in (".npy", ".npz"):
        if is_image(path):
            return [("", ImageFile.read(path))]
        raise ValueError(f"{path} is not a .npy, .npz, .pb or .json file, or an image.")

    try:
        with path.open("rb") as file:
            if suffix == ".npy":
                return [("", np.lib.format.read_array(file))]
            with np.lib.npyio.NpzFile(file) as archive:
                # numpy.savez calls its positional arguments arr_0, arr_1 and so on.
                return [
                    ("" if name == f"arr_{index}" else name, archive[name])
                    for index, name in enumerate(archive.files)
                ]
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a readable {suffix} file: {error}") from error
