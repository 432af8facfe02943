import numpy as np
import pytest

from tests.python.models import (
    assert_same,
    body,
    feed_of,
    floats,
    load,
    make_model,
    node,
    reference,
    run,
)
from tests.python.regions import Region, codes
from tests.python.steps import steps_of

BYTES = [np.uint8, np.int8]
SHAPE = (2, 4, 6, 6)


def longs(*values):
    return np.array(values, np.int64)


# An operator, its further inputs, its attributes, and its steps on codes.
MOVES = [
    ("Reshape", [longs(8, -1)], {}, ""),
    ("Transpose", [], {"perm": [0, 2, 3, 1]}, ""),
    ("Flatten", [], {}, ""),
    ("Unsqueeze", [longs(1)], {}, ""),
    ("Slice", [longs(1), longs(4), longs(2)], {}, ""),
    ("Gather", [longs(3, 0, 3)], {"axis": 1}, "Gather"),
    ("Tile", [longs(1, 2, 1, 1)], {}, "Tile"),
    ("Expand", [longs(3, 1, 1, 1, 1)], {}, ""),
    ("Resize", [None, np.float32([1, 1, 2, 2])], {}, "Resize"),
    ("Pad", [longs(0, 0, 1, 2, 0, 1, 0, 1)], {}, "Pad"),
    ("Pad", [longs(0, 0, 1, 2, 0, 1, 0, 1), np.float32(0.3)], {}, "Pad"),
    ("Pad", [longs(0, 0, 1, 2, 0, 0, 0, 1)], {"mode": "reflect"}, "Pad"),
    ("MaxPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}, "MaxPool"),
]


def rewrites_of(g, **options):
    return load(make_model(g.nodes, g.inputs, **options))._sess.rewrites()


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize(("op_type", "inputs", "attributes", "steps"), MOVES)
def test_codes_are_moved_as_they_are(dtype, op_type, inputs, attributes, steps):
    g = Region(dtype)
    g.quantize(g.add(op_type, g.input(*SHAPE), *inputs, **attributes))
    g.check(steps)


@pytest.mark.parametrize("shape", [(2, 70, 150), (1, 3, 3000), (1, 3000, 3)])
def test_codes_change_their_order_in_memory(shape):
    g = Region()
    g.quantize(g.add("Transpose", g.input(*shape), perm=[0, 2, 1]))
    g.check("")


def test_every_part_of_a_split_stays_in_codes():
    g = Region()
    first, _, last = g.add("Split", g.input(*SHAPE), axis=2, num_outputs=3, outputs=3)
    g.quantize(g.add("Add", first, last), 1 / 4)
    g.check("QuantizedAdd")


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes"),
    [
        ("Resize", [None, np.float32([1, 1, 2, 2])], {"mode": "linear"}),
        ("Pad", [longs(0, 0, 1, 2, 0, 1, 0, 1), np.float32(0.3)], {}),
        ("Pad", [longs(0, 0, 1, 2, 0, 1, 0, 1), np.float32(100)], {}),
    ],
)
def test_values_that_no_code_stands_for_are_made_in_floats(op_type, inputs, attributes):
    g = Region()
    g.add(op_type, g.input(*SHAPE), *inputs, **attributes)
    g.check(f"DequantizeLinear {op_type}")


def test_a_negative_scale_turns_maxima_into_minima():
    g = Region()
    g.add("MaxPool", g.input(*SHAPE, scale=-1 / 16), kernel_shape=[2, 2])
    g.check("DequantizeLinear MaxPool")


@pytest.mark.parametrize(
    ("pad", "steps"), [(1, "MaxPool DequantizeLinear"), (2, "DequantizeLinear MaxPool")]
)
def test_an_empty_window_keeps_its_maximum(pad, steps):
    g = Region()
    g.add("MaxPool", g.input(*SHAPE), kernel_shape=[2, 2], pads=[pad] * 4)
    g.check(steps, expected=run(g.nodes, g.inputs, optimize=False))


