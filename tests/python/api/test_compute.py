"""`redshank.compute.configure`."""

import gc
import re
import runpy
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import defs
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors
from redshank.compute import configure
from tests.python.models import MICROSOFT, floats, node, sample
from tests.python.peer import peer_result

ROOT = Path(__file__).parents[3]
X, IMAGE = floats(2, 3), floats(2, 4, 9, 7)
CHANNELS = [floats(4, seed=seed) ** 2 for seed in range(4)]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("Conv", [IMAGE, floats(6, 2, 3, 3), floats(6)], {"group": 2, "pads": [1, 0, 1, 2]}),
        ("ConvTranspose", [IMAGE, floats(4, 5, 2, 2)], {"strides": [2, 2]}),
        ("Gemm", [X, floats(5, 3), floats(5)], {"transB": 1, "alpha": 0.5}),
        ("MatMulInteger", [sample(np.uint8, 2, 8), sample(np.uint8, 8, 3)], {}),
        ("AveragePool", [IMAGE], {"kernel_shape": [3, 2], "auto_pad": "SAME_UPPER"}),
        ("BatchNormalization", [IMAGE, *CHANNELS], {"epsilon": 0.1}),
        ("LayerNormalization", [IMAGE, floats(9, 7)], {"axis": 2}),
        ("Softmax", [IMAGE], {"axis": 1}),
        ("LSTM", [floats(5, 2, 3), floats(1, 16, 3), floats(1, 16, 4)], {"hidden_size": 4}),
        ("QuickGelu", [X], {"domain": MICROSOFT, "alpha": 1.5}),
    ],
)
def test_it_agrees_with_onnx_runtime_whichever_inputs_are_constants(name, inputs, attributes):
    named = {f"x{i}": value for i, value in enumerate(inputs)}
    (expected,) = peer_result([node(name, list(named), "y", **attributes)], named)

    for count in range(len(inputs) + 1):
        constants = dict(list(enumerate(inputs))[count:])
        assert_close(configure(name, constants=constants, **attributes)(*inputs[:count]), expected)


def test_sizes_ranks_types_and_strides_may_change_between_calls():
    subtract = configure("Sub")
    for a in [X, floats(5, 3).T, IMAGE[:, ::-2], floats(), floats(0, 2), sample(np.int32, 4), X]:
        np.testing.assert_array_equal(subtract(a, a + a), -a, strict=True)


def test_arguments_take_the_positions_that_constants_leave_free():
    assert_close(configure("Where", constants={1: X})(X > 0, -X), np.abs(X))


def test_optional_inputs_may_be_left_out():
    clip = configure("Clip")
    assert_close(clip(X, None, 0.25), np.minimum(X, 0.25))
    assert_close(clip(X, 0.25), np.maximum(X, 0.25))
    assert_close(clip(X, None, None), X)
    assert_close(configure("Clip", constants={2: 0.25})(X), np.minimum(X, 0.25))


def test_several_results_are_a_tuple():
    values, indices = configure("TopK")(X, [1])
    assert_close(values, X.max(1, keepdims=True))
    assert_close(indices, X.argmax(1, keepdims=True))

    parts = configure("Split", axis=1, num_outputs=3, outputs=3)(X)
    assert isinstance(parts, tuple)
    assert_close(np.hstack(parts), X)


def test_constants_are_safe_from_the_caller_and_from_writes_to_a_result():
    table = X.copy()
    reshape = configure("Reshape", constants={0: table})
    table[:] = 0
    reshape([6])[:] = 0
    assert_close(reshape([3, 2]), X.reshape(3, 2))


def test_a_result_never_shares_an_arguments_memory():
    assert not np.shares_memory(configure("Identity")(X), X)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1.5, np.array(1.5, np.float32)),
        ([[1, 2.5]], np.array([[1, 2.5]], np.float32)),
        (3, np.array(3)),
        ([], np.zeros(0, np.int64)),
        ((True, False), np.array([True, False])),
        (np.float64(2), np.array(2.0)),
        (["a", "b"], np.array(["a", "b"], object)),
        (np.array(["a"]), np.array(["a"], object)),
        (X.astype(">f4"), X),
        (X.astype(ml_dtypes.bfloat16), X.astype(ml_dtypes.bfloat16)),
    ],
)
def test_pythons_values_have_natural_types(value, expected):
    np.testing.assert_array_equal(configure("Identity")(value), expected, strict=True)
    constant = configure("Identity", constants={0: value})
    np.testing.assert_array_equal(constant(), expected, strict=True)


