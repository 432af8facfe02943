"""If, Loop, Scan and SequenceMap."""

import threading

import numpy as np
import pytest
from onnx import TensorProto, helper

import redshank
from tests.python.models import (
    Weight,
    body,
    check,
    check_error,
    floats,
    ints,
    load,
    make_model,
    node,
    run,
)
from tests.python.steps import CLOSE, spell, steps_of, weights

YES, NO = np.array(True), np.array(False)
X = floats(2, 3)


def branches(then_text, else_text, outputs="r"):
    return {
        "then_branch": body(spell(then_text), "", outputs),
        "else_branch": body(spell(else_text), "", outputs),
    }


def loop_body(text, carried, results):
    """A body that goes on unless `text` defines "go" itself."""
    keep_going = "" if " go;" in f"{text};" else "; Identity going go"
    return body(spell(text + keep_going), f"i going {carried}", f"go {results}")


@pytest.mark.parametrize("condition", [YES, NO, np.array([True])])
def test_if_reads_inputs_results_and_weights_of_the_outer_graph(condition):
    w = weights(3, 4)
    nodes = [
        node("Relu", "x", "h"),
        node("If", "c", "y", **branches("MatMul h w r", "MatMul x w m; Neg m r")),
    ]
    expected = np.maximum(X, 0) @ w.array if condition else -(X @ w.array)
    check(nodes, {"x": X, "c": condition, "w": w}, expected=expected, **CLOSE)


@pytest.mark.parametrize("condition", [YES, NO])
def test_branches_may_give_outer_values_of_different_ranks(condition):
    options = {"then_branch": body([], "", "x"), "else_branch": body([], "", "w")}
    nodes = [node("If", "c", "v", **options), node("Neg", "v", "y")]
    w = floats(5)
    check(nodes, {"x": X, "c": condition, "w": Weight(w)}, expected=-(X if condition else w))


@pytest.mark.parametrize("outer", [YES, NO])
@pytest.mark.parametrize("inner", [YES, NO])
def test_nested_branches_read_every_enclosing_graph(outer, inner):
    nested = [node("Abs", "x", "a"), node("If", "d", "n", **branches("Add a x r", "Mul a w r"))]
    options = {"then_branch": body(nested, "", "n"), "else_branch": body([], "", "x")}
    expected = X if not outer else abs(X) + X if inner else abs(X) * 2
    inputs = {"x": X, "c": outer, "d": inner, "w": Weight(np.float32(2))}
    check([node("If", "c", "y", **options)], inputs, expected=expected)


def test_a_shape_error_in_a_branch_is_raised_only_if_it_runs():
    nodes = [node("If", "c", "y", **branches("Squeeze x axes r", "Neg x r"))]
    check(nodes, {"x": X, "axes": ints(0), "c": NO}, expected=-X)
    check_error(nodes, {"x": X, "axes": ints(0), "c": YES}, "If .* Squeeze .* cannot remove axis 0")


def test_a_constant_condition_leaves_only_its_branch_to_be_fused():
    nodes = [node("MatMul", "x w", "h"), node("If", "c", "y", **branches("Relu h r", "Neg h r"))]
    steps = steps_of(nodes, {"x": X, "w": weights(3, 4), "c": Weight(YES)})
    assert [step.op_type for step in steps] == ["Linear"]


def test_a_body_is_fused_and_packs_outer_weights():
    nodes = [node("If", "c", "y", **branches("MatMul x w h; Add h b s; Relu s r", "Neg x r"))]
    steps = steps_of(nodes, {"x": X, "w": weights(3, 3), "b": weights(3), "c": YES})
    assert [step.op_type for step in steps] == ["Linear"]


def test_branches_keep_their_own_weights_of_one_name_apart():
    first, second = floats(3, 64, seed=1), floats(3, 64, seed=2)
    options = {
        "then_branch": body(spell("MatMul x w r"), "", "r", w=first),
        "else_branch": body(spell("MatMul x w r"), "", "r", w=second),
    }
    for condition, w in [(YES, first), (NO, second)]:
        check([node("If", "c", "y", **options)], {"x": X, "c": condition}, expected=X @ w, **CLOSE)


def test_branches_keep_apart_what_they_derive_differently_from_one_weight():
    options = branches("Neg w v; MatMul x v r", "Abs w v; MatMul x v r")
    w = floats(3, 64)
    for condition, v in [(YES, -w), (NO, abs(w))]:
        inputs = {"x": X, "c": condition, "w": Weight(w)}
        check([node("If", "c", "y", **options)], inputs, expected=X @ v, **CLOSE)


