"""Strings, the types of ml_dtypes, sequences, maps and optionals, going in and coming out."""

import re

import numpy as np
import pytest
from declarations import (
    TINY_TYPES,
    every_value,
    map_of,
    optional_of,
    passing_on,
    sequence_of,
    tensor_of,
)
from models import assert_same, floats, load, make_model, node
from onnx import TensorProto, helper

from redshank.capi.onnxruntime_pybind11_state import InvalidArgument

INT64, STRING = TensorProto.INT64, TensorProto.STRING
FLOATS, STRINGS = tensor_of(TensorProto.FLOAT), tensor_of(STRING)
PAIR = tensor_of(TensorProto.FLOAT, [2])
WORDS = [["tide", ""], ["étang", "鷸"]]


def echo(declared, value):
    return load(passing_on(declared)).run(None, {"x": value})[0]


def type_of(dtype):
    return tensor_of(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@pytest.mark.parametrize("dtype", TINY_TYPES)
def test_every_value_of_a_tiny_type_crosses_both_ways(dtype):
    values = every_value(dtype)[::-1]
    result = echo(type_of(dtype), values)

    assert (result.dtype, result.tobytes()) == (values.dtype, values.tobytes())
    assert_same([echo(type_of(dtype), [1])], [np.array([1], dtype)])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers_cross_both_ways(dtype):
    values = np.array([[1 + 2j, 3], [-4j, 5]], dtype)

    for given in (values, values.T.copy().T, values.tolist()):
        assert_same([echo(type_of(dtype), given)], [values])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (WORDS, WORDS),
        (np.array(WORDS), WORDS),
        (np.array(WORDS, object), WORDS),
        (np.array(WORDS, object).T.copy().T, WORDS),
        (np.array(WORDS, ">U9"), WORDS),
        (np.array(WORDS, np.dtypes.StringDType()), WORDS),
        (np.char.encode(WORDS, "utf-8"), WORDS),
        (np.array([b"a", 1, float("nan"), None], object), ["a", "1", "nan", "None"]),
        (["a\0"], ["a\0"]),
        ("alone", "alone"),
        (np.str_("scalar"), "scalar"),
        ([], []),
    ],
)
def test_strings_come_out_as_objects(value, expected):
    result = echo(STRINGS, value)

    assert (result.dtype, result.tolist()) == (object, expected)
    assert all(type(item) is str for item in result.flat)


def test_bytes_that_are_not_utf8_make_the_round_trip():
    result = echo(STRINGS, echo(STRINGS, [b"a\xff"]))

    assert result[0].encode(errors="surrogateescape") == b"a\xff"


def test_a_sequence_is_a_list_of_copies_of_any_shape():
    items = [floats(3), floats(4, 2).T, floats(0)]
    result = echo(sequence_of(PAIR), (*items, [1, 2]))

    assert_same(result, [*items, np.float32([1, 2])])
    assert not np.shares_memory(result[0], items[0])
    assert echo(sequence_of(PAIR), []) == []


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        (map_of(STRING, FLOATS), {"b": 1, "a": np.float32(2.5)}, {"b": 1.0, "a": 2.5}),
        (map_of(INT64, tensor_of(TensorProto.DOUBLE)), {2**62 + 1: 0.1}, {2**62 + 1: 0.1}),
        (map_of(INT64, STRINGS), {np.int32(-1): "é"}, {-1: "é"}),
        (map_of(STRING, tensor_of(INT64)), {b"a": 2**62 + 1}, {"a": 2**62 + 1}),
        (map_of(STRING, FLOATS), {}, {}),
        (sequence_of(map_of(INT64, FLOATS)), [{1: 2}, {3: 4}, {}], [{1: 2.0}, {3: 4.0}, {}]),
        (sequence_of(FLOATS, depth=2), [[], []], [[], []]),
        (optional_of(sequence_of(FLOATS)), [], []),
        (optional_of(sequence_of(FLOATS)), None, None),
    ],
)
def test_containers_cross_both_ways(declared, value, expected):
    assert repr(echo(declared, value)) == repr(expected)


def test_an_optional_may_be_given_or_none_or_left_out():
    model = make_model([node("OptionalHasElement", "x", "y")], {}, outputs=["x", "y"])
    model.graph.input.append(helper.make_value_info("x", optional_of(PAIR)))
    session = load(model)

    assert_same(session.run(None, {"x": [1, 2]}), [np.float32([1, 2]), True])
    assert session.run(None, {"x": None}) == session.run(None, {}) == [None, False]


@pytest.mark.parametrize(
    ("declared", "spelling", "shape"),
    [
        (tensor_of(STRING, ["n"]), "tensor(string)", ["n"]),
        (tensor_of(TensorProto.FLOAT8E4M3FN, [2]), "tensor(float8e4m3fn)", [2]),
        (sequence_of(PAIR), "seq(tensor(float))", []),
        (optional_of(PAIR), "optional(tensor(float))", [2]),
        (sequence_of(map_of(STRING, PAIR)), "seq(map(string,tensor(float)))", []),
    ],
)
def test_types_are_described_as_onnx_runtime_does(declared, spelling, shape):
    session = load(passing_on(declared))

    for described in session.get_inputs() + session.get_outputs():
        assert (described.type, described.shape) == (spelling, shape)


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [
        (STRINGS, floats(2), "'x' is float32 but must be string."),
        (STRINGS, None, "'x' is of type NoneType but must be string."),
        (tensor_of(TensorProto.INT4), [8], "'x' must be int4, but it holds numbers"),
        (FLOATS, [1j], "'x' is a list of complex128 but must be float32."),
        (sequence_of(FLOATS), floats(2), "is a tensor of float32 but must be seq(tensor(float))."),
        (sequence_of(FLOATS), [np.ones(2)], "'x' holds a tensor of float64 but must be seq("),
        (sequence_of(FLOATS), None, "'x' has a value of type NoneType where it needs a list."),
        (sequence_of(FLOATS), [None], "'x' is of type NoneType but must be float32."),
        (map_of(STRING, FLOATS), [{"a": 1}], "of type list where it needs a dict."),
        (map_of(STRING, FLOATS), {1: 1}, "of type int where it needs a str as a key."),
        (map_of(STRING, FLOATS), {"a": "1"}, "but must be float32."),
        (map_of(STRING, FLOATS), {"a": [1, 2]}, "'x' has a value of type list where it needs one"),
        (map_of(INT64, FLOATS), {1.5: 1}, "'x' must be int64, but it holds numbers"),
        (optional_of(PAIR), floats(3), "Got invalid dimensions for input: x."),
    ],
)
def test_a_value_of_the_wrong_kind_is_explained(declared, value, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        echo(declared, value)
