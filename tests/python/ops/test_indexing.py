import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    Weight,
    check,
    check_operator,
    check_operator_error,
    floats,
    ints,
    node,
    sample,
)
from tests.python.ops.images import check_large
from tests.python.steps import steps_of


def indices(extent, *shape):
    """Indices from both ends of an axis."""
    return np.asarray(sample(np.int64, *shape) % (2 * extent) - extent)


@pytest.mark.parametrize("wrap", [np.asarray, Weight])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (0,), (7,), (2, 3)])
def test_gather_takes_indices_of_any_shape(shape, axis, wrap):
    data = floats(3, 4, 5)
    chosen = indices(data.shape[axis], *shape)
    check_operator("Gather", data, wrap(chosen), axis=axis, expected=np.take(data, chosen, axis))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_gather_looks_up_embeddings(index_type, dtype):
    check_operator("Gather", Weight(sample(dtype, 50, 384)), indices(50, 2, 64).astype(index_type))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    ("shape", "axis"), [((6, 4, 5), 0), ((2, 9, 3), 1), ((1, 1, 1), -1), ((3, 0, 5), 2)]
)
def test_gather_elements_takes_indices_smaller_than_the_data(shape, axis, dtype):
    data = sample(dtype, 3, 4, 5)
    chosen = indices(data.shape[axis], *shape)
    coordinates = list(np.indices(shape))
    coordinates[axis] = chosen
    check_operator("GatherElements", data, chosen, axis=axis, expected=data[tuple(coordinates)])


@pytest.mark.parametrize(
    ("shape", "batch_dims"),
    [
        ((1,), 0),
        ((4,), 0),
        ((5, 2), 0),
        ((2, 3, 4), 0),
        ((3, 1), 1),
        ((3, 2, 2), 1),
        ((3, 4, 6, 1), 2),
    ],
)
def test_gather_nd(shape, batch_dims):
    check_operator("GatherND", floats(3, 4, 5, 6), indices(3, *shape), batch_dims=batch_dims)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(1,), (3,), (0, 2), (4, 2), (2, 2, 1)])
def test_scatter_nd_replaces_elements_and_slices(shape, dtype):
    data = sample(dtype, 3, 4, 5)
    updates = sample(dtype, *shape[:-1], *data.shape[shape[-1] :], seed=1)
    check_operator("ScatterND", data, indices(3, *shape), updates)


@pytest.mark.parametrize(("op_type", "opset"), [("Scatter", 9), ("ScatterElements", 18)])
@pytest.mark.parametrize("axis", [0, -1])
def test_the_last_update_to_an_element_wins(op_type, opset, axis):
    data, chosen, updates = floats(4, 5), indices(4, 3, 4), floats(3, 4)
    expected = data.copy()
    for (row, column), index in np.ndenumerate(chosen):
        expected[(index, column) if axis == 0 else (row, index)] = updates[row, column]
    check_operator(op_type, data, chosen, updates, axis=axis, opset=opset, expected=expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint64, np.bool_])
@pytest.mark.parametrize(
    ("reduction", "function"),
    [("add", np.add), ("mul", np.multiply), ("max", np.maximum), ("min", np.minimum)],
)
def test_scatters_reduce_repeated_indices(reduction, function, dtype):
    data, rows, updates = sample(dtype, 3, 4), indices(3, 7, 1), sample(dtype, 7, 4)
    expected = data.copy()
    function.at(expected, rows[:, 0], updates)
    check_operator("ScatterND", data, rows, updates, reduction=reduction, expected=expected)
    each = rows.repeat(4, axis=1)
    check_operator("ScatterElements", data, each, updates, reduction=reduction, expected=expected)


@pytest.mark.parametrize(
    ("data", "updates", "expected"),
    [
        (np.float32([1, 2, 3]), [3, 5, 7], [3, 2, 5]),
        (np.int8([-128, 5, 127]), [-128, -127, 126], [-128, 5, 126]),
        (np.uint64([2**64 - 1, 5, 0]), [2**64 - 1, 2**64 - 4, 3], [2**64 - 2, 5, 1]),
    ],
)
def test_a_scattered_mean_includes_the_data_and_rounds_down(data, updates, expected):
    updates, expected = np.array(updates, data.dtype), np.array(expected, data.dtype)
    inputs = (data, np.int64([0, 0, 2]), updates)
    check_operator("ScatterElements", *inputs, reduction="mean", opset=29, expected=expected)


def test_a_scatter_spares_data_that_its_updates_are_a_view_of():
    nodes = [
        node("Neg", "x", "data"),
        node("Slice", "data start end", "updates"),
        node("ScatterND", "data rows updates", "scattered"),
        node("Neg", "scattered", "y"),
    ]
    check(
        nodes, {"x": floats(3, 4), "rows": np.int64([[1], [2]]), "start": ints(0), "end": ints(2)}
    )


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(0, 3), (9,), (2, 3, 4), (7, 5003)])
def test_non_zero_lists_coordinates_in_row_major_order(shape, dtype):
    check_operator("NonZero", sample(bool, *shape).astype(dtype))


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32([-0.0, np.nan, 1e-45]), np.int64([[1, 2]])),
        (np.float32(3), np.zeros((0, 1), np.int64)),
        (np.float32(0), np.zeros((0, 0), np.int64)),
    ],
)
def test_non_zero_of_special_values_and_scalars(x, expected):
    check_operator("NonZero", x, expected=expected)


def test_work_resumes_after_non_zero():
    nodes = [
        node("NonZero", "mask", "found"),
        node("Transpose", "found", "tuples"),
        node("GatherND", "x tuples", "y"),
    ]
    check(nodes, {"mask": sample(bool, 4, 5), "x": floats(4, 5, 2)})


