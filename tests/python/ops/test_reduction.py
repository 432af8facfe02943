import numpy as np
import pytest

from tests.python.models import (
    FLOATS,
    NUMBERS,
    check_operator,
    check_operator_error,
    floats,
    ints,
    sample,
)
from tests.python.ops.images import check_large

CLOSE = {"rtol": 2e-6, "atol": 2e-6}

REDUCTIONS = {
    "ReduceL1": lambda x, **options: np.sum(np.abs(x), **options),
    "ReduceL2": lambda x, **options: np.sqrt(np.sum(x * x, **options)),
    "ReduceLogSum": lambda x, **options: np.log(np.sum(x, **options)),
    "ReduceLogSumExp": lambda x, **options: np.log(np.sum(np.exp(x), **options)),
    "ReduceMax": np.max,
    "ReduceMean": np.mean,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceSum": np.sum,
    "ReduceSumSquare": lambda x, **options: np.sum(x * x, **options),
}


def reduced(op_type, x, axes=None, keepdims=1):
    axis = tuple(axes) if axes else None
    exact = REDUCTIONS[op_type](x.astype(np.float64), axis=axis, keepdims=bool(keepdims))
    return np.asarray(exact).astype(x.dtype)


@pytest.mark.parametrize("op_type", REDUCTIONS)
@pytest.mark.parametrize(
    ("axes", "keepdims"),
    [([], 0), ([0], 1), ([1], 0), ([-1], 1), ([2, 3], 0), ([3, 1], 1), ([0, 2], 0), ([0, 2, 3], 1)],
)
def test_any_set_of_axes_is_reduced(op_type, keepdims, axes):
    x = floats(2, 3, 1, 5) if op_type == "ReduceProd" else floats(2, 3, 4, 5)
    x = np.abs(x) if op_type == "ReduceLogSum" else x
    expected = reduced(op_type, x, axes, keepdims)
    check_operator(op_type, x, ints(*axes), keepdims=keepdims, expected=expected, **CLOSE)


@pytest.mark.parametrize("op_type", REDUCTIONS)
def test_axes_that_lie_apart_are_reduced_in_stages(op_type):
    x = 1 + sample(np.float64, 2, 3, 2, 1, 3, 2, 5) / 9
    expected = reduced(op_type, x, [0, 2, 3, 6])
    check_operator(op_type, x, ints(0, 2, 3, 6), expected=expected, rtol=1e-14)


@pytest.mark.parametrize("op_type", REDUCTIONS)
@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_number_type_is_reduced(op_type, dtype):
    x = np.array([[1, 2, 5, 1, 2], [3, 4, 3, 1, 1]], dtype)
    check_operator(op_type, x, ints(1), expected=reduced(op_type, x, [1]), **CLOSE)


@pytest.mark.parametrize(
    ("op_type", "values", "result"),
    [
        ("ReduceSum", [2**53, 1], 2**53 + 1),
        ("ReduceSum", [2**63 - 1, 1], -(2**63)),
        ("ReduceProd", [2**62 + 1, -4], -4),
        ("ReduceMean", [2**63 - 1, 2**63 - 3], 2**63 - 2),
        ("ReduceMean", [-3, -4], -3),
        ("ReduceMax", [-(2**63), 1 - 2**63], 1 - 2**63),
        ("ReduceL1", [-(2**53), 1], 2**53 + 1),
        ("ReduceSumSquare", [-(2**31) - 1, 1], (2**31 + 1) ** 2 + 1),
        ("ReduceLogSumExp", [1000, 1000, 1000], 1001),
        ("ReduceLogSum", [0], -(2**63)),
        ("ReduceL2", [2**63 - 1, 2**63 - 1], 2**63 - 1),
    ],
)
def test_integers_are_exact_and_overflow_is_defined(op_type, values, result):
    check_operator(op_type, np.int64(values), expected=np.int64([result]))


def test_booleans_have_a_maximum_and_a_minimum():
    x = np.array([[True, False], [False, False], [True, True]])
    check_operator("ReduceMax", x, ints(1), keepdims=0, expected=x.any(1))
    check_operator("ReduceMin", x, ints(1), keepdims=0, expected=x.all(1))


