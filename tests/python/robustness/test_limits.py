"""What docs/limits.md states. The limits on functions are tested with the reader's scopes."""

import subprocess
import sys

import c_client
import numpy as np
import onnx
import onnxruntime
import pytest

from bench import large_graphs
from redshank.capi.onnxruntime_pybind11_state import Fail, InvalidGraph
from tests.python.models import Weight, assert_same, body, floats, ints, load, make_model, node, run
from tests.python.steps import steps_of, without_shapes

RANK = 64
NESTING = 64
X = {"x": floats(1)}


def test_the_highest_rank_runs():
    x = floats(*[1] * (RANK - 2), 2, 3)
    nodes = [node("Transpose", "x", "t"), node("Add", "t w", "y")]

    assert_same(run(nodes, {"x": x, "w": Weight(x.T)}), [2 * x.T])


@pytest.mark.parametrize(
    ("operator", "shape"), [("Conv", (2**42, 0, 3)), ("ConvTranspose", (0, 2**42, 3))]
)
def test_empty_weights_load_at_once_however_long_their_other_axes(operator, shape):
    inputs = {"x": floats(0, 0, 3), "w": Weight(np.empty(shape, np.float32))}

    [y] = run([node(operator, "x w", "y")], inputs)

    assert y.size == 0


def test_a_file_may_not_declare_or_hold_more_axes():
    declaring, holding = (make_model([node("Neg", "x", "y")], X) for _ in range(2))
    for _ in range(RANK):
        declaring.graph.input[0].type.tensor_type.shape.dim.add(dim_value=1)
    holding.graph.initializer.add(name="w", data_type=1, dims=[1] * (RANK + 1), float_data=[0])

    for name, model in {"x": declaring, "w": holding}.items():
        with pytest.raises(InvalidGraph, match=f"'{name}' has 65 axes, but the limit is 64"):
            load(model)


def test_an_input_may_not_have_more_axes(tmp_path):
    class Deep:
        """NumPy could not hold it."""

        ctypes, nbytes, dtype = X["x"].ctypes, 4, np.dtype(np.float32)
        shape, ndim = (1,) * (RANK + 1), RANK + 1

    onnx.save(without_shapes(make_model([node("Neg", "x", "y")], X), "x"), tmp_path / "m.onnx")

    with (
        c_client.Session(tmp_path / "m.onnx") as session,
        pytest.raises(c_client.StatusError, match="2 : Invalid rank for input: x Got: 65, but"),
    ):
        session.run("y", {"x": Deep})


@pytest.mark.parametrize("given", [Weight, np.asarray], ids=["at load", "at run"])
@pytest.mark.parametrize(
    ("op_type", "sizes", "message"),
    [
        ("Reshape", np.ones(RANK + 1, np.int64), "would give a tensor of 65 axes"),
        ("Expand", np.ones(10**5, np.int64), "would give a tensor of 100000 axes"),
        ("Unsqueeze", np.arange(10**6), "names 1000000 axes"),
    ],
)
def test_no_operator_may_give_more_axes(given, op_type, sizes, message):
    with pytest.raises(Fail, match=f"{op_type} .* {message}, but the limit is 64"):
        run([node(op_type, "x sizes", "y")], X | {"sizes": given(sizes)})


def test_a_loop_may_not_add_axes_for_ever():
    step = [node("SequenceConstruct", "v", "s")]
    step.append(node("ConcatFromSequence", "s", "next", axis=0, new_axis=1))
    loop = node("Loop", "_ _ x", "y", body=body(step, "i go v", "go next"))

    with pytest.raises(Fail, match="would give a tensor of 65 axes"):
        run([loop], X)


def nest(op_type, depth):
    """A model of y = -x, within that many bodies. Protobuf's own code would refuse to copy it."""
    model = make_model([], X | {"go": np.array(True), "one": np.array(1)}, outputs=["y"])
    graph = model.graph
    for _ in range(depth):
        if op_type == "If":
            outer = graph.node.add(op_type="If", input=["go"], output=["y"])
            outer.attribute.append(onnx.helper.make_attribute("else_branch", body([], "", "x")))
            name, inner = "then_branch", body([], "", "y")
        else:
            outer = graph.node.add(op_type="Loop", input=["one", "go", "x"], output=["y"])
            name, inner = "body", body([], "i go x", "go y")
        outer.attribute.append(onnx.helper.make_attribute(name, inner))
        graph = outer.attribute[-1].g
    graph.node.append(node("Neg", "x", "y"))
    return model


