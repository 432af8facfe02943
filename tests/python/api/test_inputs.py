"""How values pass between NumPy and the engine, and what is said when they cannot."""

import re
import sys
import tracemalloc
from types import MappingProxyType

import ml_dtypes
import numpy as np
import pytest
from models import NUMBERS, Weight, assert_same, floats, load, make_model, node, sample
from onnx import helper

from redshank.capi.onnxruntime_pybind11_state import InvalidArgument

X = floats(4, 6)


def session_for(op_type, dtype, shape=None):
    """One operator, on an input called x that has any shape by default."""
    model = make_model([node(op_type, "x", "y")], {})
    data_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.graph.input.append(helper.make_tensor_value_info("x", data_type, shape))
    return load(model)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", np.uint8)])
    records["value"] = array
    return records["value"]


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return X


FORMS = {
    "column-major": np.asfortranarray(X),
    "transposed": X.T,
    "with gaps": X[::2, 1::3],
    "backwards": X[::-1, ::-2],
    "broadcast": np.broadcast_to(X[0], (5, 6)),
    "overlapping windows": np.lib.stride_tricks.sliding_window_view(X[0], 3),
    "unaligned and read-only": unaligned(X),
    "odd strides": field_of_records(X),
    "big-endian": X.astype(">f4"),
    "big-endian and backwards": X.astype(">f4")[::-1],
    "big-endian scalar": np.array(2, ">f4"),
    "empty": X[:0],
    "empty with gaps": X[:, :0:-1][:0],
    "no axes": np.array(2, np.float32),
    "NumPy scalar": np.float32(2),
    "Python number": 2.5,
    "subclass": X.view(np.recarray),
    "nested lists": X.tolist(),
    "nested tuples of integers": ((1, 2), (3, 4)),
    "list of arrays": list(X),
    "empty list": [],
    "object with __array__": Convertible(),
}


@pytest.mark.parametrize("value", FORMS.values(), ids=FORMS)
def test_every_form_of_input_gives_the_right_answer(value):
    (result,) = session_for("Neg", np.float32).run(None, {"x": value})

    assert_same([result], [-np.array(value, np.float32)])
    assert result.flags.c_contiguous
    assert result.flags.writeable


@pytest.mark.parametrize(
    "dtype", [*NUMBERS, np.longlong, np.ulonglong, np.bool_, np.float16, ml_dtypes.bfloat16]
)
def test_every_type_crosses_both_ways(dtype):
    array, session = sample(dtype, 3, 4), session_for("Identity", dtype)

    assert_same(session.run(None, {"x": array}), [array])
    assert_same(session.run(None, {"x": array[::-1, ::2]}), [array[::-1, ::2]])
    assert_same(session.run(None, {"x": array.tolist()}), [array])


@pytest.mark.parametrize("step", [1, 2])
def test_any_byte_but_zero_is_true(step):
    mask = np.uint8([0, 0, 255, 255, 2, 2]).view(np.bool_)[::step]
    (result,) = session_for("Not", np.bool_).run(None, {"x": mask})

    assert result.view(np.uint8).tolist() == [1, 1, 0, 0, 0, 0][::step]


def test_lists_keep_large_integers_exactly():
    values = [1, 2**63 + 1, 2**64 - 1]

    assert session_for("Identity", np.uint64).run(None, {"x": values})[0].tolist() == values


def test_numpy_allocates_nothing_for_inputs_or_outputs():
    session, x = session_for("Neg", np.float32), floats(1000, 1000)
    tracemalloc.start()
    try:
        results = [session.run(None, {"x": view})[0] for view in (x, x.T, x[::-1])]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < x.nbytes / 100
    assert_same(results, [-x, -x.T, -x[::-1]])


def test_outputs_share_memory_with_nothing_else():
    nodes = [node("Identity", "x", "same"), node("Neg", "x", "a"), node("Identity", "a", "b")]
    model = make_model(nodes, {"x": X, "w": Weight(X)}, outputs=["x", "same", "w", "a", "b"])
    session, x = load(model), X.copy()

    for result, expected in zip(session.run(None, {"x": x}), [X, X, X, -X, -X], strict=True):
        assert_same([result], [expected])
        result.fill(0)
    assert_same(session.run(None, {"x": x}), [X, X, X, -X, -X])


