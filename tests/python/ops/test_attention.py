import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.python.models import (
    assert_same,
    check,
    check_error,
    feed_of,
    floats,
    load,
    make_model,
    node,
    reference,
    run,
    sample,
)
from tests.python.steps import CLOSE, check_steps, scalar, steps_of, without_shapes

OPSET = 25


def attention(
    *,
    queries=5,
    keys=7,
    heads=(4, 2),
    past=None,
    mask=None,
    lengths=None,
    packed=False,
    dtype=np.float32,
    outputs=None,
    **attributes,
):
    """A model of one Attention over a batch of two. `packed` makes its inputs three-dimensional."""

    def operand(count, positions, width, seed):
        shape = (2, positions, count * width) if packed else (2, count, positions, width)
        return sample(dtype, *shape, seed=seed)

    inputs = {
        "q": operand(heads[0], queries, 8, 0),
        "k": operand(heads[1], keys, 8, 1),
        "v": operand(heads[1], keys, 6, 2),
        "mask": mask,
        "past_k": None if past is None else sample(dtype, 2, heads[1], past, 8),
        "past_v": None if past is None else sample(dtype, 2, heads[1], past, 6),
        "lengths": None if lengths is None else np.array(lengths, np.int64),
    }
    names = ["_" if value is None else name for name, value in inputs.items()]
    if packed:
        attributes |= {"q_num_heads": heads[0], "kv_num_heads": heads[1]}
    outputs = outputs or ("y" if past is None else "y all_k all_v")
    given = {name: value for name, value in inputs.items() if value is not None}
    return [node("Attention", names, outputs, **attributes)], given


def describe(options):
    return ",".join(f"{name}={getattr(value, 'shape', value)}" for name, value in options.items())


FORMS = [
    {},
    {"packed": True, "heads": (3, 1)},
    {"heads": (2, 2), "scale": 0.7, "is_causal": 1},
    {"is_causal": 1, "past": 3, "keys": 5, "packed": True},
    {"is_causal": 1, "past": 300, "keys": 1, "queries": 1},
    {"is_causal": 1, "past": 0},
    {"softcap": 1.5, "mask": floats(5, 7)},
    {"softcap": 1.5, "mask": sample(bool, 2, 1, 5, 7)},
    {"mask": sample(bool, 4, 5, 4)},
    {"mask": floats(2, 4, 1, 1)},
    {"mask": floats(8), "past": 3},
    {"mask": np.array([[0], [-np.inf], [0], [0], [1]], np.float32).repeat(7, 1)},
    {"lengths": [0, 6]},
    {"lengths": [3, 6], "is_causal": 1, "mask": floats(5, 6)},
    {"lengths": [20, 590], "is_causal": 1, "keys": 600, "queries": 2, "left_window_size": 40},
    {"left_window_size": 1, "right_window_size": 2},
    {"left_window_size": 0, "keys": 3},
    {"left_window_size": 2, "is_causal": 1, "past": 4},
    {"is_causal": 1, "queries": 300, "keys": 300, "left_window_size": 100, "heads": (1, 1)},
]


@pytest.mark.parametrize("options", FORMS, ids=describe)
def test_common_forms_are_tiled(options):
    check_steps(*attention(**options), "Attend", opset=OPSET)
    steps = steps_of(*attention(**options), opset=OPSET, dynamic=True)
    assert [step.op_type for step in steps] == ["Attend"]


