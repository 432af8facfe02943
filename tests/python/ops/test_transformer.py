import numpy as np
import pytest

from tests.python.models import (
    Weight,
    check_operator,
    check_operator_error,
    floats,
    one_node,
    reference,
    sample,
)
from tests.python.steps import CLOSE

OPSET = 29


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("shape", "angles", "positions", "attributes"),
    [
        ((2, 3, 5, 22), (9, 11), (2, 5), {}),
        ((2, 3, 5, 22), (9, 11), (1, 5), {}),
        ((2, 5, 21), (9, 2), (2, 5), {"num_heads": 3, "rotary_embedding_dim": 4}),
        ((2, 3, 5, 6), (2, 5, 3), None, {}),
        ((2, 3, 5, 6), (1, 5, 3), None, {}),
        ((1, 8, 150, 64), (9, 32), (1, 150), {}),
        ((2, 3, 0, 6), (9, 3), (2, 0), {}),
    ],
)
def test_rotary_embedding_turns_pairs(interleaved, shape, angles, positions, attributes):
    inputs = [floats(*shape), Weight(floats(*angles)), floats(*angles, seed=1)]
    inputs += [sample(np.int64, *positions) % 18 - 9] if positions else []
    check_operator("RotaryEmbedding", *inputs, interleaved=interleaved, opset=OPSET, **attributes)


@pytest.mark.parametrize(
    ("message", "shape", "angles", "position", "attributes"),
    [
        ("the position 9, but angles for only 9", (1, 1, 1, 4), (9, 2), 9, {}),
        ("the position -10", (1, 1, 1, 4), (9, 2), -10, {}),
        ("cannot rotate 5 elements", (1, 1, 1, 5), (9, 2), 0, {}),
        ("cannot rotate 6 elements", (1, 1, 1, 4), (9, 3), 0, {"rotary_embedding_dim": 6}),
        ("cannot rotate -2 elements", (1, 1, 1, 4), (9, 3), 0, {"rotary_embedding_dim": -2}),
        ("'x1'.* to have the shape", (1, 1, 1, 4), (9, 4), 0, {}),
        ("'x3'.* to have the shape", (1, 1, 2, 4), (9, 2), 0, {}),
        ("no number of heads", (1, 1, 4), (9, 2), 0, {}),
        ("into 3 heads", (1, 1, 4), (9, 2), 0, {"num_heads": 3}),
    ],
)
def test_rotary_embedding_refuses_what_does_not_fit(message, shape, angles, position, attributes):
    inputs = floats(*shape), floats(*angles), floats(*angles), np.array([[position]])
    check_operator_error(message, "RotaryEmbedding", *inputs, opset=OPSET, **attributes)


@pytest.mark.parametrize("activation", ["none", "silu"])
@pytest.mark.parametrize(
    ("length", "taps", "dilation"), [(1, 4, 1), (0, 3, 2), (3, 3, 4), (5, 1, 1), (900, 4, 3)]
)
def test_causal_convolution_carries_its_history(activation, length, taps, dilation):
    x, w = floats(2, 11, length), Weight(floats(11, 1, taps))
    options = {"activation": activation, "dilation": dilation, "output_count": 2, "opset": OPSET}
    for rest in ([], [floats(11), floats(2, 11, (taps - 1) * dilation, seed=1)]):
        check_operator("CausalConvWithState", x, w, *rest, **options, **CLOSE)


