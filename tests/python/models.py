"""Small models for tests, and a check that runs one in every way that should give one answer.

check_operator("Add", floats(2, 3), Weight(floats(3)))
check([node("Relu", "x", "r"), node("Neg", "r", "y")], {"x": floats(2, 3)})
"""

import itertools
import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import redshank

OPSET = 21
MICROSOFT = "com.microsoft"
OTHER_OPSETS = {"ai.onnx.ml": 5, "ai.onnx.preview": 1, MICROSOFT: 1}

FLOATS = [np.float32, np.float64]
SIGNED = [np.int8, np.int16, np.int32, np.int64]
UNSIGNED = [np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = FLOATS + SIGNED + UNSIGNED
ONE_OF_EACH_SIZE = [np.bool_, np.float16, np.float32, np.int64]


@dataclass(frozen=True)
class Weight:
    """Marks an input that is a constant of the model, rather than fed to it."""

    array: np.ndarray


def sample(dtype, *shape, seed=0):
    """Random values that depend only on the arguments: normal if floating-point, else small."""
    generator = np.random.default_rng(zlib.crc32(repr((shape, seed)).encode()))
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.asarray(generator.random(shape) < 0.5)
    if kind in "iu":
        return np.asarray(generator.integers(0 if kind == "u" else -100, 100, shape), dtype)
    return np.asarray(generator.standard_normal(shape), dtype)


def floats(*shape, seed=0):
    return sample(np.float32, *shape, seed=seed)


def ints(*values):
    """A constant int64 vector, such as a shape or a list of axes."""
    return Weight(np.array(values, np.int64))


def _names(listed):
    listed = listed.split() if isinstance(listed, str) else listed
    return ["" if name == "_" else name for name in listed]


def node(op_type, inputs, outputs, **attributes):
    """Names are lists, or strings with spaces between them in which "_" leaves one out."""
    return helper.make_node(op_type, _names(inputs), _names(outputs), **attributes)


def body(nodes, inputs, outputs, **weights):
    """A graph for an attribute, which declares no types. Names are as for `node`."""
    declared = [
        [helper.make_empty_tensor_value_info(name) for name in _names(listed)]
        for listed in (inputs, outputs)
    ]
    initializers = [numpy_helper.from_array(np.asarray(v), name) for name, v in weights.items()]
    return helper.make_graph(nodes, "body", *declared, initializers)


def converted(inputs, source, target):
    """The same inputs and Weights, with those of type `source` converted to `target`."""

    def convert(value):
        if isinstance(value, Weight):
            return Weight(convert(value.array))
        return value.astype(target) if value.dtype == source else value

    return {name: convert(value) for name, value in inputs.items()}


def feed_of(inputs):
    return {name: value for name, value in inputs.items() if not isinstance(value, Weight)}


def make_model(nodes, inputs, *, outputs=None, opset=OPSET, dynamic=False):
    """`inputs` maps names to arrays and Weights. By default the outputs are the last node's."""

    def declare(name, array):
        shape = [f"{name}_{axis}" for axis in range(array.ndim)] if dynamic else array.shape
        element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, element_type, shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array) for name, array in feed_of(inputs).items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output if name],
        [
            numpy_helper.from_array(np.asarray(value.array), name)
            for name, value in inputs.items()
            if isinstance(value, Weight)
        ],
    )
    opsets = [helper.make_opsetid(*entry) for entry in ({"": opset} | OTHER_OPSETS).items()]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def load(model, *, optimize=True, threads=2):
    options = redshank.SessionOptions()
    options.intra_op_num_threads = threads
    if not optimize:
        options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    return redshank.InferenceSession(model.SerializeToString(), options)


def run(nodes, inputs, *, optimize=True, threads=2, **model_options):
    model = make_model(nodes, inputs, **model_options)
    return load(model, optimize=optimize, threads=threads).run(None, feed_of(inputs))


def reference(nodes, inputs, **model_options):
    with np.errstate(all="ignore"):
        model = make_model(nodes, inputs, **model_options)
        return ReferenceEvaluator(model).run(None, feed_of(inputs))


