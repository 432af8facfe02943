import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    ONE_OF_EACH_SIZE,
    check_operator,
    check_operator_error,
    floats,
    ints,
    sample,
)

MODES = ["constant", "edge", "reflect", "wrap"]


def padded(x, pads, mode, **options):
    """Crops by the negative pads, and then pads by the positive ones."""
    margins = np.reshape(pads, (2, -1)).T
    kept = x[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in margins)]
    return np.pad(kept, np.maximum(margins, 0), mode, **options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("shape", "pads"),
    [
        ((4,), [0, 0]),
        ((3, 4), [1, 2, 2, 3]),
        ((3, 1), [20, 2, 17, 3]),
        ((5, 6), [-1, 2, 2, -3]),
        ((5, 6), [-1, -2, -1, 0]),
        ((0, 3), [0, 1, 0, 1]),
        ((2, 5, 70, 70), [0, 0, 1, 2, 0, 0, 3, 1]),
    ],
)
def test_every_mode_pads_and_crops(shape, pads, mode):
    x = floats(*shape)
    check_operator("Pad", x, ints(*pads), mode=mode, expected=padded(x, pads, mode))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_the_value_the_pads_and_the_axes_may_be_fed(dtype):
    check_operator(
        "Pad", sample(dtype, 2, 3, 4), np.int64([1, 0, 2, 3]), dtype(7), np.int32([-1, 0])
    )


@pytest.mark.parametrize(("size", "pads"), [(0, [1, 1]), (3, [-5, 4]), (3, [4, -5]), (3, [-3, 2])])
def test_an_input_with_nothing_left_gives_only_padding(size, pads):
    check_operator("Pad", floats(size), ints(*pads), np.float32(7), expected=np.float32([7, 7]))


@pytest.mark.parametrize(
    "values",
    [
        np.array(["", "one", "two", "pad"], object),
        np.complex128([0, 1j, 2, 3 + 4j]),
        np.array([0, -8, 7, -1], ml_dtypes.int4),
        np.array([2**-127, 1, 2, 4], ml_dtypes.float8_e8m0fnu),
    ],
)
def test_any_type_is_padded_with_a_value_or_its_default(values):
    x, pads = values[1:3], ints(1, 1)
    check_operator("Pad", x, pads, opset=25, expected=values[[0, 1, 2, 0]])
    check_operator("Pad", x, pads, values[3:].reshape(()), opset=25, expected=values[[3, 1, 2, 3]])
    check_operator("Pad", x, pads, mode="wrap", opset=25, expected=values[[2, 1, 2, 1]])


def test_the_first_opset_calls_its_pads_paddings():
    check_operator("Pad", np.float32([5]), paddings=[1, 0], opset=1, expected=np.float32([0, 5]))


def test_a_scalar_has_no_axis_to_pad():
    check_operator("Pad", floats(), ints(), expected=floats())


def test_an_empty_value_means_zero():
    check_operator("Pad", np.float32([5]), ints(1, 0), floats(0), expected=np.float32([0, 5]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_pad_reads_attributes_before_opset_11(dtype):
    x, pads = sample(dtype, 2, 3), [0, 1, 2, -1]
    expected = padded(x, pads, "constant", constant_values=1.5)
    check_operator("Pad", x, pads=pads, value=1.5, opset=7, expected=expected)


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        (r"shape \(2\)", [ints(1, 1, 1)], {}),
        (r"shape \(-1\)", [ints(-2, -2)], {}),
        ("beyond 64 bits", [ints(2**63 - 1, 1)], {}),
        ("no elements on axis 0", [ints(-3, 1)], {"mode": "edge"}),
        ("single value", [ints(1, 1), floats(2)], {}),
        ("int64 value", [ints(1, 1), np.int64(0)], {}),
        ("mode 'mirror'", [ints(1, 1)], {"mode": "mirror"}),
    ],
)
def test_bad_pads_are_refused(message, inputs, attributes):
    check_operator_error(message, "Pad", floats(3), *inputs, **attributes)
