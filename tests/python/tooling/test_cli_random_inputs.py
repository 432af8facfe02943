import numpy as np
import pytest

from redshank import NodeArg
from redshank._cli.feed import build_feed

TEXT_INPUTS = [
    NodeArg(name, "tensor(int64)", ["batch", "length"])
    for name in ("input_ids", "attention_mask", "token_type_ids", "position_ids")
]


def generate(inputs, dims=(), files=()):
    return build_feed(inputs, files, dims, random=True)


def test_text_inputs_stay_within_their_tables():
    feed = generate(TEXT_INPUTS, ["batch=2", "length=50"])

    assert 0 <= feed["input_ids"].min() < feed["input_ids"].max() < 256
    assert feed["attention_mask"].all()
    assert not feed["token_type_ids"].any()
    assert feed["position_ids"].tolist() == [list(range(50))] * 2


def test_generated_inputs_agree_with_the_files():
    np.save("ids.npy", np.zeros((3, 7), np.int64))

    assert generate(TEXT_INPUTS, files=["ids.npy"])["attention_mask"].shape == (3, 7)


@pytest.mark.parametrize(
    ("shape", "dims", "expected"),
    [
        ([], [], ()),
        (["n", 4], [], (1, 4)),
        (["n", 4], ["n=0"], (0, 4)),
        ([None, None], ["x:1=6"], (1, 6)),
        (["past", "past + 1"], ["past=9"], (9, 10)),
    ],
)
def test_open_dimensions_are_sized(shape, dims, expected):
    assert generate([NodeArg("x", "tensor(float)", shape)], dims)["x"].shape == expected


@pytest.mark.parametrize(
    ("onnx_type", "dtype"),
    [
        ("float", "float32"),
        ("double", "float64"),
        ("uint8", "uint8"),
        ("bool", "bool"),
        ("string", "object"),
        ("complex64", "complex64"),
        ("int4", "int4"),
        ("float8e8m0", "float8_e8m0fnu"),
    ],
)
def test_values_have_the_declared_type(onnx_type, dtype):
    assert generate([NodeArg("x", f"tensor({onnx_type})", [4])])["x"].dtype.name == dtype


def test_a_type_that_cannot_be_generated_is_named():
    with pytest.raises(ValueError, match=r"'words', a seq\(tensor\(string\)\)"):
        generate([NodeArg("words", "seq(tensor(string))", [])])
