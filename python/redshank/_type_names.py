"""Types as ONNX spells them, such as "seq(tensor(float))"."""

from typing import Any

import numpy as np

from redshank._arrays import dtype_named

# Where NumPy or ml_dtypes has another name than ONNX.
_DTYPE_NAMES = {
    "float": "float32",
    "double": "float64",
    "string": "object_",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
}


def split_type(spelling: str) -> tuple[str, str]:
    """The outermost kind and what it holds: "seq" and "tensor(float)" for "seq(tensor(float))"."""
    kind, _, held = spelling.removesuffix(")").partition("(")
    return kind, held


def dtype_of(element: str) -> np.dtype[Any]:
    """For an element type as ONNX spells it."""
    return dtype_named(_DTYPE_NAMES.get(element, element))
