"""`redshank convert`."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from redshank import _core
from redshank._cli import options
from redshank._cli.model import Model
from redshank._cli.saved_arrays import plain
from redshank._cli.terminal import print_json, printable, progress

_LONGEST_STEM = 200  # Most file systems allow a name of 255 bytes.

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE.onnx",
        callback=options.writable,
        help="Write the model as standard ONNX.",
    ),
]

Weights = Annotated[
    Path | None,
    typer.Option(
        "--weights",
        metavar="FOLDER",
        help="Write each weight as a .npy file, as its framework stores it.",
    ),
]


def convert(
    file: options.Model,
    *,
    companion: options.Companion = None,
    fetch: options.Fetch = None,
    output: Output = None,
    weights: Weights = None,
    as_json: options.Json = False,
) -> None:
    """Write a model as ONNX, or its weights as NumPy files."""
    if output is None and weights is None:
        raise ValueError("Say what to write: --output FILE.onnx, --weights FOLDER or both.")
    if weights is not None and not (weights if weights.exists() else weights.parent).is_dir():
        raise ValueError(f"Cannot write in {weights}: it is not a folder, and cannot be made one.")

    model = Model.locate(file, companion, fetch)
    written: list[dict[str, str]] = []
    with progress() as show:
        if weights is not None:
            written = _write_with_weights(model, output, weights, show)
        elif output is not None:
            show(f"Writing {output}")
            model.save(output)

    if as_json:
        print_json({"model": output and str(output), "weights": written})
        return
    if output is not None:
        print(printable(f"Wrote {output}."))
    if weights is not None:
        print(printable(f"Wrote {len(written)} weights in {weights}."))


def _write_with_weights(
    model: Model, output: Path | None, folder: Path, show: Callable[[str], None]
) -> list[dict[str, str]]:
    """The weights are drafts until the model is written too, so that a failure leaves nothing."""
    weights = _core.read_weights(model.path, model.entries())
    files = _file_names([name for name, _ in weights])

    beside = folder if folder.exists() else folder.parent
    with tempfile.TemporaryDirectory(dir=beside, prefix=".draft-") as drafts:
        for file, (_, array) in zip(files, weights, strict=True):
            show(f"Writing {file}")
            np.save(Path(drafts, file), plain(array), allow_pickle=False)
        if output is not None:
            show(f"Writing {output}")
            model.save(output)

        folder.mkdir(exist_ok=True)
        for file in files:
            Path(drafts, file).replace(folder / file)

    pairs = zip(weights, files, strict=True)
    return [{"name": name, "file": str(folder / file)} for (name, _), file in pairs]


def _file_names(names: list[str]) -> list[str]:
    """One for each weight, within its folder, and distinct even where case is ignored."""
    files: dict[str, str] = {}
    for name in names:
        safe = re.sub(r"[^\w.-]|^[.-]|^$", "_", name.replace("/", "__"))
        stem = safe.encode()[:_LONGEST_STEM].decode(errors="ignore")
        file = f"{stem}.npy"
        if file.casefold() in files:
            file = f"{stem}~{len(files)}.npy"
        files[file.casefold()] = file
    return list(files.values())
