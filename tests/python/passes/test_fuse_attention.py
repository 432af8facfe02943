import numpy as np
import pytest

from tests.python.models import check, check_error, floats, ints, node, sample
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, check_steps, scalar, spell, steps_of

LOWEST = np.finfo(np.float32).min
PLAIN = "MatMul q k p; Mul p scale s"
ENDING = "Softmax s w; MatMul w v y"
GUARDED_ENDING = "Softmax s u; IsNaN u nan; Where nan zero u w; MatMul w v y"


def operands(queries=5, keys=9, depth=8, width=6, stack=(2, 3)):
    keep = sample(np.bool_, queries, keys)
    keep[:, :1] = True
    return {
        "q": floats(*stack, queries, depth),
        "k": floats(*stack, depth, keys, seed=1),
        "v": floats(*stack, keys, width, seed=2),
        "bias": floats(queries, keys, seed=3),
        "padding": floats(keys),
        "keep": keep,
        "drop": ~keep,
        "scale": scalar(max(depth, 1) ** -0.5),
        "negative": scalar(-0.5),
        "zero": scalar(0),
        "lowest": scalar(LOWEST),
        "never": scalar(-np.inf),
    }


def check_attention(nodes, inputs, *, fused=True, expected=None, **options):
    for dynamic in (False, True):
        names = [step.op_type for step in steps_of(nodes, inputs, dynamic=dynamic, **options)]
        assert ("Attend" in names, "Softmax" in names) == (fused, not fused)
    check(nodes, inputs, expected=expected, **options, **CLOSE)


@pytest.mark.parametrize(
    "scores",
    [
        "MatMul q k s",
        PLAIN,
        "MatMul q k p; Div p negative s",
        "Mul q scale a; Mul negative k b; MatMul a b s",
        "MatMul q k p; Mul p scale a; Add a bias s",
        "MatMul q k p; Add bias p a; Add a padding s",
        "MatMul q k p; Mul p scale a; Where keep a lowest s",
        "MatMul q k p; Where drop never p s",
        "MatMul q k p; Mul p scale a; Where keep a negative b; Add b padding s",
    ],
)
@pytest.mark.parametrize("ending", [ENDING, GUARDED_ENDING])
def test_each_spelling_is_one_step(scores, ending):
    check_attention(spell(f"{scores}; {ending}"), operands())


@pytest.mark.parametrize(
    "text",
    [
        f"MatMul q k p; Add p bias a; Mul a scale s; {ENDING}",
        f"MatMul q k p; Mul p bias s; {ENDING}",
        f"MatMul q k p; Tanh p s; {ENDING}",
        f"MatMul q k p; Where keep p bias s; {ENDING}",
        f"MatMul q k p; Add p p s; {ENDING}",
        f"{PLAIN}; Softmax s u; IsNaN u nan; Where nan negative u w; MatMul w v y",
        f"{PLAIN}; Softmax s u; IsNaN bias nan; Where nan zero u w; MatMul w v y",
        f"{PLAIN}; Softmax s w; MatMul w padding y",
    ],
)
def test_a_lookalike_is_computed_as_written(text):
    check_attention(spell(text), operands(), fused=False)


@pytest.mark.parametrize("exposed", ["p", "s", "u", "w"])
def test_scores_or_weights_that_are_outputs_are_computed(exposed):
    nodes = spell(f"{PLAIN}; {GUARDED_ENDING}")
    check_attention(nodes, operands(), fused=False, outputs=[exposed, "y"])


@pytest.mark.parametrize(
    ("opset", "attributes", "fused"),
    [(21, {"axis": 3}, True), (21, {"axis": 2}, False), (11, {"axis": 3}, True), (11, {}, False)],
)
def test_the_softmax_must_be_over_the_keys(opset, attributes, fused):
    nodes = [*spell(PLAIN), node("Softmax", "s", "w", **attributes), *spell("MatMul w v y")]
    expected = peer_result(nodes, operands(), opset=opset)
    check_attention(nodes, operands(), fused=fused, opset=opset, expected=expected)


@pytest.mark.parametrize(
    "sizes",
    [
        {"queries": 1, "keys": 1},
        {"queries": 1, "keys": 70, "depth": 64, "width": 64},
        {"queries": 2, "keys": 600, "stack": (2,)},
        {"queries": 31, "keys": 257, "depth": 17, "width": 33, "stack": (1, 2)},
        {"queries": 400, "keys": 20, "stack": ()},
        {"stack": (2, 1, 3)},
        {"depth": 1, "width": 1},
        {"depth": 0},
        {"queries": 0},
    ],
    ids=str,
)
def test_attends_at_any_size(sizes):
    text = f"MatMul q k p; Mul p scale a; Where keep a lowest b; Add b bias s; {ENDING}"
    inputs = operands(**sizes)
    check(spell(text), inputs, **CLOSE)


def test_no_keys_give_zeros():
    expected = np.zeros((2, 3, 5, 6), np.float32)
    check(spell(f"{PLAIN}; {ENDING}"), operands(keys=0), expected=expected)


@pytest.mark.parametrize(
    "shape", [(1,), (9,), (5, 1), (2, 1, 1, 9), (3, 5, 9), (2, 3, 1, 1), (4, 1, 1, 5, 9)]
)
def test_masks_broadcast(shape):
    inputs = operands() | {"bias": floats(*shape), "keep": sample(np.bool_, *shape)}
    check_attention(spell(f"MatMul q k p; Where keep p negative a; Add a bias s; {ENDING}"), inputs)


