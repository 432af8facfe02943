import numpy as np
import pytest

from tests.python.models import MICROSOFT, check, feed_of, floats, node, sample
from tests.python.ops.microsoft import (
    check_error_at_load,
    check_float16,
    check_fused,
    check_fused_error,
    check_fused_steps,
    check_refused,
    check_refused_without_ranks,
    fused,
    i32,
    load_without_ranks,
)
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, steps_of, weights

MULTI_HEAD = "MultiHeadAttention"

# A batch of 2 has 5 queries, and 3 heads of width 4.
X = floats(2, 5, 8)
PROJECTION = weights(8, 36, depth=8), weights(36)
Q, K, V = (floats(2, 5, 12, seed=seed) for seed in range(3))

MASKS = {
    "none": lambda keys: None,
    "ends": lambda keys: i32([keys - 2, keys + 1]),
    "ends of nothing": lambda keys: i32([0, 1]),
    "ends and offsets": lambda keys: i32([2, keys, 0, 5, 10, 0, keys, 2 * keys]),
    "by key": lambda keys: sample(np.int32, 2, keys),
    "by query and key": lambda keys: sample(np.int32, 2, 5, keys),
}
MASKS_OF_ATTENTION = MASKS | {
    "ends and starts": lambda keys: i32([keys, keys - 1, 2, -1]),
    "by member": lambda keys: i32([[0], [1]]),
    "one for all": lambda keys: i32([[0]]),
}

# A mild filter keeps hidden keys in the result, and rounds no score away.
MILD = {"num_heads": 3, "mask_filter_value": -2.0}
each_direction = pytest.mark.parametrize("unidirectional", [0, 1])


@pytest.mark.parametrize("mask", MASKS_OF_ATTENTION)
@pytest.mark.parametrize("past", [None, 3])
@each_direction
def test_attention_masks(mask, past, unidirectional):
    cache = None if past is None else floats(2, 2, 3, past, 4)
    inputs = X, *PROJECTION, MASKS_OF_ATTENTION[mask](5 + (past or 0)), cache
    outputs = 1 if past is None else 2
    check_fused("Attention", *inputs, output_count=outputs, unidirectional=unidirectional, **MILD)


@pytest.mark.parametrize("fill", [None, float(np.finfo(np.float32).min), -np.inf])
@each_direction
def test_padding_is_hidden(fill, unidirectional):
    inputs = floats(2, 300, 8), *PROJECTION, i32([300, 7])
    attributes = {"mask_filter_value": fill, "unidirectional": unidirectional}
    check_fused("Attention", *inputs, num_heads=3, **attributes)


def test_lowest_filter_weighs_hidden_keys_alike():
    lowest = float(np.finfo(np.float32).min)
    check_fused("Attention", X, *PROJECTION, i32([0, 2]), num_heads=3, mask_filter_value=lowest)


def test_query_that_sees_nothing_gives_zeros():
    model = fused("Attention", X, *PROJECTION, i32([0, 0]), num_heads=3, mask_filter_value=-np.inf)
    check(*model, expected=np.zeros((2, 5, 12), np.float32))


@pytest.mark.parametrize(
    ("inputs", "attributes"),
    [
        ((X, PROJECTION[0]), {}),
        ((X, floats(8, 36) / 3, floats(36)), {}),
        ((X, *PROJECTION), {"scale": 0.2}),
        ((X, *PROJECTION), {"scale": 0.0}),
        ((X, *PROJECTION), {"qkv_hidden_sizes": [9, 9, 18]}),
        ((X, *PROJECTION), {"output_count": 2}),
        ((X, *PROJECTION, None, floats(2, 2, 3, 0, 4)), {"output_count": 2}),
        ((X[:, :1], *PROJECTION, None, floats(2, 2, 3, 6, 4)), {"output_count": 2}),
        ((X, *PROJECTION, None, None, floats(2, 3, 5, 5)), {}),
        ((X, *PROJECTION, i32([4, 2]), None, floats(1, 3, 5, 5)), {}),
        ((X, *PROJECTION, i32([4, 2]), None, floats(2, 1, 5, 5)), {}),
    ],
)
@each_direction
def test_attention_forms(inputs, attributes, unidirectional):
    check_fused("Attention", *inputs, num_heads=3, unidirectional=unidirectional, **attributes)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("keys", "past"), [(5, None), (5, 3), (7, None), (2, 4)])
