"""Shapes that change from run to run, and shapes that depend on data."""

import numpy as np
import pytest

from tests.python.models import (
    Weight,
    assert_same,
    feed_of,
    floats,
    ints,
    load,
    make_model,
    node,
    reference,
)
from tests.python.steps import CLOSE, scalar, spell, weights, without_shapes


def check_runs(nodes, constants, feeds, *, outputs=None, unranked=()):
    """Runs every feed twice over on one session, and only then looks at the results."""
    model = make_model(nodes, constants | feeds[0], outputs=outputs, dynamic=True)
    expected = [reference(nodes, constants | feed, outputs=outputs) for feed in feeds]
    for optimize in (False, True):
        session = load(without_shapes(model, *unranked), optimize=optimize)
        results = [session.run(None, feed) for feed in feeds * 2]
        for actual, wanted in zip(results, expected * 2, strict=True):
            assert_same(actual, wanted, **CLOSE)


def test_one_session_serves_more_shapes_than_it_remembers():
    nodes = [
        *spell("MatMul x w a; Relu a b; Add b z c; Softmax c d"),
        node("Concat", "d a", "y", axis=-1),
    ]
    sizes = [(3, 3), (3, 1), (1, 3), (200, 200), (0, 1), (1, 1), (17, 17), (3, 3)]
    feeds = [{"x": floats(2, max(n, m) * (n > 0), 6), "z": floats(2, m, 5)} for n, m in sizes]
    check_runs(nodes, {"w": weights(6, 5)}, feeds)


def test_a_fused_residual_broadcasts_either_way_from_run_to_run():
    nodes = spell("MatMul z w skip; Exp skip e; MatMul x v a; Add a e y")
    feeds = [{"x": floats(n, 6), "z": floats(m, 6)} for n, m in [(4, 4), (1, 4), (4, 1), (0, 1)]]
    check_runs(nodes, {"w": weights(6, 5, depth=6), "v": weights(6, 5, seed=1)}, feeds)


def test_the_rank_may_change_too():
    feeds = [{"x": floats(*shape)} for shape in [(6,), (2, 3, 6), (4, 6)]]
    nodes = spell("MatMul x w a; Sigmoid a s; Mul a s b; Transpose b t; Softmax t y")
    check_runs(nodes, {"w": weights(6, 5)}, feeds, unranked=["x"])


def test_values_live_across_a_shape_that_depends_on_data():
    nodes = [
        *spell("Exp x early; Greater x limit mask; NonZero mask found; Transpose found places"),
        *spell("GatherND early places picked; Neg picked y; Shape picked count; Sqrt early late"),
    ]
    feeds = [{"x": floats(4, 5, seed=i) + np.float32(i)} for i in (0, 1, 9)]
    feeds += [{"x": np.zeros((4, 5), np.float32)}, {"x": floats(2, 9)}]
    check_runs(nodes, {"limit": scalar(0.5)}, feeds, outputs=["y", "count", "late", "found"])


@pytest.mark.parametrize("target", ["given", "computed"])
def test_a_reshape_follows_a_shape_that_is_data(target):
    nodes = spell(f"Abs given computed; Exp x e; Reshape e {target} r; Softmax r y")
    targets = [(3, 4), (4, 3), (2, 2, 3), (12,), (1, 12)]
    check_runs(nodes, {}, [{"x": floats(2, 6), "given": np.array(shape)} for shape in targets])


def test_a_shape_that_the_caller_changes_in_place_is_read_again():
    feed = {"x": floats(12), "shape": np.array([3, 4])}
    session = load(make_model(spell("Reshape x shape y"), feed))
    assert session.run(None, feed)[0].shape == (3, 4)
    feed["shape"][:] = [6, 2]
    assert session.run(None, feed)[0].shape == (6, 2)


def test_a_failed_run_leaves_the_session_sound():
    nodes = spell("Exp x e; NonZero e found; Reshape e shape r; Add r z y")
    inputs = {"x": floats(6), "shape": ints(2, 3), "z": floats(2, 3)}
    model_options = {"outputs": ["found", "y"], "dynamic": True}
    session = load(make_model(nodes, inputs, **model_options))
    expected = reference(nodes, inputs, **model_options)

    for message, change in [("cannot give", {"x": floats(5)}), ("broadcast", {"z": floats(4, 3)})]:
        for _ in range(2):
            with pytest.raises(Exception, match=message):
                session.run(None, feed_of(inputs) | change)
        assert_same(session.run(None, feed_of(inputs)), expected, **CLOSE)


@pytest.mark.parametrize(
    "text",
    [
        # Only the first step need be bound again.
        "ReduceSum mask axis count",
        "Shape mask size; Cast size count",
        # Its scratch grows.
        "MatMul mask other count",
        # A shape follows, or an address, or a copy.
        "Neg mask n; ReduceSum n axis count",
        "Slice mask last end axis count",
        "Gather mask zero count",
        "Reshape mask last flat; ReduceMax flat count",
        "Shape mask size; Expand one size e; ReduceSum e s; Cast size c; Add c s count",
        "Shape mask size; Slice other start size axis_0 top; ReduceMax top count",
    ],
)
def test_a_run_may_differ_from_the_last_in_a_shape_that_reaches_few_steps(text):
    nodes = [
        node(op, names[:-1], names[-1:], **({"to": 1} if op == "Cast" else {}))
        for op, *names in map(str.split, f"{text}; Exp x e_x; Mul e_x count y".split(";"))
    ]
    constants = {"axis": ints(1), "last": ints(-1), "end": ints(99999), "one": scalar(1)}
    constants |= {"zero": Weight(np.array([[0]])), "start": ints(0, 0), "axis_0": ints(0, 1)}
    lengths = [3, 4, 5, 4, 300, 1, 2]
    masks = [floats(2, n) / 20 for n in lengths] + [floats(5, 2).T, floats(2, 10)[:, ::-2]]
    feeds = [
        {"x": floats(1, 1), "mask": mask, "other": floats(mask.shape[1], 40)} for mask in masks
    ]
    check_runs(nodes, constants, feeds)


def test_an_output_that_bind_computes_follows_each_shape():
    nodes = spell("Shape mask size; Slice x size end rest; ReduceMax rest y")
    feeds = [{"x": floats(9), "mask": floats(n)} for n in (1, 2, 3)]
    check_runs(nodes, {"end": ints(9)}, feeds, outputs=["size", "y"])