ON_A_SMALL_STACK = """
import sys, threading
import numpy as np, redshank

def load_run_and_free():
    for path in sys.argv[1:]:
        session = redshank.InferenceSession(path)
        given = {"x": np.float32([2]), "x0": np.ones((2, 4), np.float32), "go": True, "one": 1}
        feed = {declared.name: given[declared.name] for declared in session.get_inputs()}
        print(session.run(None, feed)[0].flat[0])

threading.stack_size(512 * 1024)
threading.Thread(target=load_run_and_free).start()
"""


def test_the_deepest_and_the_longest_graphs_fit_a_small_stack(tmp_path):
    models = [nest("If", NESTING), nest("Loop", NESTING), large_graphs.build("chain", 20_000)]
    paths = [tmp_path / f"{i}.onnx" for i in range(len(models))]
    for path, model in zip(paths, models, strict=True):
        path.write_bytes(model.SerializeToString())

    printed = subprocess.check_output([sys.executable, "-c", ON_A_SMALL_STACK, *paths], text=True)

    assert printed.split() == ["-2.0", "-2.0", "0.25"]


@pytest.mark.parametrize("op_type", ["If", "Loop"])
def test_deeper_nesting_is_refused(op_type):
    with pytest.raises(InvalidGraph, match="more than 64 deep"):
        load(nest(op_type, NESTING + 1))


def test_folding_stops_at_a_total_size():
    # Each link makes 16 MiB, and 256 MiB are allowed. Shapes are still worked out after that.
    nodes = [node("Expand", "one size", "v0")]
    nodes += [node("Neg", f"v{i}", f"v{i + 1}") for i in range(18)]
    nodes += [node("Neg", "minus_one", "shape"), node("Reshape", "x shape", "r")]
    nodes += [node("ReduceMax", "v18", "peak"), node("Add", "r peak", "y")]
    inputs = X | {"one": Weight(np.float32(1)), "size": ints(2**22), "minus_one": ints(-1)}

    steps = [step.op_type for step in steps_of(nodes, inputs)]

    assert steps == ["Formula", "ReduceMax", "Add"]
    assert_same(run(nodes, inputs), [X["x"] + 1])


def test_folding_leaves_vast_arithmetic_for_a_run_that_may_never_come():
    pool = node("MaxPool", "image", "pooled", kernel_shape=[2047, 2047], pads=[1023] * 4)
    vast = body([node("Expand", "one size", "image"), pool], "", "pooled")
    choice = node("If", "go", "y", then_branch=vast, else_branch=body([], "", "x"))
    inputs = {"go": np.array(False), "one": Weight(np.float32(1)), "size": ints(1, 1, 2048, 2048)}

    assert_same(run([choice], X | inputs), [X["x"]])


def test_folding_makes_no_long_list_of_strings():
    nodes = [node("Tile", "word repeats", "words"), node("Gather", "words i", "y")]
    inputs = {"word": Weight(np.array(["a"], object)), "repeats": ints(1000), "i": np.int64([7])}

    assert [step.op_type for step in steps_of(nodes, inputs)] == ["Tile", "Gather"]


def test_an_expression_that_doubles_at_each_node_is_left_for_the_run():
    nodes = [node("Shape", "x", "d0")]
    for i in range(100):
        nodes += [node("Mul", f"d{i} d{i}", f"square{i}"), node("Add", f"d{i} d0", f"sum{i}")]
        nodes.append(node("Div", f"square{i} sum{i}", f"ratio{i}"))
        nodes.append(node("Max", f"ratio{i} d{i}", f"d{i + 1}"))

    assert_same(run(nodes, {"x": floats(3)}, dynamic=True), [np.int64([3])])


@pytest.mark.parametrize("name", large_graphs.GRAPHS)
def test_the_graphs_that_show_linear_growth_give_onnx_runtimes_results(name):
    model = large_graphs.build(name, 100)
    feed = {value.name: floats(2, large_graphs.WIDTH) for value in model.graph.input}
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)

    assert_same(load(model).run(None, feed), expected, rtol=1e-4, atol=1e-4)
