import io
import re
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from declarations import TINY_TYPES, every_value, map_of, sequence_of, tensor_of
from models import NUMBERS, Weight, assert_same, floats, load, make_model, node, run, sample
from onnx import TensorProto, helper, numpy_helper

import redshank
from redshank._core import read_tensor
from redshank.capi import onnxruntime_pybind11_state as errors

EVERY_TYPE = [*NUMBERS, np.bool_, np.float16, ml_dtypes.bfloat16, np.complex64, np.complex128]
FLOAT = tensor_of(TensorProto.FLOAT)
X = floats(2, 3)


def negation():
    return make_model([node("Neg", "x", "y")], {"x": X})


def holding(tensor):
    """A model whose one output is the given initializer."""
    model = make_model([], {}, outputs=[tensor.name])
    model.graph.initializer.append(tensor)
    return model


def value_of(tensor):
    return load(holding(tensor)).run(None, {})


def assert_refused(model, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        load(model)


@pytest.mark.parametrize("dtype", EVERY_TYPE)
@pytest.mark.parametrize("shape", [(), (2, 0), (2, 3), (70, 61)])
@pytest.mark.parametrize("raw", [True, False])
def test_tensors_of_every_type_in_raw_and_typed_fields(dtype, shape, raw):
    array = sample(dtype, *shape)
    data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    values = array.tobytes() if raw else array.ravel()

    assert_same(value_of(helper.make_tensor("w", data_type, shape, values, raw)), [array])


@pytest.mark.parametrize("dtype", TINY_TYPES)
@pytest.mark.parametrize("count", [0, 1, 2, 3, 5, 9001])
def test_tiny_types_are_unpacked_from_raw_data(dtype, count):
    array = np.resize(every_value(dtype)[::-1], count)
    (value,) = value_of(numpy_helper.from_array(array, "w"))

    assert (value.dtype, value.tobytes()) == (array.dtype, array.tobytes())


@pytest.mark.parametrize(
    ("data_type", "entries", "bits"),
    [
        (TensorProto.INT4, [0xF1, 0x08], [1, 15, 8]),
        (TensorProto.FLOAT4E2M1, [0x21], [1, 2]),
        (TensorProto.UINT2, [0b11100100, 0b01], [0, 1, 2, 3, 1]),
        (TensorProto.FLOAT6E2M3, [63, 1, 2], [63, 1, 2]),
        (TensorProto.FLOAT8E5M2, [255, 1], [255, 1]),
    ],
)
def test_tiny_types_are_unpacked_from_typed_fields(data_type, entries, bits):
    (value,) = value_of(
        TensorProto(name="w", data_type=data_type, dims=[len(bits)], int32_data=entries)
    )

    assert value.view(np.uint8).tolist() == bits


def test_strings_outlast_the_bytes_that_they_were_read_from():
    strings = np.array([["", "a\0b"], ["é" * 5000, "z"]], object)
    session = load(holding(numpy_helper.from_array(strings, "w")))
    load(holding(numpy_helper.from_array(strings[::-1], "w")))

    assert_same(session.run(None, {}), [strings])


@pytest.mark.parametrize("dtype", [dtype for dtype in NUMBERS if np.dtype(dtype).kind != "f"])
def test_typed_fields_keep_the_extremes(dtype):
    array = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    tensor = helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(array.dtype), [2], array)

    assert_same(value_of(tensor), [array])


@pytest.mark.parametrize(
    "fields", [{"raw_data": bytes([0, 1, 2, 255] * 2000)}, {"int32_data": [0, 1, 256, -1] * 2000}]
)
def test_every_true_byte_becomes_one(fields):
    (value,) = value_of(TensorProto(name="w", data_type=TensorProto.BOOL, dims=[8000], **fields))

    assert value.view(np.uint8).tolist() == [0, 1, 1, 1] * 2000


def test_a_repeated_field_may_mix_packed_and_single_elements(tmp_path):
    header = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4], float_data=[1, 2])
    single = b"\x25" + np.float32(3).tobytes()
    rest = TensorProto(float_data=[4])
    (tmp_path / "w.pb").write_bytes(header.SerializeToString() + single + rest.SerializeToString())

    name, array = read_tensor(tmp_path / "w.pb")
    assert (name, array.tolist()) == ("w", [1, 2, 3, 4])