@pytest.mark.parametrize("op_type", REDUCTIONS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_in_any_place_reaches_the_result(op_type, dtype):
    x = np.where(np.eye(11, 12), np.nan, 1).astype(dtype)
    check_operator(op_type, x, ints(0), expected=reduced(op_type, x, [0]), **CLOSE)


@pytest.mark.parametrize(
    ("op_type", "dtype", "identity"),
    [
        ("ReduceSum", np.float32, 0),
        ("ReduceL2", np.float32, 0),
        ("ReduceL1", np.int64, 0),
        ("ReduceSumSquare", np.float64, 0),
        ("ReduceLogSum", np.float32, -np.inf),
        ("ReduceLogSumExp", np.float32, -np.inf),
        ("ReduceMax", np.bool_, False),
        ("ReduceMin", np.bool_, True),
        ("ReduceProd", np.float32, 1),
        ("ReduceMax", np.float32, -np.inf),
        ("ReduceMin", np.float32, np.inf),
        ("ReduceMean", np.float32, np.nan),
        ("ReduceMax", np.int32, -(2**31)),
        ("ReduceMean", np.int32, 0),
    ],
)
def test_an_empty_axis_gives_the_identity(op_type, dtype, identity):
    x = sample(dtype, 2, 0, 3)
    check_operator(op_type, x, ints(1), expected=np.full((2, 1, 3), identity, dtype))
    check_operator(op_type, x, ints(2), expected=sample(dtype, 2, 0, 1))


@pytest.mark.parametrize("op_type", REDUCTIONS)
def test_no_axes_may_mean_none_and_a_scalar_has_none(op_type):
    for x, attributes in [(floats(2, 3), {"noop_with_empty_axes": 1}), (floats(), {})]:
        with np.errstate(invalid="ignore"):
            expected = reduced(op_type, x[..., None], [-1], keepdims=0)
        check_operator(op_type, x, expected=expected, **attributes, **CLOSE)


@pytest.mark.parametrize(
    ("op_type", "opset"), [("ReduceSum", 7), ("ReduceSum", 12), ("ReduceMean", 17)]
)
def test_axes_are_an_attribute_in_older_opsets(op_type, opset):
    x = floats(2, 3, 4)
    check_operator(
        op_type, x, axes=[0, -1], opset=opset, expected=reduced(op_type, x, [0, 2]), **CLOSE
    )


@pytest.mark.parametrize("keepdims", [0, 1])
def test_axes_may_be_fed(keepdims):
    x = floats(2, 3, 4)
    check_operator("ReduceMax", x, np.int64([1]), keepdims=keepdims)


@pytest.mark.parametrize("op_type", ["ReduceMean", "ReduceMin", "ReduceL2", "ReduceLogSumExp"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2, 3, 30001), [2]),
        ((1, 1100, 259), [1]),
        ((9, 50, 301), [2]),
        ((3, 70, 601), []),
        ((5, 3, 9001), [0, 2]),
    ],
)
def test_long_lines_are_split_over_threads(op_type, shape, axes):
    x = floats(*shape)
    check_large(op_type, x, ints(*axes), expected=reduced(op_type, x, axes), **CLOSE)


EXTREMES = [
    ([1000, 1000], 1000 + np.log(2)),
    ([-1000, -1000], -1000 + np.log(2)),
    ([-np.inf, 3], 3),
    ([-np.inf, -np.inf], -np.inf),
    ([np.inf, np.inf], np.inf),
    ([np.inf, -np.inf], np.inf),
    ([np.inf, np.nan], np.nan),
    ([np.nan, 1], np.nan),
]


@pytest.mark.parametrize("gap", [0, 9000])
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_log_sum_exp_is_stable_and_takes_infinities(gap, dtype):
    pairs, results = (np.array(column, dtype) for column in zip(*EXTREMES, strict=True))
    x = np.insert(pairs, [1] * gap, -np.inf, axis=1)
    check_operator("ReduceLogSumExp", x, ints(1), keepdims=0, expected=results, **CLOSE)

    expected = np.column_stack([pairs[:, :1].repeat(gap + 1, 1), results])
    check_operator("LogCumSumExp", x, axis=1, opset=29, expected=expected, **CLOSE)


def test_a_long_sum_does_not_drift():
    x = np.full((2**21, 2), 0.1, np.float32)
    check_operator("ReduceMean", x, ints(0), expected=x[:1], rtol=512 * 2.0**-24)


