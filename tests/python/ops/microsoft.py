"""Checks for the operators of com.microsoft, whose meaning is what ONNX Runtime computes."""

import numpy as np
import pytest

from redshank.capi.onnxruntime_pybind11_state import NotImplemented as Refused
from tests.python.models import (
    MICROSOFT,
    assert_same,
    check,
    check_error,
    converted,
    feed_of,
    load,
    make_model,
    one_node,
    run,
)
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, check_steps, without_shapes


def i32(values):
    return np.array(values, np.int32)


def fused(op_type, *inputs, **attributes):
    """The nodes and inputs of a model of one operator, as `one_node` gives them."""
    return one_node(op_type, *inputs, domain=MICROSOFT, **attributes)


def load_without_ranks(nodes, inputs):
    return load(without_shapes(make_model(nodes, inputs), *inputs))


def check_fused(op_type, *inputs, needs_ranks=False, **attributes):
    """`check` against ONNX Runtime, and once more with no rank declared."""
    nodes, values = fused(op_type, *inputs, **attributes)
    expected = peer_result(nodes, values)
    check(nodes, values, expected=expected, **CLOSE)
    if not needs_ranks:
        assert_same(load_without_ranks(nodes, values).run(None, feed_of(values)), expected, **CLOSE)


def check_fused_steps(nodes, inputs, wanted):
    check_steps(nodes, inputs, wanted, expected=peer_result(nodes, inputs))


def check_float16(op_type, *inputs, stay_float32=(), **attributes):
    """Rounds the inputs to float16, and expects their result in float32, rounded once."""
    nodes, values = fused(op_type, *inputs, **attributes)
    narrow = converted(values, np.float32, np.float16)
    wide = converted(narrow, np.float16, np.float32)
    expected = [
        y if i in stay_float32 or y.dtype != np.float32 else y.astype(np.float16)
        for i, y in enumerate(peer_result(nodes, wide))
    ]
    check(nodes, narrow, expected=expected, rtol=2**-10, atol=1e-5)


def check_fused_error(message, op_type, *inputs, **attributes):
    check_error(*fused(op_type, *inputs, **attributes), message)


def check_error_at_load(message, op_type, *inputs, **attributes):
    """For a fault that only sizes which are known at load reveal."""
    with pytest.raises(Exception, match=message) as raised:
        load(make_model(*fused(op_type, *inputs, **attributes)))
    assert raised.type.__module__.startswith("redshank")


def check_refused(message, op_type, *inputs, **attributes):
    with pytest.raises(Refused, match=f"(?s){op_type}.*{message}"):
        run(*fused(op_type, *inputs, **attributes))


def check_refused_without_ranks(message, op_type, *inputs, **attributes):
    with pytest.raises(Refused, match=f"(?s){op_type}.*{message}"):
        load_without_ranks(*fused(op_type, *inputs, **attributes))
