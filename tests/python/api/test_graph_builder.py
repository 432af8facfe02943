"""`redshank.compute.GraphBuilder`."""

import gc
import pickle
import re

import numpy as np
import pytest

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors
from redshank.compute import GraphBuilder
from tests.python.models import Weight, floats, load, make_model, node

X = floats(2, 3)


@pytest.fixture
def graph():
    return GraphBuilder()


@pytest.fixture
def x(graph):
    return graph.input("x", np.float32, ["batch", 3])


def steps_of(session, feed):
    return [(step.op_type, step.algorithm) for step in session._profile(feed, 1).steps]


def test_it_is_fused_and_computed_as_the_same_model_is(graph):
    image, filters, bias = floats(1, 8, 6, 6), floats(8, 8, 3, 3), floats(8, 1, 1)
    nodes = [node("Conv", "x w", "c"), node("Add", "c b", "a"), node("Relu", "a", "y")]
    model = load(make_model(nodes, {"x": image, "w": Weight(filters), "b": Weight(bias)}))

    convolved = graph.node("Conv", graph.input("x", np.float32, image.shape), filters)
    graph.output("y", graph.node("Relu", graph.node("Add", convolved, bias)))
    built, feed = graph.build(), {"x": image}

    np.testing.assert_array_equal(built.run(None, feed), model.run(None, feed))
    assert steps_of(built, feed) == steps_of(model, feed)
    assert not {"Add", "Relu"} & {op_type for op_type, _ in steps_of(built, feed)}

    options = redshank.SessionOptions()
    options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert len(steps_of(graph.build(options), feed)) > len(steps_of(built, feed))


def test_the_session_describes_and_checks_its_inputs(graph, x):
    items = graph.input("items", "seq(tensor(int64))")
    graph.output("y", graph.node("MatMul", x, floats(3, 5)))
    graph.output("count", graph.node("SequenceLength", items))
    session = graph.build()

    assert [(arg.name, arg.type, arg.shape) for arg in session.get_inputs()] == [
        ("x", "tensor(float)", ["batch", 3]),
        ("items", "seq(tensor(int64))", []),
    ]
    assert session.get_outputs()[0].shape == [None, 5]
    assert session.run(["count"], {"x": X, "items": []}) == [0]
    with pytest.raises(errors.InvalidArgument, match="invalid dimensions for input: x"):
        session.run(None, {"x": X.T, "items": []})


@pytest.mark.parametrize("shape", [None, []])
def test_an_input_with_no_axes_declared_takes_any_shape_as_in_a_model(graph, shape):
    graph.output("y", graph.node("Neg", graph.input("x", "float32", shape)))
    np.testing.assert_array_equal(graph.build().run(None, {"x": X})[0], -X)


def test_nodes_may_leave_inputs_out_and_give_several_outputs(graph, x):
    values, indices = graph.node("TopK", x, [1])
    graph.output("values", graph.node("Clip", values, None, 0.0))
    graph.output("indices", indices)
    clipped, best = graph.build().run(None, {"x": X})

    np.testing.assert_array_equal(clipped[:, 0], np.minimum(X.max(1), 0))
    np.testing.assert_array_equal(best[:, 0], X.argmax(1))


def test_constants_are_safe_from_the_caller_and_from_writes_to_an_output(graph, x):
    array = X.copy()
    constant = graph.constant(array)
    array[:] = 0
    for name, value in {"sum": graph.node("Add", x, constant), "c": constant, "same": x}.items():
        graph.output(name, value)

    for session in [graph.build()] * 2 + [graph.build()]:
        outputs = session.run(None, {"x": X})
        np.testing.assert_array_equal(outputs, [2 * X, X, X])
        outputs[1][:] = 0


def test_it_may_be_extended_after_a_build(graph, x):
    product = graph.node("MatMul", x, np.eye(3, dtype=np.float32))
    graph.output("product", product)
    first = graph.build()
    graph.output("negative", graph.node("Neg", product))

    np.testing.assert_array_equal(graph.build().run(None, {"x": X}), [X, -X])
    np.testing.assert_array_equal(first.run(None, {"x": X}), [X])


def test_the_session_keeps_the_registered_operator_that_its_node_found():
    graph = GraphBuilder()
    redshank.register_operator("com.example", "Scale", lambda x, factor: x * factor)
    scaled = graph.node("Scale", graph.input("x", np.float32), domain="com.example", factor=2)
    redshank.unregister_operator("com.example", "Scale")
    graph.output("y", scaled)
    gc.collect()
    session = graph.build()
    del graph
    gc.collect()

    np.testing.assert_array_equal(session.run(None, {"x": X})[0], 2 * X)


def foreign():
    return GraphBuilder().input("x", np.float32)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda g, x: g.node("Neg", foreign()), errors.InvalidArgument, "of another builder"),
        (lambda g, x: g.output("y", foreign()), errors.InvalidArgument, "not a value of this"),
        (lambda g, x: g.output("y", (x, x)), TypeError, "must be one value"),
        (lambda g, x: g.output("x", x), errors.InvalidArgument, "already has an input or an"),
        (lambda g, x: g.output("", x), errors.InvalidArgument, "An output needs a name"),
        (lambda g, x: g.input("x", np.int8), errors.InvalidArgument, "already has an input"),
        (lambda g, x: g.input("y", np.int8, [-1]), ValueError, "None or a name, cannot be -1"),
        (lambda g, x: g.input("y", np.int8, [1] * 65), errors.InvalidGraph, "has 65 axes"),
        (lambda g, x: g.input("y", None), TypeError, "needs a type"),
        (lambda g, x: g.node("Elu", x, alpa=1), errors.InvalidArgument, "Did you mean 'alpha'?"),
        (lambda g, x: g.node("Sum", [x, x]), TypeError, "A tensor cannot be made of"),
        (lambda g, x: g.build(), errors.InvalidArgument, "needs at least one output"),
    ],
)
def test_a_mistake_is_explained_and_does_no_harm(graph, x, mistake, error, message):
    with pytest.raises(error, match=re.escape(message)):
        mistake(graph, x)

    graph.output("y", graph.node("Neg", x))
    np.testing.assert_array_equal(graph.build().run(None, {"x": X}), [-X])


def test_build_names_the_node_whose_shapes_do_not_fit(graph, x):
    graph.output("y", graph.node("Add", graph.node("Neg", x), floats(4)))
    with pytest.raises(errors.Fail, match="Add 'Add_1' cannot broadcast 'Neg_0'"):
        graph.build()


def test_what_needs_a_model_file_is_refused(graph, x, tmp_path):
    graph.output("y", x)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(graph.build())

    saving, amending = redshank.SessionOptions(), redshank.SessionOptions()
    saving.optimized_model_filepath = str(tmp_path / "model.onnx")
    amending.add_free_dimension_override_by_name("batch", 2)
    for options in saving, amending:
        with pytest.raises(errors.InvalidArgument, match="save or amend a model file"):
            graph.build(options)