@pytest.mark.parametrize(
    ("message", "shapes", "attributes"),
    [
        ("no taps", [(3, 1, 0)], {}),
        ("'x1'.* to have the shape", [(4, 1, 2)], {}),
        ("'x3'.* to have the shape", [(3, 1, 2), (3,), (2, 3, 2)], {}),
        ("dilation of 0", [(3, 1, 2)], {"dilation": 0}),
        ("beyond 64 bits", [(3, 1, 3)], {"dilation": 2**62}),
        ("unknown activation", [(3, 1, 2)], {"activation": "relu"}),
    ],
)
def test_causal_convolution_refuses_what_does_not_fit(message, shapes, attributes):
    inputs = [floats(*shape) for shape in [(2, 3, 5), *shapes]]
    check_operator_error(message, "CausalConvWithState", *inputs, output_count=2, **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(("tokens", "depth"), [(1, 9), (7, 0), (0, 9), (500, 33)])
def test_grouped_matmul_multiplies_by_the_selected_weights(dtype, transposed, tokens, depth):
    x, w, bias = (
        sample(np.int8, *shape).astype(dtype)
        for shape in [(tokens, depth), (4, depth, 70), (4, 70)]
    )
    groups = sample(np.int32, tokens, 2) % 3
    expected = np.einsum("mk,mskn->msn", x, w[groups]) + bias[groups]
    inputs = x, Weight(w.mT if transposed else w), groups, bias
    check_operator("GroupedMatMul", *inputs, transB=transposed, expected=expected, opset=OPSET)


@pytest.mark.parametrize(
    ("message", "depth", "group"),
    [("selects group 4", 3, 4), ("selects group -1", 3, -1), ("to have the shape", 2, 0)],
)
def test_grouped_matmul_refuses_what_does_not_fit(message, depth, group):
    inputs = floats(1, depth), floats(4, 3, 5), np.array([[group]])
    check_operator_error(message, "GroupedMatMul", *inputs, opset=OPSET)


def linear_attention(rule="gated_delta", heads=(2, 2, 0), tokens=6, decay_width=1, beta_heads=None):
    """The inputs and the attributes of a LinearAttention over a batch of two."""
    query_heads, key_heads, value_heads = heads
    states = value_heads or key_heads
    inputs = [
        floats(2, tokens, query_heads * 5),
        floats(2, tokens, key_heads * 5, seed=1) / 3,
        floats(2, tokens, states * 19),
        floats(2, states, 5, 19),
        -abs(floats(2, tokens, states * decay_width, seed=2)) if "gated" in rule else None,
        abs(floats(2, tokens, beta_heads or states, seed=3)) / 2 if "delta" in rule else None,
    ]
    counts = dict(zip(["q_num_heads", "kv_num_heads", "v_num_heads"], heads, strict=True))
    return inputs, counts | {"update_rule": rule, "output_count": 3}


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
@pytest.mark.parametrize(
    "options",
    [
        {"heads": (6, 2, 0), "decay_width": 5},
        {"heads": (2, 2, 6), "beta_heads": 1},
        {"tokens": 0},
        {"tokens": 200},
    ],
    ids=str,
)
def test_linear_attention_updates_its_state(rule, options):
    inputs, attributes = linear_attention(rule, **options)
    check_operator("LinearAttention", *inputs, opset=OPSET, **attributes, **CLOSE)


def test_linear_attention_keeps_a_float32_state_beside_float16_tokens():
    inputs, attributes = linear_attention()
    inputs = [x if x.ndim == 4 else x.astype(np.float16) for x in inputs]
    nodes, named = one_node("LinearAttention", *inputs, **attributes)
    expected = reference(nodes, named, opset=OPSET)
    assert [y.dtype for y in expected] == [np.float16, np.float32, np.float32]
    check_operator("LinearAttention", *inputs, opset=OPSET, rtol=1e-3, atol=1e-5, **attributes)


@pytest.mark.parametrize(
    ("message", "changes", "attributes"),
    [
        ("cannot group", {}, {"q_num_heads": 3}),
        ("cannot group", {}, {"kv_num_heads": 0}),
        ("cannot group", {}, {"v_num_heads": 3}),
        ("takes no beta", {}, {"update_rule": "gated"}),
        ("needs decay", {4: None}, {}),
        ("unknown update_rule", {}, {"update_rule": "other"}),
        ("empty heads", {0: floats(2, 6, 0)}, {}),
        ("'x1'.* to have the shape", {1: floats(2, 5, 10)}, {}),
        ("'x3'.* to have the shape", {3: floats(2, 2, 19, 5)}, {}),
        ("'x4'.* to have the shape", {4: floats(2, 6, 4)}, {}),
        ("'x5'.* to have the shape", {5: floats(2, 6, 3)}, {}),
    ],
)
def test_linear_attention_refuses_what_does_not_fit(message, changes, attributes):
    inputs, usual = linear_attention()
    inputs = [changes.get(i, x) for i, x in enumerate(inputs)]
    check_operator_error(message, "LinearAttention", *inputs, opset=OPSET, **usual | attributes)
