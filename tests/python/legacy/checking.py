"""Runs another framework's model as it is, and converted on ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

from redshank._cli.model import Model
from redshank._errors import ENGINE_ERRORS


def results_of(session, feed):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_close(results, expected, tolerance):
    """`tolerance` is a part of each output's largest magnitude."""
    assert sorted(results) == sorted(expected)
    for name, wanted in expected.items():
        assert results[name].shape == wanted.shape, name
        error = tolerance * np.abs(wanted.astype(float)).max(initial=0)
        np.testing.assert_allclose(results[name], wanted, rtol=0, atol=error, err_msg=name)


def check(path, feed, expected, *, outputs=(), tolerance=1e-5):
    model = Model(path, outputs=outputs)
    for optimize in (True, False):
        assert_close(results_of(model.load(optimize=optimize), feed), expected, tolerance)

    with model.rewritten(optimize=True) as converted:
        onnx.checker.check_model(converted, full_check=True)
        assert_close(results_of(onnxruntime.InferenceSession(converted), feed), expected, tolerance)


def converted_operators(path):
    with Model(path).rewritten(optimize=True) as converted:
        return Counter(node.op_type for node in onnx.load(converted).graph.node)


def input_shapes(path):
    return {value.name: value.shape for value in Model(path).load().get_inputs()}


def refusal(path, **choices):
    with pytest.raises(ENGINE_ERRORS) as caught:
        Model(path, **choices).load()
    return str(caught.value)
