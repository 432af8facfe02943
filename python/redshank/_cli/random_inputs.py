"""Generates inputs from a model's declarations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank import NodeArg
from redshank._element_types import element_type_of, split_type

_SEED = 0

# Below the size of any usual vocabulary, byte-level ones included.
_TOKEN_LIMIT = 100

_WORDS = np.array(["the", "tide", "bird", "marsh", "calls", "over", "grey", "water"], object)


def is_optional(declaration: NodeArg) -> bool:
    return split_type(declaration.type)[0] == "optional"


def open_dimensions(declaration: NodeArg) -> dict[int, str]:
    """The name of each axis whose size the model leaves open."""
    return {
        axis: size if isinstance(size, str) and size else f"{declaration.name}:{axis}"
        for axis, size in enumerate(declaration.shape)
        if not isinstance(size, int) or size < 0
    }


def random_inputs(
    declarations: Sequence[NodeArg], sizes: Mapping[str, int]
) -> dict[str, NDArray[Any]]:
    """Only tensors are generated. An optional of anything else is left out."""
    generator = np.random.default_rng(_SEED)
    feed = {}
    for declaration in declarations:
        held = split_type(declaration.type)[1] if is_optional(declaration) else declaration.type
        if split_type(held)[0] == "tensor":
            dtype, shape = element_type_of(held).dtype, _shape(declaration, sizes)
            feed[declaration.name] = _values(declaration.name, dtype, shape, generator)
        elif not is_optional(declaration):
            raise ValueError(
                f"--random cannot generate '{declaration.name}', a {declaration.type}. "
                f"Give it with --input {declaration.name}=FILE.json."
            )
    return feed


def _shape(declaration: NodeArg, sizes: Mapping[str, int]) -> list[int]:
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
    name: str, dtype: np.dtype[Any], shape: list[int], generator: np.random.Generator
) -> NDArray[Any]:
    if dtype.kind == "O":
        return np.asarray(generator.choice(_WORDS, shape), object)
    name = name.lower()

    # Text models index small tables with these inputs, and are known only by their names.
    if "mask" in name:
        return np.ones(shape, dtype)
    if dtype.kind in "iu" and ("type" in name or "segment" in name):
        return np.zeros(shape, dtype)
    if dtype.kind in "iu" and "position" in name and shape:
        return np.broadcast_to(np.arange(shape[-1]), shape).astype(dtype, order="C")

    if dtype.name.endswith("e8m0fnu"):  # It has no sign.
        return np.asarray(np.exp2(generator.standard_normal(shape))).astype(dtype)
    if "float" in dtype.name or dtype.kind == "c":
        return np.asarray(generator.standard_normal(shape)).astype(dtype)

    # Integers of under eight bits wrap around.
    limit = 2 if dtype.kind == "b" else _TOKEN_LIMIT
    return np.asarray(generator.integers(limit, size=shape)).astype(dtype)