STRINGS = np.array([["a", "", "a string too long to be stored in place"], ["é", "b", ""]], object)
COMPLEX = np.complex128([[1j, 0, 2], [3 - 1j, 4, 0]])


@pytest.mark.parametrize("x", [STRINGS, COMPLEX, COMPLEX.astype(np.complex64)])
def test_strings_and_complex_numbers_are_indexed(x):
    places = np.int32([[2, 0, 2], [1, -1, 0]])
    check_operator("Gather", x, places, axis=1, expected=x[:, places])
    check_operator("GatherElements", x, places, axis=1, expected=np.take_along_axis(x, places, 1))
    check_operator("GatherND", x, np.int32([[1], [0]]), opset=29, expected=x[::-1])
    check_operator("ScatterND", x, np.int32([[0]]), x[1:], opset=29, expected=x[[1, 1]])
    check_operator("Compress", x, np.array([False, True]), axis=0, expected=x[1:])
    check_operator("NonZero", x, expected=np.array(np.nonzero(x.astype(bool))))


@pytest.mark.parametrize(("reduction", "function"), [("add", np.add), ("mul", np.multiply)])
def test_complex_updates_are_added_and_multiplied(reduction, function):
    expected = COMPLEX.copy()
    function.at(expected, [0, 0], COMPLEX)
    check_operator(
        "ScatterND", COMPLEX, np.int64([[0], [0]]), COMPLEX, reduction=reduction, expected=expected
    )


def test_an_empty_tuple_addresses_the_whole_tensor():
    x, updates = sample(np.int32, 2, 3), sample(np.int32, 4, 2, 3)
    tuples = np.zeros((4, 0), np.int64)
    check_operator("ScatterND", x, tuples, updates, reduction="add", expected=x + sum(updates))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_large_gathers_and_scatters_are_split_over_threads_and_keep_their_order(axis):
    x, updates = floats(5, 33, 701), floats(5, 31, 700, seed=1)
    places = indices(x.shape[axis], *updates.shape)
    coordinates = list(np.indices(places.shape))
    coordinates[axis] = places
    check_large("GatherElements", x, places, axis=axis, expected=x[tuple(coordinates)])

    expected = x.copy()
    np.add.at(expected, tuple(coordinates), updates)
    check_large(
        "ScatterElements", x, places, updates, axis=axis, reduction="add", expected=expected
    )


def test_the_last_of_many_rows_wins_on_any_number_of_threads():
    x, places, updates = floats(9, 515), indices(9, 300, 1), floats(300, 515)
    expected = x.copy()
    for place, row in zip(places, updates, strict=True):
        expected[place] = row
    check_large("ScatterND", x, places, updates, expected=expected)


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("mask", [[], [0, 0], [1], [1, 0, 1], [0, 1, 1, 0, 0]])
def test_compress_takes_a_mask_of_any_length(axis, mask):
    x, mask = floats(3, 2, 4), np.array(mask, bool)
    attributes = {} if axis is None else {"axis": axis}
    check_operator("Compress", x, mask, expected=np.compress(mask, x, axis), **attributes)


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        ("index 3", "Gather", [floats(3), np.int64([0, 3])], {}),
        ("index -4", "Gather", [floats(3), ints(-4)], {}),
        ("index 0", "Gather", [floats(0, 2), np.int32([0])], {}),
        ("axis 0", "Gather", [floats(), np.int64([0])], {}),
        (f"index {-(2**63)}", "GatherElements", [floats(3), np.int64([-(2**63)])], {}),
        ("reach past", "GatherElements", [floats(3, 2), indices(3, 1, 3)], {}),
        ("rank 2", "GatherElements", [floats(3, 2), indices(3, 1)], {}),
        ("index 2", "GatherND", [floats(3, 2), np.int64([2, 2])], {}),
        ("cannot index", "GatherND", [floats(3, 2), indices(2, 3)], {}),
        ("cannot index", "GatherND", [floats(3, 2), indices(2, 2, 1)], {"batch_dims": 1}),
        ("cannot index", "GatherND", [floats(3, 2), indices(2, 1)], {"batch_dims": -1}),
        ("index 3", "ScatterND", [floats(3), np.int64([[3]]), floats(1)], {}),
        (r"shape \(1,2\)", "ScatterND", [floats(3, 2), indices(3, 1, 1), floats(1, 3)], {}),
        ("int64 updates", "ScatterND", [floats(3), indices(3, 1, 1), indices(3, 1)], {}),
        (r"shape \(2\)", "ScatterElements", [floats(3), indices(3, 2), floats(1)], {}),
        ("index 3", "Compress", [floats(3), np.ones(4, bool)], {}),
        ("rank 1", "Compress", [floats(3), np.ones((1, 3), bool)], {}),
        ("string", "ScatterND", [STRINGS, np.int64([[0]]), STRINGS[:1]], {"reduction": "add"}),
        ("complex128", "ScatterND", [COMPLEX, np.int64([[0]]), COMPLEX[:1]], {"reduction": "max"}),
        ("'xor'", "ScatterElements", [floats(3), indices(3, 1), floats(1)], {"reduction": "xor"}),
    ],
)
def test_bad_indices_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, *inputs, **attributes)


def test_a_profile_counts_only_the_rows_that_a_gather_reads():
    inputs = {"table": Weight(floats(1000, 8)), "rows": np.array([3, 7], np.int64)}
    (step,) = steps_of([node("Gather", "table rows", "y")], inputs)
    assert step.bytes == 2 * (2 * 8 * 4) + 2 * 8
