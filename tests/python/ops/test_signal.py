import numpy as np
import pytest
from onnx import TensorProto

from tests.python.models import (
    Weight,
    check_operator,
    check_operator_error,
    floats,
    one_node,
    run,
    sample,
)
from tests.python.ops.images import check_large


def to_complex(x):
    return x.astype(np.float64) @ np.array([1, 1j])[: x.shape[-1]]


def expect(values, dtype=np.float32):
    """The expected signal, and a tolerance of some roundings of its largest element."""
    parts = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    tolerance = 8 * np.finfo(dtype).eps * np.abs(values).max(initial=0)
    return {"expected": np.stack(parts, axis=-1).astype(dtype), "atol": tolerance}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [1, 2, 3, 8, 11, 49, 64, 97, 210, 400, 1009])
@pytest.mark.parametrize(("inverse", "function"), [(0, np.fft.fft), (1, np.fft.ifft)])
def test_a_transform_may_have_any_length(dtype, length, inverse, function):
    x = sample(dtype, 11, length, 2)
    check_operator("DFT", x, inverse=inverse, **expect(function(to_complex(x)), dtype))


@pytest.mark.parametrize("shape", [(1, 16384, 2), (3, 10007, 1), (203, 96, 1)])
def test_large_transforms_are_split_over_threads(shape):
    x = floats(*shape)
    check_large("DFT", x, **expect(np.fft.fft(to_complex(x))))


@pytest.mark.parametrize("axis", [0, 1, -2])
@pytest.mark.parametrize("length", [None, 3, 4, 13, 16])
@pytest.mark.parametrize(
    ("parts", "attributes", "function"),
    [
        (1, {}, np.fft.fft),
        (1, {"inverse": 1}, np.fft.ifft),
        (1, {"onesided": 1}, np.fft.rfft),
        (2, {"onesided": 1, "inverse": 1}, np.fft.irfft),
    ],
)
def test_any_axis_is_cut_or_padded_to_the_length(axis, length, parts, attributes, function):
    x = floats(5, 6, 7, parts)
    values = function(to_complex(x) if parts == 2 else np.float64(x[..., 0]), length, axis % 4)
    inputs = [None if length is None else np.int32(length), np.int64(axis)]
    check_operator("DFT", x, *inputs, **attributes, **expect(values))


@pytest.mark.parametrize(
    ("opset", "attributes", "axis"), [(17, {}, 1), (17, {"axis": 0}, 0), (20, {}, 2)]
)
def test_the_default_axis_changed_at_opset_20(opset, attributes, axis):
    x = floats(3, 4, 5, 2)
    values = np.fft.fft(to_complex(x), axis=axis)
    check_operator("DFT", x, opset=opset, **attributes, **expect(values))


def test_a_line_is_untouched_by_its_neighbours():
    x = floats(9, 22, 1)
    [alone] = run(*one_node("DFT", x[4:5]))
    x[3], x[5] = np.nan, 1e30
    np.testing.assert_array_equal(run(*one_node("DFT", x))[0][4:5], alone)