@pytest.mark.parametrize("options", FORMS, ids=describe)
def test_every_form_works_in_float64(options):
    if "mask" in options and options["mask"].dtype != bool:
        options = options | {"mask": options["mask"].astype(np.float64)}
    # The reference takes the square root of a given scale in float32.
    tolerance = 1e-6 if "scale" in options else 1e-12
    check(*attention(dtype=np.float64, **options), opset=OPSET, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("mode", [1, 2, 3])
def test_gives_its_scores_at_any_stage(mode):
    mask = sample(bool, 5, 10) & (np.arange(5) != 1)[:, None]
    options = {"softcap": 2.0, "is_causal": 1, "past": 3, "qk_matmul_output_mode": mode}
    check(*attention(mask=mask, outputs="y all_k all_v s", **options), opset=OPSET, **CLOSE)


def test_the_first_stage_of_scores_is_before_the_cap():
    nodes, inputs = attention(heads=(2, 2), softcap=0.5, scale=2.0, outputs="y _ _ s")
    expected = 2 * inputs["q"] @ inputs["k"].mT
    check(nodes, inputs, outputs=["s"], expected=expected, opset=OPSET, **CLOSE)


@pytest.mark.parametrize("outputs", ["y", "y all_k all_v", "y _ all_v"])
@pytest.mark.parametrize("past", [None, 3])
def test_the_present_cache_is_optional(outputs, past):
    y, all_k, all_v = reference(*attention(past=past, packed=True, outputs="y k2 v2"), opset=OPSET)
    known = {"y": y, "all_k": all_k, "all_v": all_v}
    expected = [known[name] for name in outputs.split() if name != "_"]
    check(
        *attention(past=past, packed=True, outputs=outputs), expected=expected, opset=OPSET, **CLOSE
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("queries", "keys"), [(0, 7), (5, 0)])
def test_no_queries_give_nothing_and_no_keys_give_zeros(dtype, queries, keys):
    model = attention(queries=queries, keys=keys, dtype=dtype, is_causal=1)
    check(*model, expected=np.zeros((2, 4, queries, 6), dtype), opset=OPSET)


@pytest.mark.parametrize("scale", [0.0, -0.5])
def test_a_scale_that_is_not_positive_hides_the_same_keys(scale):
    nodes, inputs = attention(scale=1.0, is_causal=1)
    expected = reference(nodes, inputs | {"q": inputs["q"] * scale}, opset=OPSET)
    check(*attention(scale=scale, is_causal=1), expected=expected, opset=OPSET, **CLOSE)


def test_the_oldest_opset_broadcasts_a_mask_over_the_keys():
    expected = reference(*attention(), opset=23)
    check(*attention(mask=floats(5, 1)), expected=expected, opset=23, **CLOSE)


def test_nan_passes_from_a_query_but_not_from_the_padding_of_a_cache():
    nodes, inputs = attention(lengths=[3, 5])
    inputs["q"][1, 2, 3] = np.nan
    expected = reference(nodes, inputs, opset=OPSET)
    inputs["k"][:, :, 5:] = inputs["v"][:, :, 5:] = np.nan
    assert np.isnan(expected[0]).sum() == 6
    check(nodes, inputs, expected=expected, opset=OPSET, **CLOSE)


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
def test_keys_and_values_keep_types_of_their_own(narrow):
    nodes, inputs = attention(past=3, is_causal=1)
    inputs |= {name: inputs[name].astype(narrow) for name in ("v", "past_v")}
    wide = {name: value.astype(np.float32) for name, value in inputs.items()}
    y, all_k, all_v = reference(nodes, wide, opset=OPSET)
    check(nodes, inputs, expected=[y, all_k, all_v.astype(narrow)], opset=OPSET, **CLOSE)


def test_a_band_is_the_same_on_any_number_of_threads():
    model = attention(queries=500, keys=500, heads=(1, 1), is_causal=1, left_window_size=270)
    alone = run(*model, opset=OPSET, threads=1)
    for threads in (2, 3, 7):
        assert_same(run(*model, opset=OPSET, threads=threads), alone)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("packed", [False, True])
def test_needs_no_ranks_at_load(dtype, packed):
    nodes, inputs = attention(packed=packed, past=2, mask=sample(bool, 5, 9), dtype=dtype)
    session = load(without_shapes(make_model(nodes, inputs, opset=OPSET), *inputs))
    assert_same(session.run(None, feed_of(inputs)), reference(nodes, inputs, opset=OPSET), **CLOSE)


@pytest.mark.parametrize("outputs", ["y", "y _ _ s"])
@pytest.mark.parametrize(
    ("message", "options", "changes"),
    [
        ("cannot share the heads", {"heads": (4, 3)}, {}),
        ("cannot share the heads", {"heads": (4, 0)}, {}),
        ("cannot split .* into 4 heads", {"packed": True}, {"q": floats(2, 5, 30)}),
        ("no number of heads", {}, {"q": floats(2, 5, 32)}),
        ("to have the shape|cannot multiply", {}, {"k": floats(2, 2, 7, 9)}),
        ("to have the shape|cannot multiply", {}, {"v": floats(2, 2, 6, 6)}),
        ("cannot apply the mask", {"mask": floats(5, 8)}, {}),
        ("cannot apply the mask", {"mask": floats(3, 1, 5, 7)}, {}),
        ("rank 0 to 4", {"mask": floats(1, 1, 1, 5, 7)}, {}),
        ("nonpad_kv_seqlen of 8", {"lengths": [1, 8]}, {}),
        ("nonpad_kv_seqlen of -1", {"lengths": [-1, 1]}, {}),
        ("'lengths'.* to have the shape", {"lengths": [1]}, {}),
        ("together with past_key", {"lengths": [1, 1], "past": 1}, {}),
        ("must be -1 or more", {"left_window_size": -2}, {}),
        ("unknown qk_matmul_output_mode", {"qk_matmul_output_mode": 4}, {}),
    ],
)
def test_refuses_what_does_not_fit(message, options, changes, outputs):
    nodes, inputs = attention(outputs=outputs, **options)
    check_error(nodes, inputs | changes, message, opset=OPSET)


def flex(heads=(4, 2), **bodies):
    """A FlexAttention. Each body is a node from "in" to "out"."""

    def graph(only):
        declared = [
            helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ("in", "out")
        ]
        return helper.make_graph([only], "body", declared[:1], declared[1:])

    graphs = {name: graph(only) for name, only in bodies.items()}
    nodes = [node("FlexAttention", "q k v", "y", domain="ai.onnx.preview", **graphs)]
    return nodes, attention(heads=heads)[1]


def test_flex_attention_without_bodies_is_tiled():
    check_steps(*flex(), "Attend", expected=reference(*attention(), opset=OPSET))


@pytest.mark.parametrize("heads", [(4, 2), (3, 1), (2, 2)])
def test_flex_attention_runs_bodies_that_read_outer_values(heads):
    nodes, inputs = flex(
        heads, score_mod=node("Add", "in bias", "out"), prob_mod=node("Mul", "in two", "out")
    )
    bias = floats(5, 7)
    (y,) = reference(*attention(heads=heads, mask=bias), opset=OPSET)
    check(nodes, inputs | {"bias": bias, "two": scalar(2)}, expected=2 * y, **CLOSE)


def test_flex_attention_refuses_a_body_that_changes_the_type():
    model = flex(score_mod=node("Cast", "in", "out", to=TensorProto.DOUBLE))
    check_error(*model, "needs score_mod to give one tensor")