def test_branches_share_one_packing_of_a_weight(tmp_path, monkeypatch):
    w = weights(256, 256)
    options = branches("Transpose w t; MatMul x t r", "Transpose w t; MatMul x t m; Neg m r")
    model = make_model([node("If", "c", "y", **options)], {"x": floats(2, 256), "c": YES, "w": w})
    monkeypatch.setenv("REDSHANK_CACHE_DIR", str(tmp_path))
    load(model)

    (cached,) = tmp_path.iterdir()
    assert w.array.nbytes <= cached.stat().st_size < 1.5 * w.array.nbytes


def test_an_output_of_a_branch_shares_no_memory_with_the_input_or_the_model():
    options = {"then_branch": body([], "", "x"), "else_branch": body([], "", "w")}
    session = load(
        make_model([node("If", "c", "y", **options)], {"x": X, "c": YES, "w": Weight(X)})
    )
    for condition in (YES, NO, NO):
        x = X.copy()
        (y,) = session.run(None, {"x": x, "c": condition})
        np.testing.assert_array_equal(y, X)
        y[:] = 0
        np.testing.assert_array_equal(x, X)


@pytest.mark.parametrize("trips", [-1, 0, 1, 4])
def test_loop_carries_values_and_stacks_results(trips):
    graph = loop_body("Add s x t; Neg t u", "s", "t u")
    steps = np.arange(2, max(trips, 0) + 2, dtype=np.float32).reshape(-1, 1, 1)
    x = np.round(X)
    nodes = [node("Loop", "n _ x", "last all", body=graph)]
    expected = [x * (max(trips, 0) + 1), -steps * x]
    actual = run(nodes, {"n": np.array(trips), "x": x})
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(("start", "count"), [(YES, 4), (NO, 0)])
def test_loop_ends_when_its_condition_fails(start, count):
    graph = loop_body("Less i limit go; Identity i j", "", "j")
    inputs = {"c": start, "limit": np.array(3)}
    check([node("Loop", "_ c", "y", body=graph)], inputs, expected=np.arange(count))


def test_a_carried_value_may_grow():
    graph = loop_body("Add s s t", "s", "u")
    graph.node.append(node("Concat", "s t", "u", axis=0))
    nodes = [node("Loop", "n _ x", "v", body=graph), node("Shape", "v", "shape")]
    check(nodes, {"n": np.array(3), "x": X}, expected=np.array([16, 3]))


def test_a_carried_value_may_change_its_rank():
    graph = loop_body("Unsqueeze s axes t", "s", "t")
    nodes = [node("Loop", "n _ x", "v", body=graph), node("Neg", "v", "y")]
    check(nodes, {"n": np.array(2), "x": X, "axes": ints(0)}, expected=-X[None, None])


def test_a_size_that_changes_passes_from_one_carried_value_to_the_next():
    graph = loop_body("Tile a twice t; Size d size", "a b c d", "t a b c size")
    nodes = [node("Loop", "n _ x x x x", "_ _ _ _ sizes", body=graph)]
    inputs = {"n": np.array(6), "x": floats(1), "twice": ints(2)}
    check(nodes, inputs, expected=np.array([1, 1, 1, 1, 2, 4]))


def test_a_body_that_would_fail_is_harmless_if_it_never_runs():
    nodes = [node("Loop", "n _ x", "y", body=loop_body("Add s w t", "s", "t"))]
    inputs = {"x": X, "w": Weight(floats(5))}
    check(nodes, inputs | {"n": np.array(0)}, expected=X)
    check_error(nodes, inputs | {"n": np.array(1)}, "Loop .* failed in its body. Add .* broadcast")


def test_loops_nest_deeply_without_a_slow_load():
    graph = loop_body("Add s x t", "s", "t")
    for _ in range(20):
        nodes = [node("Loop", "once _ s", "t", body=graph), node("Identity", "going", "go")]
        graph = body([*nodes, node("Unsqueeze", "t axes", "u")], "i going s", "go u")
    inputs = {"x": X, "once": Weight(np.array(1)), "axes": ints(0)}
    (y,) = run([node("Loop", "once _ x", "y", body=graph)], inputs)
    np.testing.assert_array_equal(y, (X + X).reshape(*[1] * 20, 2, 3), strict=True)