def test_a_transform_may_be_of_nothing():
    check_operator("DFT", floats(0, 4, 1), expected=floats(0, 4, 2))
    check_operator("DFT", floats(2, 0, 1), np.int64(3), expected=np.zeros((2, 3, 2), np.float32))


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        (r"1 \(real\) or 2", [floats(1, 4, 3)], {}),
        ("to be real", [floats(1, 4, 2)], {"onesided": 1}),
        ("to be complex", [floats(1, 4, 1)], {"onesided": 1, "inverse": 1}),
        ("too few points", [floats(1, 1, 2)], {"onesided": 1, "inverse": 1}),
        ("dft_length 0", [floats(1, 4, 1), np.int64(0)], {}),
        ("single number", [floats(1, 4, 1), np.int64([4, 4])], {}),
        ("1099511627776 points", [floats(1, 4, 1), np.int64(2**40)], {}),
        ("imaginary parts", [floats(1, 4, 1), None, np.int64(-1)], {}),
        ("out of range", [floats(1, 4, 1), None, np.int64(3)], {}),
    ],
)
def test_bad_transforms_are_refused(message, inputs, attributes):
    check_operator_error(message, "DFT", *inputs, **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize(
    ("step", "windowed", "length"),
    [(160, True, 400), (7, True, None), (2**62, False, 33), (1, False, None)],
)
def test_frames_take_their_length_from_any_input(dtype, parts, onesided, step, windowed, length):
    x = sample(dtype, 2, 2000, parts)
    window = sample(dtype, length or 26) if windowed else np.ones(length or 2000)
    frames = [to_complex(x)[:, i : i + len(window)] for i in range(0, 2001 - len(window), step)]
    values = np.fft.fft(np.stack(frames, axis=1) * window)
    values = values[..., : len(window) // 2 + 1] if onesided else values
    inputs = [np.int64(step), window if windowed else None, length and Weight(np.int64(length))]
    check_operator("STFT", x, *inputs, onesided=onesided, **expect(values, dtype))


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ("frame_step 0", [np.int64(0)]),
        ("cannot take frames", [np.int64(1), floats(9)]),
        ("cannot take frames", [np.int64(1), floats(0)]),
        (r"shape \(4\)", [np.int64(1), floats(3), np.int64(4)]),
    ],
)
def test_bad_frames_are_refused(message, inputs):
    check_operator_error(message, "STFT", floats(1, 8, 1), *inputs)


@pytest.mark.parametrize(
    ("op_type", "opset", "function"),
    [
        ("HannWindow", 17, np.hanning),
        ("BlackmanWindow", 17, np.blackman),
        ("HammingWindow", 29, np.hamming),
        ("HammingWindow", 17, lambda size: 4 / 46 + 42 / 46 * np.hanning(size)),
    ],
)
@pytest.mark.parametrize(("size", "periodic"), [(0, 1), (1, 0), (1, 1), (9, 0), (10, 1)])
def test_windows_are_symmetric_or_periodic(op_type, opset, function, size, periodic):
    attributes = {"periodic": periodic, "output_datatype": TensorProto.DOUBLE, "opset": opset}
    expected = function(size + periodic)[:size]
    check_operator(op_type, np.int32(size), expected=expected, atol=1e-7, **attributes)


def test_a_window_may_have_any_coefficients_and_type():
    attributes = {"alpha": 5.5, "beta": 4.0, "output_datatype": TensorProto.UINT8, "opset": 29}
    check_operator("HammingWindow", np.int64(4), expected=np.uint8([1, 5, 9, 5]), **attributes)


def test_a_negative_window_is_refused():
    check_operator_error("size -1", "HannWindow", np.int64(-1))


@pytest.mark.parametrize("output_type", [TensorProto.FLOAT, TensorProto.FLOAT16])
@pytest.mark.parametrize("sizes", [(80, 400, 16000), (5, 17, 22050), (0, 8, 16000)])
def test_mel_bands_are_triangles(output_type, sizes):
    inputs = [*np.int32(sizes), *np.float64([20, 8000])]
    check_operator("MelWeightMatrix", *inputs, output_datatype=output_type)


def test_mel_bands_end_with_the_spectrum_and_take_their_type_from_the_attribute():
    inputs = [*np.int64([1, 4, 1000]), *np.float16([0, 4900])]
    check_operator("MelWeightMatrix", *inputs, expected=np.float32([[0], [1 / 3], [2 / 3]]))


@pytest.mark.parametrize(
    ("message", "sizes", "edges"),
    [
        ("sample_rate 0", (2, 8, 0), (0, 10)),
        ("num_mel_bins -1", (-1, 8, 100), (0, 10)),
        ("from 10 Hz to 5 Hz", (2, 8, 100), (10, 5)),
        ("nan Hz", (2, 8, 100), (0, np.nan)),
    ],
)
def test_bad_mel_bands_are_refused(message, sizes, edges):
    check_operator_error(message, "MelWeightMatrix", *np.int64(sizes), *np.float32(edges))
