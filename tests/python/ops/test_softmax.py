import numpy as np
import pytest

from tests.python.models import FLOATS, check_operator, check_operator_error, floats, sample
from tests.python.ops.images import check_in_channel_windows, check_large


def close(dtype=np.float32):
    return dict.fromkeys(["rtol", "atol"], 20 * np.finfo(dtype).eps)


def softmax(op_type, x, axis):
    shifted = x.astype(np.float64) - x.max(axis, keepdims=True)
    logarithm = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return (logarithm if op_type == "LogSoftmax" else np.exp(logarithm)).astype(x.dtype)


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_softmax_runs_along_any_axis_without_overflow(op_type, dtype, axis):
    x = sample(dtype, 2, 19, 1, 37) * 3 + 1000
    x[0, 3, 0, 5] = -np.inf if axis != 2 else 0
    check_operator(op_type, x, axis=axis, expected=softmax(op_type, x, axis), **close(dtype))


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    ("opset", "attributes", "axes"),
    [(7, {}, (1, 2)), (12, {"axis": 0}, (0, 1, 2)), (12, {"axis": -1}, 2), (13, {}, 2)],
)
def test_softmax_flattens_before_opset_13(op_type, opset, attributes, axes):
    x = floats(2, 3, 4)
    check_operator(
        op_type, x, opset=opset, expected=softmax(op_type, x, axes), **attributes, **close()
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_keeps_nan_to_its_line(dtype):
    x = np.array([[0, np.nan], [-np.inf, -np.inf], [1, 1]], dtype)
    expected = np.array([[np.nan, np.nan], [np.nan, np.nan], [0.5, 0.5]], dtype)
    check_operator("Softmax", x, expected=expected)


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("axis", [1, 2])
def test_a_large_softmax_is_split_over_threads(op_type, axis):
    x = floats(3, 16, 1301)
    check_large(op_type, x, axis=axis, expected=softmax(op_type, x, axis), **close())


@pytest.mark.parametrize("checker", [check_large, check_in_channel_windows])
def test_softmax_runs_over_the_channels_of_large_images(checker):
    x = floats(2, 12, 95, 97)
    checker("Softmax", x, axis=1, expected=softmax("Softmax", x, 1), **close())


@pytest.mark.parametrize(("dtype", "margin"), [(np.float32, 30), (np.float64, 60)])
@pytest.mark.parametrize("size", [3, 70])
def test_log_softmax_keeps_tiny_logarithms(dtype, margin, size):
    x = (np.eye(size) - 1) * margin
    expected = dtype(x - np.log1p((size - 1) * np.exp(-margin)))
    check_operator("LogSoftmax", dtype(x), expected=expected, rtol=1e-5)
    check_operator(
        "LogSoftmax",
        np.zeros_like(expected),
        expected=0 * expected - dtype(np.log(size)),
        **close(dtype),
    )


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 3, 0)])
def test_softmax_of_nothing_is_empty(shape):
    check_operator("Softmax", floats(*shape), expected=floats(*shape))


def test_softmax_refuses_an_axis_out_of_range():
    check_operator_error("axis 3, which is out of range", "Softmax", floats(2, 6, 4), axis=3)


def hardmax(x, axis):
    y = np.zeros_like(x)
    np.put_along_axis(y, x.argmax(axis, keepdims=True), 1, axis)
    return y


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", [np.float16, *FLOATS])
def test_hardmax_marks_the_first_maximum(axis, dtype):
    x = (sample(np.uint8, 3, 4, 5) % 3).astype(dtype)
    check_operator("Hardmax", x, axis=axis, expected=hardmax(x, axis))


@pytest.mark.parametrize(("attributes", "rows"), [({}, 3), ({"axis": 0}, 1), ({"axis": -1}, 12)])
def test_hardmax_flattens_before_opset_13(attributes, rows):
    x = np.float32(sample(np.uint8, 3, 4, 5) % 7)
    expected = hardmax(x.reshape(rows, -1), 1).reshape(x.shape)
    check_operator("Hardmax", x, opset=11, expected=expected, **attributes)


def test_hardmax_of_nothing_is_empty():
    check_operator("Hardmax", floats(2, 0), expected=floats(2, 0))