def test_the_iteration_is_a_vector_if_it_is_declared_one():
    graph = loop_body("Identity i j", "", "j")
    graph.input[0].CopyFrom(helper.make_tensor_value_info("i", TensorProto.INT64, [1]))
    check([node("Loop", "n", "y", body=graph)], {"n": np.array(2)}, expected=np.array([[0], [1]]))


def test_loop_carries_strings_and_sequences():
    graph = loop_body("Gather words i word; SequenceInsert s word t", "s", "t word")
    nodes = [
        node("SequenceEmpty", "", "empty", dtype=TensorProto.STRING),
        node("Loop", "n _ empty", "list stacked", body=graph),
    ]
    words = np.array(["a rather long first word", "", "né"], object)
    listed, stacked = run(nodes, {"n": np.array(3), "words": words})
    assert [word.item() for word in listed] == stacked.tolist() == words.tolist()


def test_an_endless_loop_can_be_terminated():
    nodes = [node("Loop", "_ _ x", "y", body=loop_body("Neg s t", "s", "t"))]
    options = redshank.RunOptions()
    threading.Timer(0.02, setattr, [options, "terminate", True]).start()
    with pytest.raises(Exception, match="terminate flag"):
        load(make_model(nodes, {"x": X})).run(None, {"x": X}, options)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("backwards", [0, 1])
def test_scan_takes_any_axis_in_either_direction(axis, backwards):
    x = np.round(10 * floats(2, 3, 4))
    scan = node(
        "Scan",
        "zero x",
        "total sums",
        body=body(spell("Add s e t; Identity t u"), "s e", "t u"),
        num_scan_inputs=1,
        **{f"scan_{side}_axes": [axis] for side in ("input", "output")},
        **{f"scan_{side}_directions": [backwards] for side in ("input", "output")},
    )
    sums = np.flip(np.flip(x, axis).cumsum(axis), axis) if backwards else x.cumsum(axis)
    check([scan], {"zero": 0 * x.sum(axis), "x": x}, expected=[x.sum(axis), sums])


def test_scan_of_nothing_gives_its_states_and_an_empty_stack():
    scan = node(
        "Scan", "s0 x", "s1 y", body=body(spell("Add s e t"), "s e", "t t"), num_scan_inputs=1
    )
    state, stacked = run([scan], {"s0": X[0], "x": floats(0, 3)})
    np.testing.assert_array_equal(state, X[0])
    assert stacked.shape == (0, 3)


def test_scan_of_opset_8_runs_each_member_of_a_batch_for_its_own_length():
    graph = body(spell("Add s e t"), "s e", "t t")
    scan = node(
        "Scan", "lengths zero x", "total sums", body=graph, num_scan_inputs=1, directions=[1]
    )
    x = np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9]], np.float32)
    inputs = {"lengths": np.array([3, 2, 0]), "zero": np.zeros(3, np.float32), "x": x}
    expected = [np.float32([6, 9, 0]), np.float32([[3, 5, 6], [5, 9, 0], [0, 0, 0]])]
    check([scan], inputs, expected=expected, opset=8)


def test_sequence_map_passes_tensors_whole():
    nodes = [
        node("SplitToSequence", "x", "rows"),
        node("SequenceMap", "rows b", "sums", body=body(spell("Add e f r"), "e f", "r")),
        node("ConcatFromSequence", "sums", "y", axis=0),
    ]
    check(nodes, {"x": X, "b": floats(3)}, expected=X + floats(3))


NEGATE = body(spell("Neg e r"), "e", "r")


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (
            node("If", "pair", "y", **branches("Neg x r", "Abs x r")),
            "one element for its condition",
        ),
        (node("If", "c", "y", **branches("Neg x r", "Not c r")), r"one type.* tensor\(bool\)"),
        (node("If", "c", "y v", **branches("Neg x r", "Abs x r")), "to have 2 outputs, not 1"),
        (node("If", "c", "y", then_branch=body([], "", "x")), "needs the attribute 'else_branch'"),
        (node("If", "c", "y", **branches("Neg x r", "Nonesuch x r")), "the operator Nonesuch"),
        (node("Loop", "n _ x", "y", body=body([], "i", "c x")), "to have 3 inputs, not 1"),
        (node("Loop", "n _ x", "y", body=body([], "i go s", "go")), "too few outputs"),
        (
            node("Loop", "n _ x", "y", body=body([], "i go s", "go i")),
            r"one type.* tensor\(int64\)",
        ),
        (node("Loop", "n _ x", "y", body=body([], "i go s", "s s")), "needs values of one type"),
        (node("Loop", "n _ _ x", "y", body=body([], "i go a b", "go a b")), "without input 2"),
        (node("Scan", "x", "y", body=NEGATE, num_scan_inputs=2), "cannot scan 2 of 1 inputs"),
        (node("Scan", "n", "y", body=NEGATE, num_scan_inputs=1), "out of range for rank 0"),
        (node("Scan", "x z", "y", body=body([], "a b", "a"), num_scan_inputs=2), "lengths 2 and 5"),
        (node("SequenceMap", "x", "y", body=NEGATE), "needs a sequence as its first input"),
        (node("Neg", "x", "y", body=NEGATE), "has a graph as an attribute that it does not take"),
    ],
)
def test_a_mistake_is_named(broken, message):
    inputs = {"x": X, "z": floats(5), "c": YES, "pair": np.array([True, True]), "n": np.array(2)}
    check_error([broken], inputs, message)


