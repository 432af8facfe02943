import numpy as np
import pytest

from tests.python.models import check_operator, check_operator_error, floats, sample

TYPES = [np.bool_, np.float32, np.complex128, object]


def elements(dtype, *shape, seed=0):
    x = sample(np.int8, *shape, seed=seed)
    return x.astype(str).astype(object) if dtype is object else (x % 3).astype(dtype)


@pytest.mark.parametrize("time_axis", [0, 1])
@pytest.mark.parametrize("rest", [(), (2, 3), (0,)])
@pytest.mark.parametrize("dtype", TYPES)
def test_each_sequence_is_reversed_as_far_as_its_length(time_axis, rest, dtype):
    x, lengths = elements(dtype, 4, 5, *rest), np.int64([5, 0, 1, 4])
    expected = x.copy()
    for sequence, length in zip(expected, lengths, strict=True):
        sequence[:length] = sequence[:length][::-1].copy()
    if time_axis == 0:
        x, expected = x.swapaxes(0, 1), expected.swapaxes(0, 1)
    axes = {"time_axis": time_axis, "batch_axis": 1 - time_axis}
    check_operator("ReverseSequence", x, lengths, expected=expected, **axes)


@pytest.mark.parametrize(
    ("message", "lengths", "attributes"),
    [
        ("length of 4 for a sequence of 3", [1, 4], {}),
        ("length of -1", [-1, 1], {}),
        (r"shape \(2\)", [1], {}),
        ("one must be 0 and the other 1", [1, 1], {"batch_axis": 0}),
    ],
)
def test_bad_lengths_are_refused(message, lengths, attributes):
    check_operator_error(message, "ReverseSequence", floats(3, 2), np.int64(lengths), **attributes)


@pytest.mark.parametrize(
    ("mode", "starts"), [("linear", None), ("linear", [2, 0]), ("circular", [2**62, -1])]
)
@pytest.mark.parametrize("axis", [1, -2, 3])
@pytest.mark.parametrize("dtype", [np.float16, object])
def test_a_cache_is_written_from_each_start(mode, starts, axis, dtype):
    cache = elements(dtype, 2, 5, 5, 5)
    update = elements(dtype, 2, 5, 5, 5, seed=1).take(range(3), axis)
    expected = cache.copy()
    for b, start in enumerate(starts or [0, 0]):
        places = (start + np.arange(3)) % 5
        np.moveaxis(expected, axis, 1)[b, places] = np.moveaxis(update, axis, 1)[b]
    starts = starts and np.int64(starts)
    check_operator(
        "TensorScatter", cache, update, starts, axis=axis, mode=mode, opset=24, expected=expected
    )


def test_an_empty_update_leaves_the_cache():
    cache = floats(1, 3, 2)
    check_operator("TensorScatter", cache, floats(1, 0, 2), opset=24, expected=cache)


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        ("2 steps at index 2 of a cache that holds 3", [floats(1, 2, 2), np.int64([2])], {}),
        ("index -1", [floats(1, 2, 2), np.int64([-1])], {}),
        (r"shape \(1,3,2\)", [floats(1, 4, 2)], {"mode": "circular"}),
        (r"shape \(1\)", [floats(1, 2, 2), np.int64([0, 0])], {}),
        ("batch axis", [floats(1, 3, 2)], {"axis": 0}),
    ],
)
def test_bad_updates_are_refused(message, inputs, attributes):
    check_operator_error(message, "TensorScatter", floats(1, 3, 2), *inputs, opset=24, **attributes)
