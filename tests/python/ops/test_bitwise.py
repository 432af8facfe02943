import numpy as np
import pytest

from tests.python.models import SIGNED, UNSIGNED, check_operator, check_operator_error, floats


def edges(dtype):
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 5, 0, 1, 90, limits.max // 3, limits.max], dtype)


@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED)
def test_bitwise_operators_serve_every_integer_type(dtype):
    a, b = edges(dtype)[:, None], edges(dtype)
    check_operator("BitwiseAnd", a, b, expected=a & b)
    check_operator("BitwiseOr", a, b, expected=a | b)
    check_operator("BitwiseXor", a, b, expected=a ^ b)
    check_operator("BitwiseNot", a, expected=~a)


@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED)
@pytest.mark.parametrize("direction", ["LEFT", "RIGHT"])
def test_a_shift_that_is_negative_or_too_long_leaves_only_the_sign(direction, dtype):
    bits = np.iinfo(dtype).bits
    x, places = edges(dtype), np.array([0, 1, bits - 1, bits, bits + 1, -1]).astype(dtype)

    def shifted(value, count):
        count = count if 0 <= count < bits else bits
        return (value << count if direction == "LEFT" else value >> count) % 2**64

    rows = [[shifted(value, count) for count in places.tolist()] for value in x.tolist()]
    expected = np.array(rows, np.uint64).astype(dtype)
    check_operator("BitShift", x[:, None], places, direction=direction, expected=expected, opset=28)


@pytest.mark.parametrize(
    ("message", "op_type", "x", "attributes"),
    [
        ("needs the attribute 'direction'", "BitShift", np.uint8([1]), {}),
        ("unknown direction 'UP'", "BitShift", np.uint8([1]), {"direction": "UP"}),
        ("float32", "BitwiseAnd", floats(1), {}),
    ],
)
def test_bad_nodes_are_refused(message, op_type, x, attributes):
    check_operator_error(message, op_type, x, x, **attributes)
