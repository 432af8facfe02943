import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    NUMBERS,
    check,
    check_operator,
    check_operator_error,
    floats,
    ints,
    node,
    sample,
)
from tests.python.ops.images import check_large


def top(x, k, axis=-1, largest=1):
    """Sorts by rank, which puts NaN above all else and cannot overflow when it is negated."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    return [np.take_along_axis(x, order, axis), order]


def check_top(x, k, checker=check_operator, **attributes):
    checker("TopK", x, ints(k), output_count=2, expected=top(x, k, **attributes), **attributes)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", [*NUMBERS, np.float16])
def test_top_k_serves_every_type_and_ties_go_to_the_lower_index(largest, dtype):
    check_top(sample(dtype, 2, 300), 9, largest=largest)


@pytest.mark.parametrize(("axis", "k"), [(0, 3), (1, 1), (-2, 50), (2, 2), (1, 0)])
def test_top_k_runs_along_any_axis(axis, k):
    check_top(floats(3, 50, 4), k, axis=axis)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [2, 40, 200])
@pytest.mark.parametrize("dtype", FLOATS)
def test_top_k_ranks_nan_highest_and_the_zeros_alike(largest, k, dtype):
    values = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, -1], dtype)
    x = values[sample(np.uint8, 4, 200) % 8]
    x[0, :150] = np.nan
    x[1] = values[4 + np.arange(200) % 2]
    check_top(x, k, largest=largest)


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_tells_large_integers_apart(largest):
    check_top(np.int64([2**62, -(2**63), 2**62 + 1, 2**63 - 1, 1 - 2**63]), 4, largest=largest)
    check_top(np.uint64([2**63, 2**64 - 1, 2**64 - 2, 0]), 3, largest=largest)


@pytest.mark.parametrize("k", [1, 30, 700, 3001])
def test_top_k_takes_long_rows_in_any_order_on_many_threads(k):
    ramp = np.arange(3001, dtype=np.float32)
    rows = [ramp, -ramp, np.minimum(ramp, ramp[::-1]), ramp % 7, 0 * ramp, *floats(7, 3001)]
    check_top(np.stack(rows), k, check_large)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("ends", [np.float32([-np.inf, np.inf, np.nan]), np.int8([-128, 127, 0])])
def test_top_k_of_long_rows_that_are_mostly_the_ends_of_their_type(largest, ends):
    x = np.repeat(ends, 500).reshape(3, 500)
    x[:, [7, 333, 499]] = [5, -5, 5]
    check_top(x, 6, largest=largest)


def test_k_may_be_an_attribute_or_fed_or_a_size():
    x = floats(2, 5)
    check_operator("TopK", x, k=3, opset=9, output_count=2, expected=top(x, 3))
    check_operator("TopK", x, np.int64([3]), opset=10, output_count=2, expected=top(x, 3))
    nodes = [node("Shape", "x", "k", start=1), node("TopK", "x k", "values indices")]
    check(nodes, {"x": x}, expected=top(x, 5))


def test_top_k_of_no_rows_is_empty():
    check_top(floats(0, 5), 2)


@pytest.mark.parametrize(
    ("message", "k"), [("choose 4 elements", [4]), ("choose -1", [-1]), ("one value", [1, 1])]
)
def test_a_bad_k_is_refused(message, k):
    check_operator_error(message, "TopK", floats(2, 3), np.int64(k), output_count=2)


def unique(x, axis=None, *, in_order=True):
    values, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    order = np.arange(len(firsts)) if in_order else np.argsort(firsts)
    inverse = np.argsort(order)[inverse.ravel()]
    return [values.take(order, axis or 0), firsts[order], inverse, counts[order]]


@pytest.mark.parametrize("in_order", [0, 1])
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float32, np.complex64])
def test_unique_groups_elements_or_slices(in_order, axis, dtype):
    x = (sample(np.int8, 3, 3, 3) % 3 - 1).astype(dtype)[np.ix_(*[[2, 0, 2, 1, 0]] * 3)]
    attributes = {"sorted": in_order} | ({} if axis is None else {"axis": axis})
    expected = unique(x, axis, in_order=in_order)
    check_operator("Unique", x, output_count=4, expected=expected, **attributes)


@pytest.mark.parametrize(
    "x",
    [
        np.float32([np.nan, 0, np.inf, -0.0, -np.nan, -1]),
        np.int64([2**62 + 1, -5, 2**62, 2**62 + 1]),
        np.uint64([2**64 - 1, 3, 2**64 - 2]),
        np.complex128([1 + 2j, 1 - 2j, 1j, 1 + 2j]),
        np.array(["b", "", "é", "ab", "b", "a"], object),
        np.float32(3),
        floats(2, 0),
    ],
)
def test_unique_orders_special_values(x):
    check_operator("Unique", x, output_count=4, expected=unique(x))


def test_unique_takes_slices_of_strings_and_empty_slices():
    x = np.array([["a", "a", "a"], ["c", "b", "c"]], object)
    check_operator("Unique", x, axis=1, expected=x[:, [1, 0]])
    expected = [floats(1, 0), np.int64([0]), np.int64([0, 0, 0]), np.int64([3])]
    check_operator("Unique", floats(3, 0), axis=0, output_count=4, expected=expected)


def test_unique_compares_narrow_floats_after_they_are_rounded():
    x = np.array([0, 2**-10], ml_dtypes.bfloat16)
    nodes = [node("Exp", "x", "near_one"), node("Unique", "near_one", "y")]
    check(nodes, {"x": x}, opset=28, expected=np.ones(1, x.dtype))
