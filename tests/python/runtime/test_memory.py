"""Where values are put: Concat's inputs in its output, and results over spent inputs."""

import numpy as np
import pytest

from tests.python.models import assert_same, check, floats, ints, node, reference, run
from tests.python.steps import CLOSE, profile, spell, weights

INPUTS = {"x": floats(4, 40), "z": floats(4, 40, seed=1), "w": weights(40, 40, depth=40)}
PARTS = spell("Exp x a; Neg z b; MatMul x w c")


def concat(inputs, output, axis=1):
    return node("Concat", inputs, output, axis=axis)


@pytest.mark.parametrize(
    "joins",
    [
        [concat("a b c", "y", 0)],
        [concat("a b c", "y", 1)],
        [concat("a x c", "y")],
        [concat("a a b", "y")],
        [concat("a b", "inner"), concat("c inner", "y")],
        [concat("a b", "top"), concat("c z", "bottom"), concat("top bottom", "y", 0)],
    ],
)
def test_the_parts_of_an_output_are_written_straight_into_it(joins):
    assert profile(PARTS + joins, INPUTS).arena_bytes == 0
    check(PARTS + joins, INPUTS, **CLOSE)


@pytest.mark.parametrize(
    ("rest", "outputs"),
    [
        ([concat("a b", "y")], "a y"),
        ([concat("a b", "y"), concat("b c a", "other", 0)], "y other"),
        ([concat("a b", "inner"), concat("inner c", "y")], "inner y"),
        ([concat("a b", "inner"), concat("inner inner", "y", 0)], "y"),
        ([*spell("Sqrt a r"), concat("a b", "j"), *spell("Abs j y")], "r y"),
        ([concat("a b", "j"), *spell("Neg j n; Softmax n y; Sub a c d; Softmax d r")], "r y"),
        ([concat("a b", "j"), *spell("Neg a n; Softmax n r; Softmax j y")], "r y"),
        ([*spell("Softmax a s"), concat("a s", "j"), *spell("Softmax j y")], "y"),
        ([*spell("Transpose a t; Transpose c u"), concat("t u", "j"), *spell("Exp j y")], "y"),
    ],
)
def test_a_part_or_the_whole_may_have_other_uses(rest, outputs):
    check(PARTS + rest, INPUTS, outputs=outputs.split(), **CLOSE)


def test_a_densely_connected_block_needs_room_only_for_its_last_concat():
    nodes, inputs = spell("Conv x first f0"), {"x": floats(1, 16, 12, 12)}
    inputs["first"] = weights(16, 16, 1, 1, depth=16)
    for i in range(1, 6):
        inputs[f"w{i}"] = weights(16, 16 * i, 1, 1, depth=16 * i)
        nodes += [concat([f"f{k}" for k in range(i)], f"j{i}"), *spell(f"Conv j{i} w{i} f{i}")]

    assert profile(nodes, inputs).arena_bytes < 7 * inputs["x"].nbytes
    check(nodes, inputs, **CLOSE)


def test_a_chain_of_steps_in_place_needs_no_arena():
    assert profile(spell("Exp x a; Softmax a b; Neg b c; Softmax c y"), INPUTS).arena_bytes == 0


@pytest.mark.parametrize(
    "text",
    [
        "Transpose a t; Sub a t y",
        "Transpose a t; Neg a n; Softmax n s; Sub s t y",
        "Transpose a t; Neg t n; Softmax n s; Sub s a y",
        "Slice a zero one zero row; Sub a row y",
        "Slice a last before last last flipped; Sub a flipped y",
        "Slice a zero last zero upper; Slice a one end zero lower; Sub lower upper y",
        "Slice a zero last zero upper; Slice a one end zero lower; Softmax upper s; Sub s lower y",
        "Slice a zero one zero row; Expand row whole e; Neg e y",
        "Reshape a last flat; Softmax flat s; Reshape s whole r; Sub r a y",
        "Gather a pick row; LayerNormalization a row y",
    ],
)
def test_a_step_in_place_spares_what_a_view_still_reads(text):
    inputs = {"x": floats(70, 70), "whole": ints(70, 70), "pick": np.array(3)}
    inputs |= {"zero": ints(0), "one": ints(1), "last": ints(-1), "end": ints(70)}
    check(spell(f"Softmax x a; {text}"), inputs | {"before": ints(-71)}, **CLOSE)


def test_inputs_are_never_overwritten():
    nodes, inputs = spell("Transpose x t; Neg t a; Softmax a y"), {"x": floats(5, 5)}
    assert_same(run(nodes, inputs), reference(nodes, {"x": floats(5, 5)}), **CLOSE)
    assert_same([inputs["x"]], [floats(5, 5)])