def test_an_output_outlives_later_runs_and_the_session():
    session, x = session_for("Neg", np.float32), floats(500, 500)
    row = session.run(None, {"x": x})[0][7]
    for _ in range(3):
        session.run(None, {"x": x + 1})
    del session

    assert_same([row], [-x[7]])


def test_a_run_keeps_no_reference_to_its_inputs():
    session, x = session_for("Identity", np.float32), X.copy()
    before = sys.getrefcount(x)
    results = session.run(None, {"x": x})

    assert sys.getrefcount(x) == before
    assert_same(results, [X])


def test_the_feed_may_be_any_mapping():
    assert_same(session_for("Neg", np.float32).run(None, MappingProxyType({"x": X})), [-X])


@pytest.mark.parametrize(
    ("declared", "shape"),
    [(["n", "n"], (4, 6)), ([None, -1], (4, 6)), ([0, 6], (0, 6)), ([], (1,)), ([], ())],
)
def test_shapes_that_onnx_runtime_accepts(declared, shape):
    x = floats(*shape)

    assert_same(session_for("Neg", np.float32, declared).run(None, {"x": x}), [-x])


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [
        (
            None,
            X.astype(float),
            "Unexpected input data type. Input 'x' is float64 but must be float32.",
        ),
        (None, np.float64(1), "Input 'x' is float64 but must be float32."),
        (None, X.astype(np.complex64), "Input 'x' is complex64 but must be float32."),
        (None, np.array(["a"]), "Input 'x' is <U1 but must be float32."),
        (None, ["1"], "Input 'x' is a list of <U1 but must be float32."),
        (None, None, "Input 'x' is of type NoneType but must be float32."),
        (
            ["n"],
            X,
            "Invalid rank for input: x Got: 2 Expected: 1. Its shape is (4,6) but must be (n).",
        ),
        ([None, 5], X, "Got invalid dimensions for input: x. Its shape is (4,6) but must be (?,5)"),
        ([0, 6], X, "but must be (0,6): see axis 0."),
    ],
)
def test_wrong_types_and_shapes_are_explained(declared, value, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)) as raised:
        session_for("Neg", np.float32, declared).run(None, {"x": value})

    assert str(raised.value).startswith("[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : ")


@pytest.mark.parametrize("value", [[1.5], [256], [-1], [float("nan")], [np.int64([300])]])
def test_a_list_must_fit_an_integer_input(value):
    with pytest.raises(InvalidArgument, match="'x' must be uint8, but it holds numbers"):
        session_for("Identity", np.uint8).run(None, {"x": value})


def test_a_ragged_list_is_named():
    with pytest.raises(RuntimeError, match="Input 'x' is ragged"):
        session_for("Neg", np.float32).run(None, {"x": [[1, 2], [3]]})


@pytest.mark.parametrize(
    ("outputs", "inputs", "kind", "message"),
    [
        (None, [], ValueError, "Required inputs (['input_ids']) are missing from input feed ([])."),
        (None, ["inputs_ids"], ValueError, "inputs_ids. Did you mean 'input_ids'?"),
        (
            None,
            ["input_ids", "mask"],
            InvalidArgument,
            "name: mask. The model's inputs are 'input_ids'.",
        ),
        (["logit"], ["input_ids"], InvalidArgument, "output name: logit. Did you mean 'logits'?"),
        ("logits", ["input_ids"], TypeError, "must be a list of names"),
        ([0], ["input_ids"], TypeError, "must be a str, not 0"),
    ],
)
def test_wrong_names_are_explained(outputs, inputs, kind, message):
    session = load(make_model([node("Neg", "input_ids", "logits")], {"input_ids": X}))

    with pytest.raises(kind, match=re.escape(message)):
        session.run(outputs, dict.fromkeys(inputs, X))
