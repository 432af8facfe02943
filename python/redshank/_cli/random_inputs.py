"""Generates inputs from a model's declarations."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

_SEED = 0

# Below the size of any usual vocabulary, byte-level ones included.
_TOKEN_LIMIT = 100

_NUMPY_TYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(float16)": "float16",
    "tensor(bool)": "bool",
    **{f"tensor({u}int{bits})": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)},
}


class Declaration(Protocol):
    """What `InferenceSession.get_inputs` says about one input."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> Sequence[int | str | None]: ...


def open_dimensions(declaration: Declaration) -> dict[int, str]:
    """The name of each axis whose size the model leaves open."""
    return {
        axis: size if isinstance(size, str) and size else f"{declaration.name}:{axis}"
        for axis, size in enumerate(declaration.shape)
        if not isinstance(size, int) or size < 0
    }


def random_inputs(
    declarations: Sequence[Declaration], sizes: Mapping[str, int]
) -> dict[str, NDArray[Any]]:
    generator = np.random.default_rng(_SEED)
    return {
        declaration.name: _values(declaration, _shape(declaration, sizes), generator)
        for declaration in declarations
    }


def _shape(declaration: Declaration, sizes: Mapping[str, int]) -> list[int]:
    names = open_dimensions(declaration)
    return [
        _size(names[axis], sizes) if axis in names else int(size or 0)
        for axis, size in enumerate(declaration.shape)
    ]


def _size(name: str, sizes: Mapping[str, int]) -> int:
    """Decoders declare their masks with sums, such as 'past_sequence_length + 1'."""
    if name in sizes:
        return sizes[name]
    if "+" not in name:
        return int(name) if name.isdecimal() else 1
    return sum(_size(term.strip(), sizes) for term in name.split("+"))


def _values(
    declaration: Declaration, shape: list[int], generator: np.random.Generator
) -> NDArray[Any]:
    if declaration.type not in _NUMPY_TYPES:
        raise ValueError(
            f"--random cannot generate '{declaration.name}', a {declaration.type}. "
            "Give it with --input."
        )
    dtype = np.dtype(_NUMPY_TYPES[declaration.type])
    name = declaration.name.lower()

    # Text models index small tables with these inputs, and are known only by their names.
    if "mask" in name:
        return np.ones(shape, dtype)
    if dtype.kind in "iu" and ("type" in name or "segment" in name):
        return np.zeros(shape, dtype)
    if dtype.kind in "iu" and "position" in name and shape:
        return np.broadcast_to(np.arange(shape[-1]), shape).astype(dtype, order="C")

    if dtype.kind == "f":
        return np.asarray(generator.standard_normal(shape), dtype)
    return np.asarray(
        generator.integers(2 if dtype.kind == "b" else _TOKEN_LIMIT, size=shape), dtype
    )