def test_containers_and_sparse_tensors_are_arguments_too():
    assert_close(configure("ConcatFromSequence", axis=0)([X, X[:1]]), np.vstack([X, X[:1]]))

    vectorize = configure("DictVectorizer", domain="ai.onnx.ml", string_vocabulary=["a", "b"])
    assert vectorize({"b": 2.0}).tolist() == [[0, 2]]

    sparse = redshank.SparseTensor.sparse_coo_from_numpy([1, 2], np.float32([3]), [[0, 1]])
    assert_close(configure("SparseToDenseMatMul", domain=MICROSOFT)(sparse, X), 3 * X[1:])


def test_attributes_may_be_written_as_python_would():
    assert configure("Cast", to=np.float16)(X).dtype == np.float16
    assert configure("Cast", to=np.dtype("int8"))(X).dtype == np.int8
    assert configure("ArgMax", axis=np.int32(1), keepdims=False)(X).shape == (2,)
    assert_close(configure("LeakyRelu", alpha=2)(X), np.where(X < 0, 2 * X, X))
    assert_close(configure("LeakyRelu", alpha=None)(X), np.where(X < 0, X / 100, X))
    assert_close(configure("ConstantOfShape", value=np.int8([7]))([2]), np.int8([7, 7]))
    for order in [(1, 0), range(1, -1, -1), np.int32([1, 0])]:
        assert_close(configure("Transpose", attributes={"perm": order})(X), X.T)
    for scale in [[1, 2, 3], [1, 2.0, 3], np.arange(1.0, 4)]:
        scaler = configure("Scaler", domain="ai.onnx.ml", scale=scale, offset=[0, 0, 0])
        assert_close(scaler(X), X * np.float32(scale))


def test_an_older_opset_has_its_older_meaning():
    assert_close(configure("ReduceSum", opset=12, axes=[1], keepdims=0)(X), X.sum(1))
    assert_close(configure("Softmax", opset=11)(IMAGE).sum((1, 2, 3)), np.ones(2, np.float32))
    assert_close(configure("Softmax")(IMAGE).sum(3), np.ones((2, 4, 9), np.float32))


def test_options_reach_the_operator():
    options = redshank.SessionOptions()
    options.add_session_config_entry("redshank.memory_limit", "100000")
    fill = configure("ConstantOfShape", options=options)
    assert fill([10]).shape == (10,)
    with pytest.raises(Exception, match="memory_limit"):
        fill([1000, 1000])


def test_threads_share_one_function():
    weights = floats(3, 5)
    multiply = configure("MatMul", constants={1: weights})
    inputs = [floats(*[1 + seed % 5] * (seed % 4), 3, seed=seed) for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(multiply, inputs), strict=True):
            assert_close(y, x @ weights)


def test_a_function_keeps_the_registered_operator_that_it_found():
    redshank.register_operator("com.example", "Scale", lambda x, y, name: x * y * name)
    scale = configure("Scale", domain="com.example", constants={1: X}, name=3)
    redshank.unregister_operator("com.example", "Scale")
    gc.collect()

    assert_close(scale(X), X * X * 3)
    with pytest.raises(errors.InvalidArgument, match="must be registered first"):
        configure("Scale", domain="com.example")