@pytest.mark.parametrize(
    "shapes",
    [
        {"k": (2, 1, 8, 9), "v": (2, 1, 9, 6)},
        {"q": (5, 8), "k": (8, 9)},
        {"q": (2, 3, 1, 8)},
        {"k": (2, 3, 8, 1)},
    ],
    ids=str,
)
def test_operands_broadcast_against_each_other_and_the_mask(shapes):
    inputs = operands() | {name: floats(*shape) for name, shape in shapes.items()}
    check_attention(spell(f"MatMul q k p; Add p bias s; {ENDING}"), inputs)


@pytest.mark.parametrize("keys", [9, 300])
@pytest.mark.parametrize("fill", ["lowest", "never"])
@pytest.mark.parametrize("ending", [ENDING, GUARDED_ENDING])
def test_a_query_with_every_key_masked_gives_what_the_graph_would(keys, fill, ending):
    inputs = operands(keys=keys, stack=(2,))
    inputs["keep"][1] = False
    inputs["keep"][2, :-1] = False
    inputs["keep"][2, -1] = True
    inputs["q"][0, 3, 0] = np.nan
    check_attention(spell(f"MatMul q k p; Where keep p {fill} s; {ending}"), inputs)


def repeated(name, axis, heads, count):
    """Nodes and constants that repeat the two heads of `name`, and give `name`_all."""
    wide = [2, 2, 9, 8]
    wide.insert(axis, count)
    nodes = spell(
        f"Unsqueeze {name} {name}_axis {name}_1; Expand {name}_1 {name}_wide {name}_2;"
        f"Reshape {name}_2 {name}_shape {name}_all"
    )
    constants = {"axis": ints(axis), "wide": ints(*wide), "shape": ints(2, heads, 9, 8)}
    return nodes, {f"{name}_{key}": value for key, value in constants.items()}


@pytest.mark.parametrize("queries", [1, 5])
@pytest.mark.parametrize(
    ("key_axis", "value_axis", "heads_read"), [(2, 2, 2), (1, 1, 6), (2, 1, 6)]
)
def test_grouped_heads_are_read_unrepeated_from_a_cache(queries, key_axis, value_axis, heads_read):
    keys, key_constants = repeated("k", key_axis, 6, 3)
    values, value_constants = repeated("v", value_axis, 6, 3)
    nodes = [
        node("Concat", "past_k new_k", "k", axis=2),
        node("Concat", "past_v new_v", "v", axis=2),
        *keys,
        *values,
        node("Transpose", "k_all", "turned", perm=[0, 1, 3, 2]),
        *spell("MatMul q turned p; Add p bias s; Softmax s w; MatMul w v_all y"),
    ]
    inputs = {"q": floats(2, 6, queries, 8), "bias": floats(6, queries, 9)}
    for seed, name in enumerate("kv"):
        inputs[f"past_{name}"] = floats(2, 2, 9 - queries, 8, seed=seed)
        inputs[f"new_{name}"] = floats(2, 2, queries, 8, seed=seed + 2)
    inputs |= key_constants | value_constants

    outputs = ["y", "k", "v"]
    attention = steps_of(nodes, inputs, outputs=outputs)[-1]
    assert (attention.op_type, attention.input_shapes[2][1]) == ("Attend", heads_read)
    check(nodes, inputs, outputs=outputs, **CLOSE)


def decoder(past=6, new=1, queries=1, batch=2, axis=2):
    nodes = [
        node("Concat", "past_k new_k", "k", axis=axis),
        node("Concat", "past_v new_v", "v", axis=axis),
        node("Transpose", "k", "turned", perm=[0, 1, 3, 2]),
        *spell(f"MatMul q turned s; {ENDING}"),
    ]
    inputs = {"q": floats(2, 3, queries, 20) / 4}
    for name, width in [("k", 20), ("v", 9)]:
        inputs[f"past_{name}"] = floats(batch, 3, past, width)
        inputs[f"new_{name}"] = floats(batch, 3, new, width, seed=1)
    return nodes, inputs


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"axis": -2},
        {"past": 0, "new": 5, "queries": 5},
        {"new": 0},
        {"past": 530},
        {"past": 300, "new": 50, "queries": 50},
        {"queries": 400},
        {"batch": 1},
        {"queries": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("outputs", ["y k v", "y"])
def test_attention_extends_its_own_cache(sizes, outputs):
    check_steps(*decoder(**sizes), "Attend", outputs=outputs.split())


def test_a_cache_that_something_else_reads_is_joined_first():
    nodes, inputs = decoder()
    nodes += spell("Neg v z")
    check_steps(nodes, inputs, "Concat Concat Attend Neg", outputs=["y", "z"])


def test_keys_joined_on_another_axis_are_no_cache():
    check_steps(*decoder(past=4, new=4, batch=1, axis=0), "Concat Concat Attend")


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("cannot multiply", {"k": floats(2, 3, 7, 9)}),
        ("cannot multiply", {"v": floats(2, 3, 8, 6)}),
        ("cannot broadcast", {"bias": floats(5, 8)}),
    ],
)
def test_refuses_shapes_that_the_graph_would(message, changes):
    check_error(spell(f"MatMul q k p; Add p bias s; {ENDING}"), operands() | changes, message)