@pytest.mark.parametrize("padding", range(4))
def test_weights_may_lie_at_any_offset(padding):
    weight, x = floats(64, 64), np.eye(64, dtype=np.float32)
    model = make_model([node("MatMul", "x w", "y")], {"x": x, "w": Weight(weight)})
    model.producer_name = "p" * padding

    assert_same(load(model).run(None, {"x": x}), [weight])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [2], "raw_data": bytes(7)}, "'w' of shape (2) needs 8 bytes, but has 7"),
        ({"dims": [2], "float_data": [1, 2, 3]}, "needs 8 bytes, but has 12"),
        ({"dims": [2**40]}, "needs 1099511627776 elements, but has 0"),
        ({"dims": [2], "int32_data": [1, 2]}, "needs 2 elements, but has 0"),
        ({"dims": [-1]}, "impossible size"),
        ({"dims": [2**40, 0, 2**40]}, "impossible size"),
        ({"data_type": TensorProto.INT4, "dims": [3], "raw_data": bytes(3)}, "needs 2 bytes"),
        ({"data_type": TensorProto.INT4, "dims": [3], "int32_data": [1]}, "2 stored numbers"),
        ({"data_type": TensorProto.STRING, "dims": [2], "string_data": [b""]}, "needs 2 elements"),
        ({"data_type": TensorProto.STRING, "raw_data": bytes(16)}, "cannot be stored as raw"),
        ({"data_type": 0}, "'w' has no element type"),
    ],
)
def test_inconsistent_tensors_are_refused(fields, message):
    tensor = TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT} | fields)

    assert_refused(holding(tensor), errors.InvalidGraph, message)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"value": numpy_helper.from_array(X)}, X),
        ({"value": numpy_helper.from_array(floats(5000))}, floats(5000)),
        ({"value_float": 1.5}, np.float32(1.5)),
        ({"value_floats": [1.5, 2.0]}, np.float32([1.5, 2])),
        ({"value_string": "é"}, np.array("é", object)),
        ({"value_strings": ["a", ""]}, np.array(["a", ""], object)),
        ({"value_int": -3}, np.int64(-3)),
        ({"value_ints": [-3, 2**62]}, np.int64([-3, 2**62])),
    ],
)
def test_every_form_of_constant(attributes, expected):
    assert_same(run([node("Constant", "", "y", **attributes)], {}), [expected])


@pytest.mark.parametrize(("field", "value", "expected"), [("i", 0, 0), ("type", 7, 7)])
def test_an_attribute_may_omit_its_type_or_a_default_value(field, value, expected):
    constant = node("Constant", "", "y", value_int=value)
    constant.attribute[0].ClearField(field)

    assert run([constant], {}) == [expected]


def test_an_attribute_must_hold_its_stated_type():
    model = make_model([node("Constant", "", "y", value_int=7)], {})
    model.graph.node[0].attribute[0].type = onnx.AttributeProto.FLOAT

    assert_refused(model, errors.InvalidGraph, "'value_int' whose value is not of its stated type")


def test_nodes_may_be_out_of_order():
    nodes = [node("Add", "a b", "y"), node("Neg", "a", "b"), node("Abs", "x", "a")]

    assert_same(run(nodes, {"x": X}, outputs=["y", "b"]), [np.zeros_like(X), -abs(X)])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Neg", "y", "a"), node("Neg", "a", "y")], "The graph has a cycle"),
        ([node("Neg", "y", "y")], "The graph has a cycle"),
        ([node("Neg", "z", "y")], "Neg (making 'y') reads 'z', which nothing in the graph defines"),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], "defines 'y' twice"),
        ([node("Neg", "x", "x")], "defines 'x' twice"),
        ([node("Neg", "x", "z")], "Nothing in the graph defines its output 'y'"),
        ([node("", "x", "y", name="n")], "'n' has no operator"),
        ([node("Neg", "x", "y", domain="other")], "'other', of which the model imports no version"),
        ([node("Dims", "x", "y", domain="redshank")], "for Redshank's own use"),
        ([node("Constant", "", "y")], "must have one attribute"),
        ([node("Constant", "", "y", value_int=1, value_float=1.0)], "must have one attribute"),
        ([node("Constant", "", "y", value_int=1.0)], "must have one attribute"),
        ([node("Constant", "x", "y", value_int=1)], "must have no inputs and one output"),
    ],
)
def test_invalid_graphs_are_refused(nodes, message):
    assert_refused(make_model(nodes, {"x": X}, outputs=["y"]), errors.InvalidGraph, message)


def test_new_stamps_unused_domains_and_the_long_domain_name_are_accepted():
    model = make_model([node("Neg", "x", "y", domain="ai.onnx")], {"x": X}, opset=99)
    model.ir_version = 99
    model.opset_import.append(helper.make_opsetid("com.example", 1))

    assert_same(load(model).run(None, {"x": X}), [-X])


