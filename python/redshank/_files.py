"""Writes files that are either complete or absent."""

import json
import math
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` once the block succeeds."""
    # A rename is atomic only within a file system, so the draft lies beside its destination.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


def format_json(document: object) -> str:
    """JSON has no infinity or NaN, so those are spelt as strings."""
    return json.dumps(_with_finite_numbers(document), indent=2, allow_nan=False)


def _with_finite_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_finite_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_finite_numbers, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, document: object) -> None:
    with replacing(path) as draft:
        draft.write_text(format_json(document) + "\n", encoding="utf-8")


def write_npz(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Like `numpy.savez`, which cannot save an array called 'file' or 'allow_pickle'."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
