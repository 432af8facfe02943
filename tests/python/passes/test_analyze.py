import numpy as np
import pytest
from onnx import helper

from tests.python.models import (
    Weight,
    assert_same,
    check,
    check_error,
    floats,
    ints,
    load,
    make_model,
    node,
    reference,
    run,
    sample,
)
from tests.python.steps import check_steps, scalar, spell, steps_of, weights


def test_one_message_lists_everything_that_is_unsupported():
    nodes = [
        node("Frobnicate", "x", "a"),
        node("Frobnicate", "a", "b"),
        helper.make_node("Fused", ["b"], ["c"], domain="com.example"),
        node("Relu", "c", "d"),
        helper.make_node("Gelu", ["wide"], ["e"], name="first"),
        helper.make_node("Gelu", ["wide"], ["f"], name="second"),
    ]
    model = make_model(nodes, {"x": floats(2), "wide": sample(np.int8, 2)}, outputs=["d", "e", "f"])
    model.opset_import.append(helper.make_opsetid("com.example", 1))
    with pytest.raises(Exception, match="Redshank cannot run this model") as raised:
        load(model)

    _, *items = str(raised.value).split("\n  - ")
    assert items[:2] == ["the operator Frobnicate (2 nodes)", "the operator com.example.Fused"]
    assert len(items) == 3
    assert items[2].startswith("Gelu 'first', which is not implemented for")
    assert "int8" in items[2]


def test_an_operator_of_too_old_an_opset_is_unsupported():
    check_error(spell("Tile x x y"), {"x": floats(2)}, "the operator Tile of opset 5", opset=5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MatMul x y", "has 1 inputs, but takes at least 2"),
        ("Relu x x y", "has 2 inputs, but takes at most 1"),
        ("MatMul _ x y", "cannot do without input 0"),
    ],
)
def test_refuses_the_wrong_number_of_inputs(text, message):
    check_error(spell(text), {"x": floats(2)}, message)


def test_constants_are_folded_and_dead_nodes_removed():
    nodes = spell("Exp x unused; Softmax unused also; Softmax c a; Transpose a b; Add x b y")
    check_steps(nodes, {"x": floats(3, 2), "c": weights(2, 3)}, "Add")


def test_a_constant_may_be_used_both_folded_and_as_it_is():
    nodes = spell("Neg c a; MatMul x c p; Mul p a q; Add q c y")
    check(nodes, {"x": floats(3, 3), "c": weights(3, 3)}, outputs=["c", "a", "y"], atol=1e-5)


@pytest.mark.parametrize(("size", "steps"), [(30, []), (3000, ["Add"])])
def test_folding_stops_where_it_would_swell_the_model(size, steps):
    inputs = {"column": weights(size, 1), "row": weights(size)}
    assert [step.op_type for step in steps_of(spell("Add column row y"), inputs)] == steps


def test_shape_arithmetic_needs_no_step_nor_the_value_whose_shape_it_reads():
    nodes = [
        *spell("Softmax x s; Shape s shape; Gather shape first a; Gather shape last b; Mul a b n"),
        node("Concat", "n open", "target", axis=0),
        node("Reshape", "x target", "y"),
    ]
    inputs = {"x": floats(2, 3, 4), "first": ints(0), "last": ints(-1), "open": ints(-1)}
    assert steps_of(nodes, inputs, dynamic=True) == []
    check(nodes, inputs)


def as_type(inputs, dtype):
    def convert(value):
        if isinstance(value, Weight):
            return Weight(value.array.astype(dtype))
        return value.astype(dtype)

    return {name: convert(value) for name, value in inputs.items()}


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("MatMul x w a; Add a b c; Relu c d; MatMul d w y", "Linear Linear"),
        ("Gemm x w b a; Relu a c; Gemm c w y", "Linear Linear"),
        ("Exp x a; Transpose a t; Softmax t y", "Exp Softmax"),
        ("LayerNormalization x b a; Sigmoid a s; Mul a s y", "LayerNormalization Formula"),
        ("Neg b a; Exp a c; Mul x c y", "Mul"),
    ],
)
def test_float16_is_converted_only_at_the_edges(text, steps):
    inputs = as_type({"x": floats(3, 8), "w": weights(8, 8, depth=8), "b": weights(8)}, np.float16)
    (exact,) = reference(spell(text), as_type(inputs, np.float32))
    tolerance = {"rtol": 2**-10, "atol": 1e-6}  # one rounding, which may go the other way
    expected = exact.astype(np.float16)
    check_steps(spell(text), inputs, f"Cast {steps} Cast", expected=expected, tolerance=tolerance)


def test_float16_that_is_only_moved_is_not_converted():
    nodes = [node("Transpose", "x", "t"), node("Concat", "t t", "y", axis=0)]
    check_steps(nodes, {"x": sample(np.float16, 2, 3)}, "Concat")


def test_a_cast_of_float16_to_itself_keeps_attention_whole():
    nodes = spell("MatMul q k s; Softmax s p")
    nodes += [node("Cast", "p", "same", to=10), *spell("MatMul same v y")]
    inputs = as_type({name: floats(4, 4, seed=i) for i, name in enumerate("qkv")}, np.float16)
    assert [step.op_type for step in steps_of(nodes, inputs) if step.op_type != "Cast"] == [
        "Attend"
    ]
    check(nodes, inputs, rtol=2**-8, atol=2**-8)


def test_a_cast_in_the_model_sees_the_rounded_float16():
    nodes = [node("Add", "x tiny", "a"), node("Cast", "a", "y", to=1)]
    inputs = {"x": np.ones(3, np.float16), "tiny": scalar(1e-4, np.float16)}
    assert_same(run(nodes, inputs), [np.ones(3, np.float32)])


def test_results_of_other_types_leave_a_float16_region_as_they_are():
    nodes = [
        *spell("Neg x a; Less a x less; Where less a x chosen; Shape chosen shape"),
        node("LayerNormalization", "chosen gain", "normal mean"),
    ]
    inputs = {"x": sample(np.float16, 2, 4), "gain": Weight(np.ones(4, np.float16))}
    results = run(nodes, inputs, outputs=["a", "less", "chosen", "shape", "normal", "mean"])
    types = [np.float16, np.bool_, np.float16, np.int64, np.float16, np.float32]
    assert [result.dtype for result in results] == types
    assert_same([results[2]], [-np.abs(inputs["x"])])
