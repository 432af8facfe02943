"""One model on Redshank and on ONNX Runtime."""

import redshank
from redshank._bench.accuracy import relative_error
from redshank._bench.worker import import_engine

TOLERANCE = 1e-4


def load_both(path):
    oracle = import_engine("onnxruntime")
    return redshank.InferenceSession(str(path)), oracle.InferenceSession(str(path))


def oracle_spread(path, feed):
    """How far ONNX Runtime's optimised and unoptimised results are from each other."""
    oracle = import_engine("onnxruntime")
    plain = oracle.SessionOptions()
    plain.graph_optimization_level = oracle.GraphOptimizationLevel.ORT_DISABLE_ALL
    sessions = oracle.InferenceSession(str(path), plain), oracle.InferenceSession(str(path))
    return relative_error(*(session.run(None, feed) for session in sessions))


def run_both(sessions, feed, *, spread=0.0):
    """Checks that the two agree, and gives Redshank's outputs."""
    actual, expected = (session.run(None, feed) for session in sessions)
    assert relative_error(actual, expected) < TOLERANCE + spread
    return actual
