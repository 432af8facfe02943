"""A value in brief, as a table's cells or for JSON."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank._cli.saved_arrays import plain
from redshank._cli.terminal import format_shape

_LEADING_VALUES = 4


def summarise(value: Any) -> dict[str, Any]:
    """Its type and shape, its first few values, and the range of its real numbers."""
    if value is None:
        return {"type": "none"}
    if isinstance(value, list):
        return {"type": "sequence", "shape": [len(value)], "values": [*map(summarise, value[:1])]}
    if isinstance(value, dict):
        entries = list(islice(value.items(), _LEADING_VALUES))
        return {"type": "map", "shape": [len(value)], "values": entries}

    elements = value if value.dtype == object else plain(value)
    leading = elements.flat[:_LEADING_VALUES].tolist()
    return {
        "type": "string" if value.dtype == object else value.dtype.name,
        "shape": list(value.shape),
        "values": [[z.real, z.imag] for z in leading] if elements.dtype.kind == "c" else leading,
        **_statistics(elements),
    }


def cells_of(summary: dict[str, Any]) -> list[str]:
    if summary["type"] == "none":
        return ["none"]
    figures = [_format_element(summary[key]) for key in ("min", "mean", "max") if key in summary]
    return [summary["type"], format_shape(summary["shape"]), _format_values(summary), *figures]


def _statistics(elements: NDArray[Any]) -> dict[str, Any]:
    if elements.dtype.kind in "Oc" or elements.size == 0:
        return {}
    # The mean of opposite infinities is NaN, and shown as such.
    with np.errstate(invalid="ignore"):
        mean = elements.mean(dtype=np.float64)
    return {"min": elements.min().item(), "mean": mean.item(), "max": elements.max().item()}


def _format_values(summary: dict[str, Any]) -> str:
    kind, values = summary["type"], summary["values"]
    if kind == "map":
        shown = [f"{key!r}: {_format_element(value)}" for key, value in values]
    elif kind == "sequence":
        shown = [_format_item(item) for item in values]
    else:
        shown = [_format_element(complex(*x) if "complex" in kind else x) for x in values]

    text = " ".join(shown + ["..."] * int(np.prod(summary["shape"]) > len(shown)))
    return f"{{{text}}}" if kind == "map" else text


def _format_item(summary: dict[str, Any]) -> str:
    return _format_values(summary) if summary["type"] == "map" else " ".join(cells_of(summary)[:2])


def _format_element(element: object) -> str:
    return f"{element:.5g}" if isinstance(element, float | complex) else repr(element)