def place_of_extreme(op_type, x, axis, last=0, keepdims=1):
    find = np.argmax if op_type == "ArgMax" else np.argmin
    place = find(np.flip(x, axis) if last else x, axis, keepdims=bool(keepdims))
    return x.shape[axis] - 1 - place if last else place


@pytest.mark.parametrize("op_type", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize(("axis", "keepdims"), [(0, 0), (1, 1), (-1, 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint64])
def test_the_first_or_last_extreme_is_found_and_nan_is_the_most_extreme(
    op_type, last, axis, keepdims, dtype
):
    x = (sample(np.uint8, 3, 9, 70) % 5).astype(dtype)
    if dtype in FLOATS:
        x[1, 2:4, 5:7] = np.nan
    expected = place_of_extreme(op_type, x, axis, last, keepdims)
    check_operator(
        op_type, x, axis=axis, keepdims=keepdims, select_last_index=last, expected=expected
    )


@pytest.mark.parametrize("op_type", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_extremes_are_found_anywhere_in_a_long_line(op_type, last, dtype):
    x = sample(np.int8, 9, 1000).astype(dtype)
    if dtype == np.int64:
        x += 2**62
    else:
        x[0, [300, 301, 800]] = np.nan
    expected = place_of_extreme(op_type, x, 1, last)
    check_operator(op_type, x, axis=1, select_last_index=last, expected=expected)


def test_extremes_are_found_on_many_threads():
    x = floats(2, 21, 50, 70)
    check_large("ArgMax", x, axis=1, expected=place_of_extreme("ArgMax", x, 1))


def test_an_empty_axis_has_no_extreme():
    check_operator("ArgMax", floats(3, 0), expected=np.zeros((1, 0), np.int64))
    check_operator_error("nothing to choose from", "ArgMax", floats(0, 3))


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.uint64])
def test_running_sums_go_either_way_along_any_axis(exclusive, reverse, axis, dtype):
    x = sample(np.uint8, 2, 5, 70).astype(dtype)
    check_operator("CumSum", x, np.int32(axis), exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, np.float64), (-1, np.int64)])
def test_running_products_go_either_way_along_any_axis(exclusive, reverse, axis, dtype):
    x = np.array([-2, 1, 2, 4], dtype)[sample(np.uint8, 3, 4, 5) % 4]
    forward = np.flip(x, axis) if reverse else x
    products = np.cumprod(forward, axis) // (forward if exclusive else 1)
    expected = np.flip(products, axis) if reverse else products
    flags = {"exclusive": exclusive, "reverse": reverse}
    check_operator("CumProd", x, np.int64(axis), opset=26, expected=expected, **flags)


@pytest.mark.parametrize("attributes", [{}, {"axis": 1}, {"axis": -1}])
def test_a_running_log_sum_exp_goes_along_any_axis(attributes):
    x = floats(3, 60, 150) * 9
    expected = np.float32(np.logaddexp.accumulate(np.float64(x), attributes.get("axis", 0)))
    check_large("LogCumSumExp", x, opset=29, expected=expected, **attributes, **CLOSE)


@pytest.mark.parametrize("x", [np.linspace(0, 3, 200000), np.float64([-30, 0, -20])])
def test_a_running_log_sum_exp_neither_drifts_nor_loses_small_terms(x):
    expected = np.float32(np.logaddexp.accumulate(x))
    check_operator("LogCumSumExp", np.float32(x), opset=29, expected=expected, rtol=1e-6)


def test_running_sums_of_integers_wrap():
    check_operator(
        "CumSum",
        np.int32([2**31 - 1, 1, -1]),
        ints(0),
        expected=np.int32([2**31 - 1, -(2**31), 2**31 - 1]),
    )


@pytest.mark.parametrize("shape", [(3, 100, 201), (2, 0, 3)])
def test_running_sums_are_split_over_threads(shape):
    x = floats(*shape)
    check_large("CumSum", x, ints(1), expected=np.cumsum(x, 1))


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        ("axis 2, which is out of range", "ReduceSum", [ints(2)], {}),
        ("axis 1 twice", "ReduceSum", [np.int64([1, -1])], {}),
        ("axis -3, which is out of range", "ArgMin", [], {"axis": -3}),
        ("axis 2, which is out of range", "CumSum", [np.int64(2)], {}),
        ("needs one axis", "CumSum", [ints(0, 1)], {}),
    ],
)
def test_bad_axes_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, floats(2, 3), *inputs, **attributes)
