"""Initializers that a run replaces."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from models import Weight, assert_same, floats, ints, load, make_model, node
from onnx import TensorProto, helper

import redshank
from redshank.capi.onnxruntime_pybind11_state import InvalidArgument

X = np.eye(64, dtype=np.float32)
W, B, C = floats(64, 64), floats(64), floats(64, seed=1)


def listing(model, **shapes):
    for name, shape in shapes.items():
        model.graph.input.insert(0, helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    return model


def affine():
    """(x @ w + b) * c, in which w and b may be replaced."""
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "s"), node("Mul", "s c", "y")]
    inputs = {"x": X, "w": Weight(W), "b": Weight(B), "c": Weight(C)}
    return listing(make_model(nodes, inputs), b=["n"], w=[64, 64])


def assert_gives(session, feed, expected):
    assert_same(session.run(None, {"x": X} | feed), [expected], rtol=1e-5, atol=1e-5)


def test_they_are_listed_apart_from_the_inputs():
    session = load(affine())

    assert [arg.name for arg in session.get_inputs()] == ["x"]
    assert [(arg.name, arg.type, arg.shape) for arg in session.get_overridable_initializers()] == [
        ("w", "tensor(float)", [64, 64]),
        ("b", "tensor(float)", ["n"]),
    ]


def test_a_replacement_lasts_for_one_run_and_needs_no_file(tmp_path):
    onnx.save(affine(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    session = redshank.InferenceSession(tmp_path / "m.onnx")
    for file in tmp_path.iterdir():
        file.write_bytes(b"")

    assert_gives(session, {"b": [3]}, (W + 3) * C)
    assert_gives(session, {"w": -W}, (B - W) * C)
    assert_gives(session, {}, (W + B) * C)


def test_threads_may_race_to_the_first_replacement():
    session = load(affine())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: assert_gives(session, {"b": [i]}, (W + i) * C), range(16)))


def test_a_shape_may_be_replaced():
    model = make_model([node("Reshape", "x shape", "y")], {"x": X, "shape": ints(-1)})
    model.graph.input.append(helper.make_tensor_value_info("shape", TensorProto.INT64, [None]))

    assert_gives(load(model), {"shape": [2, -1]}, X.reshape(2, -1))


def test_a_declaration_that_belies_its_initializer_is_corrected():
    model = make_model([node("Add", "x b", "y")], {"x": X, "b": Weight(B)})
    model.graph.input.append(helper.make_tensor_value_info("b", TensorProto.DOUBLE, [9999]))
    (arg,) = load(model).get_overridable_initializers()

    assert (arg.type, arg.shape) == ("tensor(float)", [64])


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"w": W[:2]}, "Got invalid dimensions for input: w"),
        ({"b": B.astype(float)}, "'b' is float64 but must be float32"),
        ({"c": C}, "Invalid input name: c"),
    ],
)
def test_replacements_are_checked(feed, message):
    with pytest.raises(InvalidArgument, match=message):
        load(affine()).run(None, {"x": X} | feed)


def test_the_other_inputs_are_still_required():
    with pytest.raises(ValueError, match=r"Required inputs \(\['x'\]\) are missing"):
        load(affine()).run(None, {"b": B})


def test_before_ir_version_4_they_are_only_constants():
    model = affine()
    model.ir_version = 3
    session = load(model)

    assert session.get_overridable_initializers() == []
    assert_gives(session, {}, (W + B) * C)
    with pytest.raises(InvalidArgument, match="Invalid input name: b"):
        session.run(None, {"x": X, "b": B})
