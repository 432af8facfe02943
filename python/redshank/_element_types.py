"""The ways in which ONNX, ONNX Runtime and NumPy name the types of tensors and their elements."""

import functools
from typing import Any, NamedTuple

import numpy as np

from redshank import _core
from redshank._arrays import dtype_named

# ONNX Runtime packs several of these into a byte, where Redshank and ml_dtypes store one.
_PACKED_PREFIXES = ("int2", "uint2", "int4", "uint4", "float4", "float6_")


class ElementType(NamedTuple):
    number: int  # As in ONNX's TensorProto.
    name: str  # "float32"
    tensor_type: str  # "tensor(float)"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object) if self.name == "string" else dtype_named(self.name)

    @property
    def has_portable_layout(self) -> bool:
        """Whether ONNX Runtime and Redshank read a block of memory as the same elements."""
        return self.name != "string" and not self.name.startswith(_PACKED_PREFIXES)


@functools.cache
def element_type_of(described: Any) -> ElementType:
    """Takes ONNX's number, a type such as "tensor(float)", or anything that names a dtype."""
    if not isinstance(described, int) and not str(described).startswith("tensor("):
        dtype = np.dtype(described)
        described = "string" if dtype.kind in "OSUT" else dtype.name
    for names in _core.element_types():
        if described in names:
            return ElementType(*names)
    raise ValueError(f"{described!r} is not one of ONNX's element types.")


def split_type(spelling: str) -> tuple[str, str]:
    """The outermost kind and what it holds: "seq" and "tensor(float)" for "seq(tensor(float))"."""
    kind, _, held = spelling.removesuffix(")").partition("(")
    return kind, held
