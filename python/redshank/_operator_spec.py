"""An operator and its attributes, from the way that Python writes them."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from redshank import _core
from redshank._element_types import element_type_of

_Integer = int | np.integer | np.bool
_Real = _Integer | float | np.floating


def operator_spec(
    name: str, domain: str, opset: int | None, outputs: int | None, attributes: Mapping[str, Any]
) -> _core.OperatorSpec:
    if not isinstance(domain, str) or not isinstance(name, str):
        raise TypeError(f"An operator's domain and name are str, not {domain!r} and {name!r}.")

    spec = _core.OperatorSpec()
    spec.name, spec.domain = name, domain
    if opset is not None:
        spec.opset = natural(opset, "The opset")
    if outputs is not None:
        spec.outputs = natural(outputs, "The number of outputs")
    for key, value in attributes.items():
        if value is not None:
            _set_attribute(spec, key, value)
    return spec


def natural(number: Any, subject: str) -> int:
    """An integer that is not negative, and that the engine can hold."""
    if not isinstance(number, int | np.integer):
        raise TypeError(f"{subject} must be an integer, not {number!r:.80}.")
    if not 0 <= number < 2**63:
        raise ValueError(f"{subject} cannot be {number}.")
    return operator.index(number)


def _set_attribute(spec: _core.OperatorSpec, name: str, value: Any) -> None:
    is_list = isinstance(value, list | tuple | range)
    if isinstance(value, np.dtype | type):
        spec.set_integer(name, element_type_of(value).number)
    elif isinstance(value, np.ndarray):
        spec.set_tensor(name, value)
    elif isinstance(value, _Integer):
        spec.set_integer(name, _int64(name, value))
    elif isinstance(value, _Real):
        spec.set_real(name, float(value))
    elif isinstance(value, str):
        spec.set_string(name, str(value))
    elif is_list and all(isinstance(item, _Integer) for item in value):
        spec.set_integers(name, [_int64(name, item) for item in value])
    elif is_list and all(isinstance(item, _Real) for item in value):
        spec.set_reals(name, list(map(float, value)))
    elif is_list and all(isinstance(item, str) for item in value):
        spec.set_strings(name, list(map(str, value)))
    else:
        raise TypeError(
            f"The attribute '{name}' must be a number, a str, a list of either, a dtype or an "
            f"array, not {value!r:.80}."
        )


def _int64(name: str, number: Any) -> int:
    if not -(2**63) <= int(number) < 2**63:
        raise ValueError(f"The attribute '{name}' cannot hold {number}, which is past 64 bits.")
    return int(number)
