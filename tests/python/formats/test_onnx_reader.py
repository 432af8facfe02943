import io
import re
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from models import NUMBERS, Weight, assert_same, floats, load, make_model, node, run, sample
from onnx import TensorProto, helper, numpy_helper

import redshank
from redshank._core import read_tensor
from redshank.capi import onnxruntime_pybind11_state as errors

EVERY_TYPE = [*NUMBERS, np.bool_, np.float16, ml_dtypes.bfloat16]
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


def test_a_weight_that_is_listed_as_an_input_is_a_constant():
    model = make_model([node("Add", "x w", "y")], {"x": X, "w": Weight(X)})
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, X.shape))
    session = load(model)

    assert [declared.name for declared in session.get_inputs()] == ["x"]
    assert_same(session.run(None, {"x": X}), [X + X])


def test_everything_missing_is_listed_at_once():
    float_type = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
    indices = numpy_helper.from_array(np.int64([0]))
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(floats(1), "sparse"), indices, [4])
    branch = helper.make_graph([], "branch", [], [helper.make_empty_tensor_value_info("x")])
    nodes = [
        node("Constant", "", "text", value_string="a"),
        node("Imaginary", "x text nibbles sparse", "y", body=branch),
    ]
    model = make_model(nodes, {"x": X})
    model.graph.sparse_initializer.append(sparse)
    model.graph.initializer.append(TensorProto(name="nibbles", data_type=TensorProto.INT4))
    model.graph.input.extend(
        [
            helper.make_tensor_value_info("labels", TensorProto.STRING, [1]),
            helper.make_value_info("list", helper.make_sequence_type_proto(float_type)),
            helper.make_value_info("maybe", helper.make_optional_type_proto(float_type)),
            helper.make_value_info("table", helper.make_map_type_proto(7, float_type)),
        ]
    )

    with pytest.raises((errors.NotImplemented, errors.InvalidGraph)) as raised:
        load(model)
    for phrase in [
        "Imaginary",
        "string tensors ('labels', 'text')",
        "int4 tensors ('nibbles')",
        "sparse tensors ('sparse')",
        "sequences ('list')",
        "optionals ('maybe')",
        "maps ('table')",
    ]:
        assert phrase in str(raised.value)


def test_an_unsupported_weight_that_nothing_uses_is_ignored():
    model = negation()
    model.graph.initializer.append(helper.make_tensor("labels", TensorProto.STRING, [1], [b"a"]))

    assert_same(load(model).run(None, {"x": X}), [-X])


def zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("data.pkl", "")
    return buffer.getvalue()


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
        (negation().SerializeToString()[:-6], errors.InvalidGraph, "may be truncated"),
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