def assert_same(actual, expected, *, rtol=0.0, atol=0.0, label=""):
    """Compares two lists of arrays by type, shape and value. NaN equals NaN."""
    assert len(actual) == len(expected), label
    for got, wanted in zip(actual, map(np.asarray, expected), strict=True):
        if got.dtype.type.__module__ == "ml_dtypes":
            assert got.dtype == wanted.dtype, label
            assert_same(
                [got.astype(float)], [wanted.astype(float)], rtol=rtol, atol=atol, label=label
            )
        elif got.dtype.kind == "O":
            np.testing.assert_array_equal(got, wanted.astype(object), err_msg=label, strict=True)
        elif got.dtype.kind == "f" and (rtol or atol):
            np.testing.assert_allclose(got, wanted, rtol, atol, err_msg=label, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=label, strict=True)


def _permuted(nodes, inputs, order_of):
    """The same model, with each fed input stored in another order behind a Transpose."""
    views, stored = [], dict(inputs)
    for name, array in feed_of(inputs).items():
        if array.ndim < 2:
            continue
        order = order_of(array.ndim)
        stored[f"{name}_stored"] = stored.pop(name).transpose(order).copy()
        views.append(node("Transpose", [f"{name}_stored"], [name], perm=np.argsort(order).tolist()))
    return views + nodes, stored


def _spaced_backwards(nodes, inputs):
    """The same model, with each fed input stored backwards, with gaps, behind a Slice."""
    views, stored = [], dict(inputs)
    for name, array in feed_of(inputs).items():
        if array.ndim == 0:
            continue
        spaced = np.repeat(array, 2, axis=-1)
        spaced[..., ::-2] = stored.pop(name)
        stored |= {f"{name}_stored": spaced, "_last": ints(-1), "_first": ints(-(2**63))}
        stored["_step"] = ints(-2)
        views.append(node("Slice", [f"{name}_stored", "_last", "_first", "_last", "_step"], [name]))
    return views + nodes, stored


def _variants(nodes, inputs, opset):
    """Models that all compute the same thing: (label, nodes, inputs, options of `run`)."""
    for dynamic, optimize in itertools.product([False, True], repeat=2):
        options = {"dynamic": dynamic, "optimize": optimize}
        yield str(options), nodes, inputs, options

    yield "one thread", nodes, inputs, {"threads": 1}
    yield "folded", nodes, inputs | {name: Weight(x) for name, x in feed_of(inputs).items()}, {}
    yield "column-major", *_permuted(nodes, inputs, lambda rank: list(range(rank))[::-1]), {}
    yield "channels last", *_permuted(nodes, inputs, lambda rank: [0, *range(2, rank), 1]), {}
    if opset >= 10:
        yield "backwards with gaps", *_spaced_backwards(nodes, inputs), {}


def check(nodes, inputs, *, expected=None, outputs=None, opset=OPSET, rtol=0.0, atol=0.0):
    """Checks a model against `expected`, an array or a list of them, or else onnx's reference.

    It runs with static and dynamic shapes, optimised and not, folded to a constant, and with
    inputs that are strided views. Without a tolerance, results must be exact.
    """
    if expected is None:
        expected = reference(nodes, inputs, outputs=outputs, opset=opset)
    elif not isinstance(expected, list):
        expected = [expected]

    for label, variant_nodes, variant_inputs, options in _variants(nodes, inputs, opset):
        actual = run(variant_nodes, variant_inputs, outputs=outputs, opset=opset, **options)
        assert_same(actual, expected, rtol=rtol, atol=atol, label=label)


def check_error(nodes, inputs, message, *, opset=OPSET):
    """Checks that loading or running fails with a message that matches a regular expression."""
    for dynamic in (False, True):
        with pytest.raises(Exception, match=message) as raised:
            run(nodes, inputs, opset=opset, dynamic=dynamic)
        assert raised.type.__module__.startswith("redshank")


def one_node(op_type, *inputs, output_count=1, **attributes):
    """The nodes and inputs of a model of one operator. An input of None is left out."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    values = {
        name: value if isinstance(value, Weight) else np.asarray(value)
        for name, value in zip(names, inputs, strict=True)
        if name
    }
    return [node(op_type, names, [f"y{i}" for i in range(output_count)], **attributes)], values


def check_operator(op_type, *inputs, expected=None, opset=OPSET, rtol=0.0, atol=0.0, **attributes):
    """`check` for one operator. `output_count` says how many outputs it has, if more than one."""
    model = one_node(op_type, *inputs, **attributes)
    check(*model, expected=expected, opset=opset, rtol=rtol, atol=atol)


def check_operator_error(message, op_type, *inputs, opset=OPSET, **attributes):
    check_error(*one_node(op_type, *inputs, **attributes), message, opset=opset)
