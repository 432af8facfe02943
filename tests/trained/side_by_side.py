"""One model on Redshank and on ONNX Runtime."""

import numpy as np
import onnx

import redshank
from redshank._bench.accuracy import relative_error
from redshank._bench.worker import import_engine

TOLERANCE = 1e-4


def load_both(path):
    oracle = import_engine("onnxruntime")
    return redshank.InferenceSession(str(path)), oracle.InferenceSession(str(path))


def run_both(sessions, feed):
    """Checks that the two agree, and gives Redshank's outputs."""
    actual, expected = (session.run(None, feed) for session in sessions)
    assert relative_error(actual, expected) < TOLERANCE
    return actual


def _widened(array):
    return array.astype(np.float64) if array.dtype == np.float32 else array


def _in_float64(path):
    model = onnx.load(path)
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for tensor in [*model.graph.initializer, *(a.t for a in attributes if a.HasField("t"))]:
        array = _widened(onnx.numpy_helper.to_array(tensor))
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    for attribute in attributes:
        if attribute.name in ("to", "dtype") and attribute.i == onnx.TensorProto.FLOAT:
            attribute.i = onnx.TensorProto.DOUBLE
    for value in model.graph.input:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            value.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    return redshank.InferenceSession(model.SerializeToString())


def run_both_against_float64(path, feed):
    """For a model that amplifies rounding until each engine's own error nears the tolerance.

    Both are compared with the model run in float64. That run is Redshank's, so the oracle's
    agreement with it checks the meaning, and Redshank's checks the rounding.
    """
    exact = _in_float64(path).run(None, {name: _widened(array) for name, array in feed.items()})
    actual, expected = (session.run(None, feed) for session in load_both(path))
    assert relative_error(expected, exact) < TOLERANCE
    assert relative_error(actual, exact) < TOLERANCE
    return actual
