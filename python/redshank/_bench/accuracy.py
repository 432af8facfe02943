"""How far one engine's outputs lie from another's."""

import math
from typing import Any

import numpy as np


def relative_error(actual: Any, expected: Any) -> float:
    """Returns max |actual - expected| over max |expected|; for a list, the worst of its items.

    The error is infinite where shapes, strings or non-finite values disagree, and never NaN.
    """
    if actual is None or expected is None:
        return 0.0 if actual is expected else math.inf

    if isinstance(expected, dict):
        if not isinstance(actual, dict) or actual.keys() != expected.keys():
            return math.inf
        return relative_error(
            np.array([actual[key] for key in expected]), np.array(list(expected.values()))
        )

    if isinstance(expected, list):
        if not isinstance(actual, list) or len(actual) != len(expected):
            return math.inf
        return max(map(relative_error, actual, expected), default=0.0)

    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        return math.inf
    if expected.dtype.kind in "OSU":
        return 0.0 if np.array_equal(actual, expected) else math.inf

    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(wide), expected.astype(wide)
    finite = np.isfinite(actual) & np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf

    difference = float(np.abs(actual[finite] - expected[finite]).max(initial=0))
    scale = float(np.abs(expected[finite]).max(initial=0))
    if scale == 0:
        return math.inf if difference else 0.0
    return difference / scale
