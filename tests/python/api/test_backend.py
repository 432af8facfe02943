import numpy as np
import onnx
import pytest
from models import assert_same, floats, make_model, node

from redshank import backend

A, B = floats(2, 3), floats(2, 3, seed=1)
MODEL = make_model([node("Sub", "a b", "y/0")], {"a": A, "b": B})


@pytest.mark.parametrize("inputs", [[A, B], (A, B), {"b": B, "a": A}])
def test_inputs_go_by_position_or_by_name(inputs):
    outputs = backend.run_model(MODEL, inputs)

    assert_same([outputs[0], outputs["y/0"]], [A - B, A - B])


def test_a_model_may_be_a_path_and_keywords_set_options(tmp_path):
    onnx.save(MODEL, tmp_path / "m.onnx")
    prepared = backend.prepare(tmp_path / "m.onnx", intra_op_num_threads=1, rtol=0.1)

    assert prepared._session.get_session_options().intra_op_num_threads == 1
    with pytest.raises(ValueError, match="3 inputs are given, but there are only 2"):
        prepared.run([A, B, B])


@pytest.mark.parametrize(
    ("operator", "inputs", "keywords", "expected"),
    [
        (node("Neg", "x", "y"), A, {}, -A),
        (node("Add", "x x", "y"), [A, A], {}, A + A),
        (node("Clip", "x _ top", "y"), [A, np.float32(0)], {}, np.minimum(A, 0)),
        (node("Clip", "x", "y", max=0.0), [A], {"opset_version": 6}, np.minimum(A, 0)),
        (node("Identity", "x", "y"), [np.array(["a"])], {}, np.array(["a"], object)),
        (node("SequenceLength", "x", "y"), [[A, B[0]]], {}, np.int64(2)),
        (node("Binarizer", "x", "y", domain="ai.onnx.ml"), [A], {}, np.float32(A > 0)),
    ],
)
def test_a_node_runs_by_itself(operator, inputs, keywords, expected):
    assert_same(backend.run_node(operator, inputs, **keywords), [expected])


def test_only_models_that_load_on_the_cpu_are_compatible():
    assert backend.is_compatible(MODEL, "CPU:0")
    assert not backend.is_compatible(MODEL, "CUDA")
    assert not backend.is_compatible(make_model([node("Imaginary", "a", "y")], {"a": A}))
    with pytest.raises(ValueError, match="does not run on the device 'CUDA'"):
        backend.prepare(MODEL, "CUDA")