@pytest.mark.parametrize(
    ("declared", "kind", "message"),
    [
        (onnx.TypeProto(opaque_type={"name": "o"}), errors.NotImplemented, "opaque values"),
        (helper.make_tensor_type_proto(99, []), errors.NotImplemented, "the element type 99"),
        (map_of(7, sequence_of(FLOAT)), errors.NotImplemented, "maps of containers"),
        (map_of(1, FLOAT), errors.InvalidGraph, "must be integers or strings, not float32"),
        (sequence_of(onnx.TypeProto()), errors.InvalidGraph, "The input 'odd' has no type"),
        (sequence_of(FLOAT, depth=17), errors.NotImplemented, "containers nested so deeply"),
    ],
)
def test_types_that_cannot_be_passed_are_refused(declared, kind, message):
    model = negation()
    model.graph.input.append(helper.make_value_info("odd", declared))

    assert_refused(model, kind, message)


def sparse(values, indices, shape):
    values, indices = numpy_helper.from_array(values, "w"), np.array(indices, np.int64)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(indices), shape)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
@pytest.mark.parametrize(
    ("values", "zero"),
    [(np.float32([7, 8]), 0), (np.int8([7, 8]), 0), (np.object_(["a", "b"]), "")],
)
def test_sparse_tensors_become_dense(indices, values, zero):
    tensor = sparse(values, indices, [2, 3])
    expected = np.array([[zero, values[0], zero], [zero, zero, values[1]]], values.dtype)
    model = make_model([node("Constant", "", "c", sparse_value=tensor)], {}, outputs=["w", "c"])
    model.graph.sparse_initializer.append(tensor)

    assert_same(load(model).run(None, {}), [expected, expected])


@pytest.mark.parametrize(
    ("values", "indices", "shape", "message"),
    [
        (floats(2), [1, 6], [2, 3], "has the index 6, which is outside its shape (2,3)"),
        (floats(2), [-1, 0], [2, 3], "has the index -1"),
        (floats(2), [[0, 1], [0, 3]], [2, 3], "has the index 3"),
        (floats(2), [4, 4], [2, 3], "must ascend, with none repeated"),
        (floats(2), [1], [2, 3], "needs integer indices of shape (2) or (2,2), not int64 (1)"),
        (floats(1, 2), [0, 1], [2, 3], "must be a vector"),
        (floats(1), [0], [2**40, 2**40], "impossible size"),
    ],
)
def test_inconsistent_sparse_tensors_are_refused(values, indices, shape, message):
    model = negation()
    model.graph.sparse_initializer.append(sparse(values, indices, shape))

    assert_refused(model, errors.InvalidGraph, message)


def zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("data.pkl", "")
    return buffer.getvalue()


def without_opsets(model):
    model.ClearField("opset_import")
    return model.SerializeToString()


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize 90387606\n"


@pytest.mark.parametrize(
    ("contents", "kind", "message"),
    [
        (b"", errors.InvalidArgument, "model.onnx is empty"),
        (LFS_POINTER % (b"0" * 64), errors.InvalidProtobuf, "Git LFS pointer to a 90 MB file"),
        (b"<!DOCTYPE html><html></html>", errors.InvalidProtobuf, "is an HTML page"),
        (b"\n\n<html lang=en>", errors.InvalidProtobuf, "HTML page"),
        (b"\x14\0\0\0ORTM\0\0\0\0", errors.InvalidProtobuf, ".ort format"),
        (zip_archive(), errors.InvalidProtobuf, "is a ZIP archive"),
        (b"hello world", errors.InvalidProtobuf, "model.onnx is not an ONNX model"),
        (
            negation().SerializeToString()[:30],
            errors.InvalidProtobuf,
            "truncated: it ends after 30",
        ),
        (without_opsets(negation()), errors.InvalidGraph, "may be truncated"),
        (b"\x08\x08\x3a\x02\x0a\x7f\x42\x02\x10\x11", errors.InvalidProtobuf, "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_not_models_say_what_they_are(tmp_path, contents, kind, message):
    (tmp_path / "model.onnx").write_bytes(contents)

    with pytest.raises(kind, match=f"Load model from .*model.onnx failed: .*{re.escape(message)}"):
        redshank.InferenceSession(tmp_path / "model.onnx")
    with pytest.raises(kind):
        redshank.InferenceSession(contents)


def test_a_model_that_begins_like_an_ort_file_loads():
    model = negation()
    model.producer_name = "ORTModule"

    assert model.SerializeToString()[4:8] == b"ORTM"
    assert load(model).get_modelmeta().producer_name == "ORTModule"


@pytest.mark.parametrize(("name", "message"), [("none", "No such file"), ("", "is a folder")])
def test_a_path_must_name_a_file(tmp_path, name, message):
    with pytest.raises(errors.NoSuchFile, match=message):
        redshank.InferenceSession(tmp_path / name)