@pytest.mark.parametrize(
    ("name", "settings", "error", "message"),
    [
        ("SoftMax", {}, errors.InvalidArgument, "called 'SoftMax'. Did you mean 'Softmax'?"),
        ("QuickGelu", {}, errors.InvalidArgument, "one in the domain 'com.microsoft'"),
        ("SplitHeads", {"domain": "redshank"}, errors.InvalidArgument, "No operator"),
        ("Loop", {}, errors.NotImplemented, "only in a model file"),
        ("Conv", {"stride": [2]}, errors.InvalidArgument, "'stride'. Did you mean 'strides'?"),
        ("Softmax", {"dim": 1}, errors.InvalidArgument, "no attribute 'dim'. It has 'axis'."),
        ("Relu", {"alpha": 1.0}, errors.InvalidArgument, "It has none."),
        ("ReduceSum", {"axes": [0]}, errors.InvalidArgument, "only up to opset 12, not at 29"),
        ("Shape", {"end": 1, "opset": 13}, errors.InvalidArgument, "only from opset 15"),
        ("Conv", {"strides": 2}, errors.InvalidGraph, "'strides', which must be a list of int"),
        ("Softmax", {"axis": 1.5}, errors.InvalidGraph, "'axis', which must be an integer"),
        ("Softmax", {"axis": {}}, TypeError, "The attribute 'axis' must be"),
        ("Softmax", {"axis": 2**63}, ValueError, "past 64 bits"),
        ("Softmax", {"axis": 1, "attributes": {"axis": 2}}, TypeError, "multiple values"),
        ("LSTM", {"opset": 6}, errors.InvalidArgument, "at least 7, not 6"),
        ("Relu", {"outputs": 2}, errors.InvalidArgument, "2 outputs: it gives at most 1"),
        ("TopK", {"outputs": 1}, errors.InvalidArgument, "it gives at least 2"),
        ("Split", {"outputs": 2**60}, errors.InvalidArgument, "it gives at most"),
        ("Add", {"constants": {2: X}}, errors.InvalidArgument, "Add has no input 2"),
        ("Sum", {"constants": {2**60: X}}, errors.InvalidArgument, "Sum has no input"),
        ("Add", {"constants": {-1: X}}, ValueError, "position cannot be -1"),
        ("Add", {"constants": {"B": X}}, TypeError, "position must be an integer"),
        ("Add", {"constants": [X]}, TypeError, "must map positions to values"),
        ("Add", {"constants": {1: None}}, TypeError, "A constant must be an array"),
        ("Add", {"options": {}}, TypeError, "must be a redshank.SessionOptions"),
    ],
)
def test_a_mistake_in_the_settings_is_reported_at_once(name, settings, error, message):
    with pytest.raises(error, match=re.escape(message)):
        configure(name, **settings)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X, X.T), errors.Fail, "'input 0' (2,3) with 'input 1' (3,2)"),
        ((X, 1), errors.InvalidGraph, "int64"),
        ((X,), errors.InvalidGraph, "takes at least 2"),
        ((X, X, X), errors.InvalidGraph, "takes at most 2"),
        ((None, X), errors.InvalidGraph, "cannot do without input 0"),
        ((X, [X]), errors.InvalidGraph, "needs a tensor as input 1"),
        ((X, object()), TypeError, "A tensor cannot be made of"),
        ((X, [1, None]), TypeError, "A tensor cannot be made of"),
    ],
)
def test_a_bad_call_is_explained_and_does_no_harm(arguments, error, message):
    add = configure("Add")
    with pytest.raises(error, match=re.escape(message)):
        add(*arguments)
    assert_close(add(X, X), 2 * X)


SAMPLES = {
    "INT": 1,
    "FLOAT": 0.5,
    "STRING": "a",
    "TENSOR": X,
    "INTS": [1],
    "FLOATS": [0.5],
    "STRINGS": ["a"],
}


def refusal_of(schema, attributes):
    try:
        configure(
            schema.name, domain=schema.domain, opset=schema.since_version, attributes=attributes
        )
    except (errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented) as error:
        return error
    return None


def attributes_of(schema):
    return {
        name: SAMPLES[attribute.type.name]
        for name, attribute in schema.attributes.items()
        if attribute.type.name in SAMPLES and name != "consumed_inputs"  # A hint of opset 1.
    }


def test_each_version_of_each_operator_takes_the_attributes_of_its_schema_and_no_others():
    schemas = defs.get_all_schemas_with_history()
    schemas += [schema for schema in get_all_operator_schema() if schema.domain == MICROSOFT]
    served = [schema for schema in schemas if refusal_of(schema, {}) is None]
    history = defaultdict(dict)
    for schema in schemas:
        history[schema.domain, schema.name] |= attributes_of(schema)

    wrong = []
    for schema in served:
        own = attributes_of(schema)
        for name, value in (history[schema.domain, schema.name] | own).items():
            if (refusal_of(schema, {name: value}) is None) != (name in own):
                wrong.append((schema.domain, schema.name, schema.since_version, name))

    assert not wrong
    assert len(served) > 600


def test_importing_it_loads_no_onnx_and_importing_redshank_does_not_load_it():
    program = (
        "import sys, redshank; assert 'redshank.compute' not in sys.modules;"
        "import redshank.compute; assert 'onnx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_manuals_snippets_run():
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs/compute.md").read_text(), re.DOTALL)
    assert snippets
    exec("".join(snippets), {})


def test_the_example_finds_the_same_edges_in_both_ways():
    example = runpy.run_path(str(ROOT / "examples/find_edges.py"))
    image = example["disc"](7)
    edges = example["by_operators"](image)

    assert_close(example["by_graph"](image), edges)
    assert edges[0, 0, 9, [0, 2, 9]].tolist() == [0, 4, 0]  # outside, on the rim, at the centre