@each_direction
def test_multi_head_masks(mask, keys, past, unidirectional):
    fresh = floats(2, keys, 12), floats(2, keys, 18)
    cache = [] if past is None else [floats(2, 3, past, 4), floats(2, 3, past, 4, seed=1)]
    if cache:
        fresh = fresh[0], floats(2, keys, 12, seed=1)
    inputs = Q, *fresh, None, MASKS[mask](keys + (past or 0)), None, *cache
    outputs = 3 if cache else 1
    check_fused(MULTI_HEAD, *inputs, output_count=outputs, unidirectional=unidirectional, **MILD)


@pytest.mark.parametrize(
    ("inputs", "attributes"),
    [
        ((Q, K, V), {"scale": 0.2}),
        ((Q, K, V), {"output_count": 3}),
        ((Q[:, :1], K, V), {}),
        ((Q, floats(2, 3, 7, 4), floats(2, 3, 7, 4, seed=1)), {}),
        ((Q, floats(2, 3, 7, 4), floats(2, 3, 7, 4, seed=1)), {"output_count": 3}),
        ((Q, K, V, None, None, floats(1, 1, 5, 5)), {}),
        ((Q, K, V, None, i32([4, 2]), floats(2, 3, 5, 5)), {}),
        ((Q, K, V, None, None, None, *[floats(2, 3, 0, 4)] * 2), {"output_count": 3}),
    ],
)
@each_direction
def test_multi_head_forms(inputs, attributes, unidirectional):
    check_fused(MULTI_HEAD, *inputs, num_heads=3, unidirectional=unidirectional, **attributes)


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ((Q, K, V, weights(36)), 3),
        ((Q, floats(2, 7, 12), floats(2, 7, 6), floats(30)), 1),
        ((Q, floats(2, 3, 7, 4), floats(2, 3, 7, 4, seed=1), weights(36)), 1),
        ((Q, K, V, weights(36), None, None, floats(2, 3, 2, 4), floats(2, 3, 2, 4, seed=1)), 3),
    ],
)
def test_multi_head_bias(inputs, outputs):
    check_fused(MULTI_HEAD, *inputs, num_heads=3, output_count=outputs, needs_ranks=True)


@pytest.mark.parametrize(("batch", "length"), [(0, 5), (2, 0)])
def test_nothing_to_attend(batch, length):
    x, cache = floats(batch, length, 12), floats(2, batch, 3, 2, 4)
    mask = np.ones((batch, 2 + length), np.int32)
    present = np.concatenate([cache, floats(2, batch, 3, length, 4)], axis=3)

    model = fused("Attention", x, weights(12, 36), None, mask, cache, output_count=2, **MILD)
    check(*model, expected=[x, present])
    model = fused(MULTI_HEAD, x, x, x, None, mask, None, *cache, output_count=3, **MILD)
    check(*model, expected=[x, *present])


def test_float16():
    mask, bias, cache = i32([7, 4]), floats(1, 3, 5, 7), floats(2, 2, 3, 2, 4)
    check_float16("Attention", X, *PROJECTION, mask, cache, output_count=2, num_heads=3)
    check_float16(MULTI_HEAD, Q, K, V, weights(36), mask, bias, *cache, output_count=3, num_heads=3)


def test_attention_is_one_product_and_tiles():
    check_fused_steps(*fused("Attention", X, *PROJECTION, num_heads=3), "Linear Attend")
    model = fused("Attention", X, *PROJECTION, num_heads=3, unidirectional=1)
    check_fused_steps(*model, "Linear Attend")


@pytest.mark.parametrize("dynamic", [False, True])
def test_layers_share_their_mask(dynamic):
    nodes = [
        node("Attention", "x w b mask", "h", domain=MICROSOFT, num_heads=3),
        node("Attention", "h w2 b mask", "y", domain=MICROSOFT, num_heads=3),
    ]
    inputs = {"x": X, "w": PROJECTION[0], "w2": weights(12, 36, depth=12), "b": PROJECTION[1]}
    inputs["mask"] = i32([5, 3])
    steps = [step.op_type for step in steps_of(nodes, inputs, dynamic=dynamic)]
    assert steps == ["Linear", "KeyBias", "Attend", "Linear", "Attend"]
    check(nodes, inputs, expected=peer_result(nodes, inputs), **CLOSE)