def test_results_of_different_shapes_cannot_be_stacked():
    graph = loop_body("Range zero i one r", "", "r")
    inputs = {"n": np.array(2), "zero": Weight(np.array(0)), "one": Weight(np.array(1))}
    check_error([node("Loop", "n", "y", body=graph)], inputs, r"shapes \(0\) and \(1\)")


@pytest.mark.parametrize(
    ("outputs", "first", "later"), [("y", True, False), ("y scale", True, True)], ids=str
)
def test_an_input_is_quantised_only_in_the_branch_that_needs_it(outputs, first, later):
    nodes = [
        node("DynamicQuantizeLinear", "x", "codes scale zero"),
        node("If", "c", "y", **branches("DequantizeLinear codes scale zero r", "Neg x r")),
    ]
    for condition, quantises in ((YES, first), (NO, later)):
        inputs = {"x": X, "c": condition}
        steps = [step.op_type for step in steps_of(nodes, inputs, outputs=outputs.split())]
        assert ("DynamicQuantizeLinear" in steps) == quantises
        check(nodes, inputs, outputs=outputs.split(), **CLOSE)


def run_into(session, feed, buffers):
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for name, array in buffers.items():
        binding.bind_ortvalue_output(name, redshank.OrtValue.ortvalue_from_numpy(array))
    session.run_with_iobinding(binding)


def test_the_last_of_many_outputs_may_be_bound_to_an_input():
    flags = [f"flag{i}" for i in range(255)]
    reverse = node("Slice", "x last before axes last", "r")
    branch = body([reverse], "", ["c"] * 255 + ["r"], last=[-1], before=[-1001], axes=[0])
    nodes = [node("If", "c", [*flags, "y"], then_branch=branch, else_branch=branch)]
    x = floats(1000)
    feed, expected = {"x": x, "c": YES}, x[::-1].copy()

    run_into(load(make_model(nodes, feed, outputs=["y"])), feed, {"y": x})
    np.testing.assert_array_equal(x, expected)


def test_a_branch_writes_straight_into_the_callers_buffer():
    """The run fails after the If, and so before any output could be copied."""
    nodes = [node("If", "c", "y", **branches("Neg x r", "Abs x r")), *spell("Gather y i z")]
    feed = {"x": X, "c": YES, "i": np.array(9)}
    session, y = load(make_model(nodes, feed, outputs=["y", "z"])), np.zeros_like(X)
    with pytest.raises(RuntimeError, match="Gather"):
        run_into(session, feed, {"y": y, "z": np.zeros_like(X[0])})
    np.testing.assert_array_equal(y, -X)


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("Neg x r; Abs r s", "r s"),
        ("Neg x r", "r r"),
        ("Neg x r", "x r"),
        ("Neg x r; Identity x s", "r s"),
        ("Neg x r; Transpose r s", "s r"),
    ],
)
@pytest.mark.parametrize("over_input", [None, "a", "b"])
def test_the_callers_buffers_gain_whatever_a_branch_gives(text, results, over_input):
    nodes = [node("If", "c", "a b", **branches(text, text, results))]
    feed = {"x": floats(3, 3), "c": YES}
    session = load(make_model(nodes, feed))
    expected = session.run(None, feed)

    buffers = {name: feed["x"] if name == over_input else floats(3, 3, seed=1) for name in "ab"}
    run_into(session, feed, buffers)
    np.testing.assert_array_equal(list(buffers.values()), expected)
