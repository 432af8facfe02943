"""One model on Redshank and on ONNX Runtime."""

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
