import itertools

import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    assert_same,
    check_operator,
    check_operator_error,
    floats,
    ints,
    load,
    make_model,
    node,
    sample,
)

LEAST = -(2**63)
MOST = 2**63 - 1


def sliced(x, start, end, step):
    """NumPy's slice, but for two rules of a backward one: it starts at 0 at the least, and the
    largest integer is the end, as it is in ONNX Runtime."""
    if step < 0:
        start, end = max(start, -len(x)), None if end == MOST else end
    return x[start:end:step]


@pytest.mark.parametrize("step", [1, 2, 3, MOST, -1, -2, LEAST])
def test_every_bound_gives_the_right_elements_and_the_right_symbolic_size(step):
    bounds = [LEAST, -7, -2, -1, 0, 1, 3, 7, MOST]
    pairs = list(itertools.product(bounds, repeat=2))
    inputs = {str(bound): ints(bound) for bound in bounds} | {"step": ints(step), "x": floats(1)}
    nodes = []
    for i, (start, end) in enumerate(pairs):
        nodes += [
            node("Slice", f"x {start} {end} _ step", f"y{i}"),
            node("Shape", f"y{i}", f"n{i}"),
        ]
    outputs = [each.output[0] for each in nodes]
    session = load(make_model(nodes, inputs, outputs=outputs, dynamic=True))

    for x in map(floats, [0, 1, 2, 5, 9]):
        parts = [sliced(x, start, end, step) for start, end in pairs]
        expected = [value for part in parts for value in (part, np.int64(part.shape))]
        assert_same(session.run(None, {"x": x}), expected)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_slice_takes_bounds_that_are_fed(index_type, dtype):
    lists = np.array([[4, 1], [0, 9], [-1, 0], [-2, 1]], index_type)
    check_operator("Slice", sample(dtype, 3, 4, 5), *lists)


def test_the_largest_int32_ends_a_backward_slice_too():
    x = floats(4)
    check_operator("Slice", x, *np.int32([[-1], [2**31 - 1], [0], [-1]]), expected=x[::-1])


@pytest.mark.parametrize("axes", [{}, {"axes": [2, 0]}])
def test_slice_reads_attributes_before_opset_10(axes):
    check_operator("Slice", floats(3, 4, 5), starts=[1, -2], ends=[1000, -1], opset=9, **axes)


@pytest.mark.parametrize(
    ("inputs", "opset", "attributes", "sizes"),
    [
        ([], 7, {}, [3, 3]),
        ([], 11, {"split": [1, 5]}, [1, 5]),
        ([], 13, {}, [2, 2, 2]),
        ([ints(4, 0, 2)], 13, {}, [4, 0, 2]),
        ([np.int64([5, 1])], 18, {}, [5, 1]),
        ([], 18, {"num_outputs": 1}, [6]),
        ([], 18, {"num_outputs": 4}, [2, 2, 2, 0]),
    ],
)
@pytest.mark.parametrize("axis", [0, -1])
def test_split_in_every_form(axis, inputs, opset, attributes, sizes):
    x = floats(6, 2, 6)
    expected = np.split(x, np.cumsum(sizes)[:-1], axis)
    options = {"output_count": len(sizes), "opset": opset, "expected": expected}
    check_operator("Split", x, *inputs, axis=axis, **attributes, **options)


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        ("step of zero", "Slice", [ints(0), ints(1), ints(0), ints(0)], {}),
        ("twice", "Slice", [ints(0, 0), ints(1, 1), ints(0, -1)], {}),
        ("axis 1", "Slice", [ints(0, 0), ints(1, 1)], {}),
        (r"shape \(1\)", "Slice", [np.int64([0]), np.int64([1, 1])], {}),
        ("cannot split", "Split", [], {"output_count": 2, "opset": 13}),
        ("cannot split", "Split", [], {"output_count": 4, "num_outputs": 4}),
        ("cannot split", "Split", [ints(2, 2)], {"output_count": 2}),
        ("cannot split", "Split", [np.int64([6, -1])], {"output_count": 2}),
        (r"shape \(2\)", "Split", [ints(5)], {"output_count": 2}),
        ("'num_outputs' is 3", "Split", [], {"output_count": 2, "num_outputs": 3}),
    ],
)
def test_bad_cuts_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, floats(5), *inputs, **attributes)
