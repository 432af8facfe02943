import numpy as np
import pytest
from onnx import TensorProto

from tests.python.models import check_operator, check_operator_error

WORDS = {np.uint8: TensorProto.UINT8, np.uint32: TensorProto.UINT32}

# The elements and the bytes in a block.
FORMATS = {
    "iq4_nl": (32, 18), "iq4_xs": (256, 136), "mxfp4": (32, 17), "nvfp4": (64, 36),
    "q1_0": (128, 18), "q2_0": (64, 18), "q2_k": (256, 84), "q3_k": (256, 110),
    "q4_0": (32, 18), "q4_1": (32, 20), "q4_k": (256, 144), "q5_0": (32, 22),
    "q5_1": (32, 24), "q5_k": (256, 176), "q6_k": (256, 210), "q8_0": (32, 34),
    "q8_1": (32, 36), "q8_k": (256, 292), "tq1_0": (256, 54), "tq2_0": (256, 66),
}  # fmt: skip


def digits(radix, *shape):
    return np.random.default_rng(radix).integers(0, radix, shape, np.uint8)


def packed_row(row, radix, group_size, word):
    width = (radix**group_size - 1).bit_length()
    stream = sum(
        code * radix ** (i % group_size) << (i // group_size * width)
        for i, code in enumerate(row.tolist())
    )
    bits, size = -(-len(row) // group_size) * width, np.dtype(word).itemsize
    return np.frombuffer(stream.to_bytes(-(-bits // (8 * size)) * size, "little"), word)


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize(
    ("shape", "axis"), [((1,), 0), ((3, 131), -1), ((2, 29, 3), 1), ((2, 0), 1)]
)
@pytest.mark.parametrize(
    ("radix", "group_size"), [(2, 1), (8, 1), (256, 1), (3, 5), (3, 39), (255, 7)]
)
def test_codes_are_packed_and_come_back(radix, group_size, shape, axis, word):
    attributes = {"radix": radix, "group_size": group_size, "axis": axis, "opset": 29}
    if group_size == 1:
        attributes = {"bits": radix.bit_length() - 1, "axis": axis, "opset": 29}
    x = digits(radix, *shape)
    packed = np.apply_along_axis(packed_row, axis, x, radix, group_size, word)
    check_operator("Pack", x, output_type=WORDS[word], expected=packed, **attributes)
    check_operator("Unpack", packed, np.int64(shape[axis]), expected=x, **attributes)


@pytest.mark.parametrize(
    ("message", "attributes"),
    [
        ("either 'bits'", {}),
        ("either 'bits'", {"bits": 2, "radix": 4}),
        ("1 to 8 bits", {"bits": 64}),
        ("radix from 2 to 256", {"radix": 1, "group_size": 2**62}),
        ("positive group_size", {"radix": 3, "group_size": 0}),
        ("cannot fit 63 digits", {"radix": 2, "group_size": 63}),
        ("codes below 4, but one is 4", {"bits": 2}),
        ("axis 1", {"bits": 3, "axis": 1}),
    ],
)
def test_pack_refuses_what_it_cannot_encode(message, attributes):
    check_operator_error(message, "Pack", np.uint8([1, 4]), opset=29, **attributes)


@pytest.mark.parametrize(
    ("message", "count"),
    [(r"shape \(2\)", 6), (r"shape \(-1\)", -1), ("more than", 2**63 - 1), ("below 243", 5)],
)
def test_unpack_refuses_what_pack_cannot_make(message, count):
    inputs = np.uint8([243]), np.int64(count)
    check_operator_error(message, "Unpack", *inputs, radix=3, group_size=5, opset=29)


@pytest.mark.parametrize("name", FORMATS)
def test_blocks_of_any_bytes_decode_as_in_the_reference(name):
    elements, size = FORMATS[name]
    attributes = {"format": f"gguf:{name}", "shape": [50, 4 * elements]}
    check_operator("DequantizePacked", digits(256, 200 * size), opset=29, **attributes)


@pytest.mark.parametrize("to", [TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE])
def test_blocks_decode_to_any_float(to):
    attributes = {"format": "gguf:q8_0", "shape": [3, 32], "output_dtype": to}
    check_operator("DequantizePacked", digits(64, 3 * 34), opset=29, **attributes)


@pytest.mark.parametrize(
    ("message", "name", "shape"),
    [
        ("format 'gguf:iq1_s'", "iq1_s", [256]),
        ("whole blocks of 32", "q4_0", [2, 16]),
        ("whole blocks of 32", "q4_0", [-1, -32]),
        (r"shape \(36\)", "q4_0", [64]),
        ("beyond 64 bits", "q4_0", [2**62, 32]),
    ],
)
def test_blocks_must_match_their_description(message, name, shape):
    attributes = {"format": f"gguf:{name}", "shape": shape}
    check_operator_error(message, "DequantizePacked", digits(256, 18), opset=29, **attributes)