def test_multi_head_bias_joins_the_projections():
    nodes = [node("MatMul", ["x", f"w{name}"], name) for name in "qkv"]
    nodes.append(node(MULTI_HEAD, "q k v b", "y", domain=MICROSOFT, num_heads=4, unidirectional=1))
    inputs = {f"w{name}": weights(8, 32, depth=8, seed=i) for i, name in enumerate("qkv")}
    check_fused_steps(nodes, inputs | {"x": X, "b": weights(96)}, "Linear Attend")


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        ("do_rotary", (X, *PROJECTION), {"do_rotary": 1}),
        ("past_present_share_buffer", (X, *PROJECTION), {"past_present_share_buffer": 1}),
        ("mask_index of rank 4", (X, *PROJECTION, np.ones((2, 1, 5, 5), np.int32)), {}),
    ],
)
def test_attention_refuses(message, inputs, attributes):
    check_refused(message, "Attention", *inputs, num_heads=3, **attributes)


@pytest.mark.parametrize(
    ("message", "inputs", "outputs"),
    [
        ("packed queries, keys and values", (floats(2, 5, 3, 3, 4),), 1),
        ("packed keys and values", (Q, floats(2, 5, 3, 2, 4)), 1),
        ("past_sequence_length", (Q, K, V, *[None] * 5, i32([0])), 3),
        ("cache_indirection", (Q, K, V, *[None] * 6, i32([[[0]]])), 3),
        ("output qk", (Q, K, V), 4),
    ],
)
def test_multi_head_refuses(message, inputs, outputs):
    check_refused(message, MULTI_HEAD, *inputs, num_heads=3, output_count=outputs)


def test_multi_head_bias_needs_the_rank_of_the_keys():
    check_refused_without_ranks("'x1' is unknown", MULTI_HEAD, Q, K, V, weights(36), num_heads=3)


@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        ("num_heads 0", (X, *PROJECTION), {"num_heads": 0}),
        ("into 5 heads", (X, *PROJECTION), {"num_heads": 5}),
        ("cannot split axis 2", (X, weights(8, 35)), {}),
        ("cannot split axis 2", (X, *PROJECTION), {"qkv_hidden_sizes": [9, 9, 9]}),
        ("the first two equal", (X, *PROJECTION), {"qkv_hidden_sizes": [9, 18, 9]}),
        ("three positive sizes", (X, *PROJECTION), {"qkv_hidden_sizes": [18, 18]}),
        ("'x0' .* rank 3", (X[0], *PROJECTION), {}),
        (r"'x2' .* shape \(36\)", (X, PROJECTION[0], weights(1)), {}),
        (r"the mask 'x3' \(3\)", (X, *PROJECTION, i32([1, 1, 1])), {}),
        (r"the mask 'x3' \(1,5\)", (X, *PROJECTION, np.ones((1, 5), np.int32)), {}),
        (r"the mask 'x3' \(2,1,5\)", (X, *PROJECTION, np.ones((2, 1, 5), np.int32)), {}),
        ("negative length -1", (X, *PROJECTION, i32([3, -1])), {}),
        (
            "'x4' .* shape|cannot join",
            (X, *PROJECTION, None, floats(2, 2, 4, 1, 4)),
            {"output_count": 2},
        ),
        ("the mask 'x5'", (X, *PROJECTION, None, None, floats(2, 3, 5, 4)), {}),
    ],
)
def test_attention_errors(message, inputs, attributes):
    check_fused_error(message, "Attention", *inputs, **{"num_heads": 3} | attributes)


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ("'x2' .* rank 3", (Q, K, floats(2, 3, 5, 4))),
        ("'x1' .* shape", (Q, floats(2, 1, 5, 4), floats(2, 1, 5, 4))),
        (r"'x3' .* shape \(36\)", (Q, K, V, floats(25))),
        ("to have the shape", (Q, K, V[:, :4])),
        ("both past_key and past_value", (Q, K, V, None, None, None, floats(2, 3, 1, 4))),
        ("'x6' .* rank 4", (Q, K, V, None, None, None, K, V)),
    ],
)
def test_multi_head_errors(message, inputs):
    check_error_at_load(message, MULTI_HEAD, *inputs, num_heads=3)


@pytest.mark.parametrize(
    ("op_type", "inputs"),
    [
        ("Attention", (floats(2, 3, 5, 8), *PROJECTION)),
        ("Attention", (X, *PROJECTION, None, floats(2, 3))),
        (MULTI_HEAD, (floats(2, 3, 5, 4), K, V)),
    ],
)
def test_rank_that_is_unknown_at_load_is_checked_at_the_run(op_type, inputs):
    nodes, values = fused(op_type, *inputs, num_heads=3)
    session = load_without_ranks(nodes, values)
    with pytest.raises(Exception, match=r"to have rank 3|out of range for rank 2"):
        session.run(None, feed_of(values))