def test_scales_by_channel_do_not_pass_a_reshape():
    g = Region()
    g.add("Reshape", g.input(*SHAPE, scale=[1, 2, 4, 8], zero=[0, 1, 2, 3]), longs(4, -1))
    g.check("DequantizeLinear")


def test_concat_recodes_only_the_inputs_that_differ():
    g = Region()
    parts = [g.input(*SHAPE), g.input(*SHAPE, scale=1 / 4, dtype=np.int8), g.weights(*SHAPE)]
    g.quantize(g.add("Concat", *parts, axis=1))
    g.check("Lookup Concat")


def test_where_selects_codes():
    g = Region()
    condition = g.given(floats(6) > 0, constant=False)
    g.quantize(g.add("Where", condition, g.input(*SHAPE), np.float32(-np.inf)))
    g.check("Where", expected=np.where(floats(6) > 0, g.inputs["i1"], np.uint8(0)))


def test_floats_that_are_also_an_output_are_quantised_last():
    g = Region()
    joined = g.add("Concat", g.input(3), g.input(2), axis=0)
    steps = "DequantizeLinear DequantizeLinear Concat QuantizeLinear"
    g.check(steps, outputs=[joined, g.quantize(joined)])


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
@pytest.mark.parametrize("gathered", [0, -2])
def test_a_table_is_dequantised_only_after_its_rows_are_picked(axis, gathered):
    g = Region()
    indices = g.given(longs(5, -1, 0, 5).reshape(2, 2), constant=False)
    g.add("Gather", g.weights(9, 7, 4, axis=axis), indices, axis=gathered)

    steps = steps_of(g.nodes, g.inputs)
    assert steps[0].op_type == "Gather"
    assert steps[0].bytes == 4 * 8 + 2 * np.prod(steps[0].output_shapes[0])
    g.check(" ".join(step.op_type for step in steps))


def test_weights_that_no_pattern_takes_are_dequantised_at_load():
    g = Region()
    x = g.given(floats(1, 4, 5, 5), constant=False)
    y = g.add("ConvTranspose", x, g.weights(4, 3, 2, 2, axis=1), g.bias(1 / 4096, 3))
    g.add("Mul", y, g.add("Reshape", g.weights(3), longs(3, 1, 1)))
    g.check("ConvTranspose", tolerance={"atol": 1e-5})


def test_a_branch_packs_weights_that_are_dequantised_outside_it():
    g = Region()
    x, w = g.given(floats(3, 8), constant=False), g.weights(8, 5, axis=1)
    branches = {
        "then_branch": body([node("MatMul", [x, w], "product")], "", "product"),
        "else_branch": body([node("Neg", [x], "negated")], "", "negated"),
    }
    g.add("If", g.given(True, constant=False), **branches)
    assert rewrites_of(g)["packed weights"] == 1
    assert_same(run(g.nodes, g.inputs), reference(g.nodes, g.inputs), atol=1e-5)


def test_nothing_is_dequantised_to_be_measured():
    g = Region()
    x = g.add("Slice", g.input(9, 4), longs(1), g.given(longs(7), constant=False))
    g.add("Reshape", g.quantize(x), g.add("Shape", x))
    assert "DequantizeLinear" not in [step.op_type for step in steps_of(g.nodes, g.inputs)]
    assert_same(run(g.nodes, g.inputs), reference(g.nodes, g.inputs))


@pytest.mark.parametrize("reader", [None, "Neg", "Identity"])
def test_signed_codes_become_unsigned_unless_they_are_seen(reader):
    g = Region(np.int8)
    moved = g.add("Transpose", g.quantize(g.given(4 * floats(5, 3), constant=False)))
    outputs = [g.dequantize(moved), g.add("MatMulInteger", moved, codes(np.int8, 5, 2))]
    outputs += [g.add(reader, moved)] if reader else []

    assert ("unsigned codes" in rewrites_of(g, outputs=outputs)) == (reader is None)
    model = make_model(g.nodes, g.inputs, outputs=outputs)
    expected = reference(g.nodes, g.inputs, outputs=outputs)
    assert_same(load(model).run(None, feed_of(g.inputs)), expected)
