from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import redshank
from redshank.capi.onnxruntime_pybind11_state import NotImplemented as Refused
from tests.python.models import (
    MICROSOFT,
    Weight,
    assert_same,
    check,
    check_error,
    converted,
    feed_of,
    floats,
    ints,
    load,
    make_model,
    node,
    run,
)
from tests.python.ops.microsoft import (
    check_float16,
    check_fused,
    check_fused_error,
    fused,
    i32,
)
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, profile, spell

GQA = "GroupQueryAttention"
ROTARY = "RotaryEmbedding"

# In the order of the schema.
GQA_INPUTS = (
    *("query", "key", "value", "past_key", "past_value", "last", "total", "cos", "sin"),
    *("positions", "bias", "sinks", "k_scale", "v_scale", "q_norm", "k_norm", "counts"),
)

OUTPUTS = ["y", "present_key", "present_value"]

# On either side of the number at which the algorithm changes.
FEW_AND_MANY = [1, 3, 30]


def angles(rows, pairs):
    turns = floats(rows, pairs, seed=9) * 2
    return np.cos(turns), np.sin(turns)


def rotated(x, cos, sin, interleaved):
    """Each pair as a complex number, times the angle's. The angles broadcast against `x`."""
    steps = np.arange(cos.shape[-1])
    first, second = (2 * steps, 2 * steps + 1) if interleaved else (steps, steps + len(steps))
    turned = (x[..., first] + 1j * x[..., second]) * (cos + 1j * sin)
    y = x.astype(np.float64)
    y[..., first], y[..., second] = turned.real, turned.imag
    return y


@dataclass
class Case:
    """One call. `lengths` are those of the sequences after it."""

    tokens: int
    lengths: tuple
    past_rows: int | None = None  # by default, just enough
    total: int | None = None
    heads: int = 6
    cache_heads: int = 2
    depth: int = 16
    pairs: int = 0
    packed: bool = False
    attributes: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)

    def model(self, outputs=OUTPUTS):
        batch, total = len(self.lengths), self.total or max(self.lengths)
        rows = max(total - self.tokens, 0) if self.past_rows is None else self.past_rows
        widths = [self.heads * self.depth, *[self.cache_heads * self.depth] * 2]
        q, k, v = (floats(batch, self.tokens, width, seed=i) for i, width in enumerate(widths))

        values = {"query": q, "key": k, "value": v}
        if self.packed:
            values = {"query": np.concatenate([q, k, v], axis=-1)}
        for seed, name in enumerate(["past_key", "past_value"]):
            values[name] = floats(batch, self.cache_heads, rows, self.depth, seed=seed)
        values |= {"last": i32(self.lengths) - 1, "total": i32(total)}
        if self.pairs:
            values["cos"], values["sin"] = map(Weight, angles(total + 8, self.pairs))
        values = {name: x for name, x in (values | self.inputs).items() if x is not None}

        names = " ".join(name if name in values else "_" for name in GQA_INPUTS).rstrip(" _")
        attributes = {"num_heads": self.heads, "kv_num_heads": self.cache_heads}
        attributes |= {"do_rotary": int(self.pairs > 0)} | self.attributes
        return [node(GQA, names, outputs, domain=MICROSOFT, **attributes)], values

    def expected(self, values):
        """For each member, in float64: its tokens' outputs, and the rows of the present in use."""
        values = {name: getattr(x, "array", x) for name, x in values.items()}
        return [self._expected_of(values, member) for member in range(len(self.lengths))]

    def _expected_of(self, values, member):
        option, length = self.attributes.get, self.lengths[member]
        count = values["counts"][member] if "counts" in values else min(self.tokens, length)
        own = np.arange(length - count, length)

        rows = [values[name][member] for name in ("query", "key", "value") if name in values]
        q, k, v = (
            x[:count].reshape(len(x[:count]), x.shape[-1] // self.depth, self.depth).swapaxes(0, 1)
            for x in (rows if len(rows) == 3 else self._unpacked(rows[0]))
        )
        if self.pairs:
            places = values["positions"][member, :count] if "positions" in values else own
            turn = values["cos"][places], values["sin"][places], option("rotary_interleaved")
            q, k = rotated(q, *turn), rotated(k, *turn) if k.size else k

        capacity = values["past_key"].shape[2] if "past_key" in values else 0
        held = self._resident(length - k.shape[1], capacity)
        if held:
            k = np.concatenate([values["past_key"][member, :, :held], k], axis=1)
            v = np.concatenate([values["past_value"][member, :, :held], v], axis=1)
        y = self._attend(values, member, q.astype(np.float64), k, v, own)
        kept = self._resident(length, capacity)
        return y.swapaxes(0, 1).reshape(count, self.heads * self.depth), k[:, -kept:], v[:, -kept:]

    def _unpacked(self, x):
        return np.split(x, np.cumsum([self.heads, self.cache_heads]) * self.depth, axis=-1)

    def _resident(self, length, capacity):
        while self.attributes.get("sliding_window_cache") and length > capacity:
            length -= capacity - self.attributes["local_window_size"] + 1
        return length

    def _attend(self, values, member, q, k, v, own):
        option, length = self.attributes.get, self.lengths[member]
        k, v = (np.repeat(x, self.heads // self.cache_heads, axis=0) for x in (k, v))
        scores = q @ k.swapaxes(1, 2) * option("scale", self.depth**-0.5)
        if cap := option("softcap"):
            scores = cap * np.tanh(scores / cap)
        if "bias" in values:
            scores += values["bias"][member % len(values["bias"]), :, : len(own), :length]

        weights = np.exp(scores)
        if option("causal", 1):
            age = own[:, None] - np.arange(length - k.shape[1], length)
            weights *= (age >= 0) & (age < option("local_window_size", length))
        sink = np.exp(values["sinks"])[:, None, None] if "sinks" in values else 0
        return weights @ v / (weights.sum(-1, keepdims=True) + sink + option("smooth_softmax", 0))


def assert_agrees(results, members, **tolerance):
    """Compares what is specified: neither a padded token's output, nor rows beyond a sequence."""
    for member, expected in enumerate(members):
        for result, wanted in zip(results, expected, strict=False):
            got = result[member][..., : wanted.shape[-2], :].astype(np.float64)
            np.testing.assert_allclose(got, wanted, **(tolerance or CLOSE))


def run_in_place(nodes, values, names=("key", "value")):
    """The outputs, when the pasts of these names are also bound as their presents."""
    session = load(make_model(nodes, values, outputs=OUTPUTS))
    binding = session.io_binding()
    feed = {name: x.copy() for name, x in feed_of(values).items()}
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)

    binding.bind_output("y")
    for name in ("key", "value"):
        if name in names:
            buffer = redshank.OrtValue.ortvalue_from_numpy(feed[f"past_{name}"])
            binding.bind_ortvalue_output(f"present_{name}", buffer)
        else:
            binding.bind_output(f"present_{name}")
    session.run_with_iobinding(binding)

    results = binding.copy_outputs_to_cpu()
    for name in names:
        assert np.array_equal(feed[f"past_{name}"], results[1 if name == "key" else 2])
    return results


def check_case(case, *, peer="everything"):
    """Against the reference, in every variant of `check`, and in place if the past has room.

    `peer` is what ONNX Runtime must agree on: "everything", what is "specified", or "nothing".
    """
    nodes, values = case.model()
    results = run(nodes, values)
    members = case.expected(values)
    assert_agrees(results, members)
    check(nodes, values, expected=results)

    if peer == "everything":
        assert_same(results, peer_result(nodes, values), **CLOSE)
    elif peer == "specified":
        assert_agrees(peer_result(nodes, values), members)

    if "past_key" in values and values["past_key"].shape == results[1].shape:
        updated = run_in_place(nodes, values)
        assert_agrees(updated, members)
        assert_same(updated[:1], results[:1])


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize("cached", [0, 5, 300])
@pytest.mark.parametrize("packed", [False, True])
def test_first_and_later_prompts_and_single_tokens(tokens, cached, packed):
    check_case(Case(tokens, (cached + tokens,), pairs=8, packed=packed))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_without_a_past(tokens):
    check_case(Case(tokens, (tokens, tokens), inputs={"past_key": None, "past_value": None}))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize("cached", [0, 70])
def test_a_past_with_room_to_spare(tokens, cached):
    check_case(Case(tokens, (cached + tokens,), past_rows=128, pairs=8))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize(("heads", "cache_heads", "depth"), [(1, 1, 8), (4, 4, 24), (7, 1, 80)])
def test_groups_and_sizes_of_heads(tokens, heads, cache_heads, depth):
    check_case(Case(tokens, (70 + tokens,), heads=heads, cache_heads=cache_heads, depth=depth))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_heads_and_batches_that_the_peer_refuses(tokens):
    check_case(Case(tokens, (40, 33), past_rows=50, depth=7, pairs=3), peer="nothing")


def test_a_cache_whose_chunks_have_several_blocks():
    check_case(Case(1, (4500,), heads=2, cache_heads=1, depth=8))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize(
    "attributes",
    [
        {"rotary_interleaved": 1},
        {"scale": 0.1},
        {"scale": -0.1},
        {"softcap": 1.5},
        {"smooth_softmax": 1},
        {"causal": 0},
        {"local_window_size": 1},
        {"local_window_size": 70},
        {"local_window_size": 1000},
    ],
    ids=str,
)
def test_attributes(tokens, attributes):
    check_case(Case(tokens, (290 + tokens,), depth=32, pairs=8, attributes=attributes))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_sinks(tokens):
    check_case(Case(tokens, (80 + tokens,), inputs={"sinks": 3 * floats(6)}))


@pytest.mark.parametrize(("tokens", "lengths"), [(1, (80, 9)), (3, (3, 3)), (30, (30, 30))])
@pytest.mark.parametrize("leading", [(1, 1), (2, 1), (1, 6), (2, 6)])
def test_a_bias_is_added_after_the_softcap(tokens, lengths, leading):
    bias = floats(*leading, tokens, max(lengths))
    check_case(Case(tokens, lengths, attributes={"softcap": 2.0}, inputs={"bias": bias}))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_a_query_whose_keys_are_all_hidden_gives_zeros(tokens):
    bias = np.full((1, 1, tokens, 100), -np.inf, np.float32)
    y, _, _ = run(*Case(tokens, (100,), inputs={"bias": bias}).model())
    assert not y.any()


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_positions(tokens):
    positions = np.arange(tokens)[None, ::-1] + 5
    check_case(Case(tokens, (40,), pairs=8, inputs={"positions": positions}))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_a_first_prompt_counts_on_from_its_first_position(tokens):
    positions = np.zeros((2, tokens), np.int64)
    positions[0, 0] = 4
    nodes, values = Case(tokens, (tokens,) * 2, pairs=8, inputs={"positions": positions}).model()
    check(nodes, values, expected=peer_result(nodes, values), **CLOSE)


@pytest.mark.parametrize("past_rows", [99, 128])
def test_a_ragged_batch_of_single_tokens(past_rows):
    check_case(Case(1, (7, 100, 1), past_rows=past_rows, pairs=8))


@pytest.mark.parametrize("tokens", [3, 30])
def test_a_ragged_first_prompt(tokens):
    check_case(Case(tokens, (1, tokens, tokens - 1), pairs=8))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_padded_chunks(tokens):
    counts = i32([tokens, 0, 1, tokens // 2])
    case = Case(tokens, (50, 9, 1, 64), past_rows=100, total=100, pairs=8)
    check_case(replace(case, inputs={"counts": counts}), peer="specified")


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_padding_and_unused_rows_are_never_read(tokens):
    case = Case(tokens, (40,), past_rows=80, inputs={"counts": i32([1])})
    nodes, values = case.model()
    for name in ("key", "value"):
        values[name][:, 1:] = values[f"past_{name}"][:, :, 39:] = np.nan
    assert_agrees(run(nodes, values), case.expected(values))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize("capacity", [12, 16])
@pytest.mark.parametrize("cached", [0, 11, 15, 16, 17, 100])
def test_a_cache_the_size_of_a_window(tokens, capacity, cached):
    attributes = {"local_window_size": 12, "sliding_window_cache": 1}
    case = Case(tokens, (cached + tokens,), past_rows=capacity, pairs=8, attributes=attributes)
    check_case(case, peer="specified")


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_members_evict_on_their_own(tokens):
    attributes = {"local_window_size": 12, "sliding_window_cache": 1}
    case = Case(tokens, (5, 17, 90), past_rows=16, pairs=8, attributes=attributes)
    check_case(replace(case, inputs={"counts": i32([1, 1, tokens])}), peer="specified")


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize("cached", [0, 70])
def test_a_layer_that_shares_the_cache_of_another(tokens, cached):
    nothing = floats(1, 0, 32)
    case = Case(tokens, (cached + tokens,), past_rows=cached + tokens, pairs=8)
    check_case(replace(case, inputs={"key": nothing, "value": nothing}))


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_without_a_present(tokens):
    case = Case(tokens, (100,), pairs=8)
    nodes, values = case.model(outputs="y")
    assert_agrees(run(nodes, values), case.expected(values))


def test_no_tokens_leave_the_cache_as_it_was():
    nodes, values = Case(0, (70,), packed=True).model()
    check(nodes, values, expected=[floats(1, 0, 96), values["past_key"], values["past_value"]])


def test_lengths_may_be_a_column_as_older_builders_made_them():
    check_case(Case(1, (9, 4), inputs={"last": i32([[8], [3]]), "total": i32([9])}), peer="nothing")


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize(("dtype", "error"), [(np.float16, 2**-10), (ml_dtypes.bfloat16, 2**-7)])
def test_narrow_types(tokens, dtype, error):
    case = Case(tokens, (100,), past_rows=128, pairs=8, inputs={"sinks": floats(6)})
    nodes, values = case.model()
    values = converted(values, np.float32, dtype)
    results = run(nodes, values)
    assert [result.dtype for result in results] == [dtype] * 3
    assert_agrees(
        results, case.expected(converted(values, dtype, np.float32)), rtol=error, atol=error
    )
    check(nodes, values, expected=results)
    if dtype == np.float16:
        assert_same(results, peer_result(nodes, values), rtol=4 * error, atol=4 * error)


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("names", [("key", "value"), ("key",), ("value",)])
def test_an_update_in_place_writes_only_the_new_rows(tokens, dtype, names):
    """A present that was copied to the caller's buffer would have zeros beyond the sequence."""
    nodes, values = Case(tokens, (100,), past_rows=128, pairs=8).model()
    values = converted(values, np.float32, dtype)
    expected = run(nodes, values)
    for name, present in zip(("key", "value"), expected[1:], strict=True):
        if name in names:
            present[:, :, 100:] = values[f"past_{name}"][:, :, 100:]
    assert_same(run_in_place(nodes, values, names), expected)


def test_tokens_one_by_one_in_place_give_what_a_prompt_does():
    """As the builder's graphs do, this works out the lengths from a mask."""
    length = 300
    attention, values = Case(length, (length,), past_rows=length, pairs=8, packed=True).model()
    expected = run(attention, values)

    nodes = [
        node("ReduceSum", "mask one", "count", keepdims=0),
        *spell("Sub count one wide_last; Shape mask size; Gather size one wide_total"),
        *(node("Cast", f"wide_{name}", name, to=TensorProto.INT32) for name in ("last", "total")),
        *attention,
    ]
    del values["last"], values["total"]
    values |= {"mask": np.ones((1, 1), np.int64), "one": ints(1)}
    session = load(make_model(nodes, values, dynamic=True))
    binding = session.io_binding()
    binding.bind_output("y")
    for name in ("key", "value"):
        cache = redshank.OrtValue.ortvalue_from_numpy(values[f"past_{name}"])
        binding.bind_ortvalue_input(f"past_{name}", cache)
        binding.bind_ortvalue_output(f"present_{name}", cache)

    outputs = []
    for token in range(length):
        binding.bind_cpu_input("query", values["query"][:, token : token + 1])
        binding.bind_cpu_input("mask", np.ones((1, token + 1), np.int64))
        session.run_with_iobinding(binding)
        outputs.append(binding.get_outputs()[0].numpy())
    actual = [np.concatenate(outputs, axis=1), values["past_key"], values["past_value"]]
    assert_same(actual, expected, **CLOSE)


def test_a_float16_cache_is_never_cast():
    nodes, values = Case(1, (100,), past_rows=128, pairs=8, packed=True).model()
    steps = profile(nodes, converted(values, np.float32, np.float16)).steps
    assert [(step.op_type, len(step.output_shapes[0])) for step in steps] == [
        ("Cast", 3),
        (GQA, 3),
        ("Cast", 3),
    ]


@pytest.mark.parametrize("other", ["Neg", "Identity"])
def test_a_past_that_something_else_reads_is_not_updated_in_place(other):
    attention, values = Case(1, (100,), past_rows=128).model("a present_key present_value")
    nodes = [*attention, node(other, "past_key", "b"), node("Concat", "b present_key", "y", axis=0)]
    assert_same(run_in_place(nodes, values, ("key",)), run(nodes, values, outputs=OUTPUTS))


def test_a_refused_call_leaves_a_cache_in_place_untouched():
    nodes, values = Case(1, (5, 9), past_rows=16, total=9, inputs={"last": i32([4, 9])}).model()
    before = values["past_key"].copy()
    session = load(make_model(nodes, values))
    binding = session.io_binding()
    for name, array in values.items():
        binding.bind_cpu_input(name, array)
    binding.bind_ortvalue_output(
        "present_key", redshank.OrtValue.ortvalue_from_numpy(values["past_key"])
    )
    with pytest.raises(Exception, match=r"seqlens_k\[1\]"):
        session.run_with_iobinding(binding)
    assert np.array_equal(values["past_key"], before)


@pytest.mark.parametrize("tokens", FEW_AND_MANY)
def test_results_do_not_depend_on_the_threads(tokens):
    nodes, values = Case(tokens, (700,), heads=9, cache_heads=3, depth=64, pairs=32).model()
    expected = run(nodes, values, threads=1)
    for threads in (2, 3, 7):
        assert_same(run(nodes, values, threads=threads), expected)


SHORT_TABLE = dict(zip(("cos", "sin"), angles(8, 8), strict=True))
WIDE_TABLE = dict(zip(("cos", "sin"), angles(20, 9), strict=True))


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        (r"-1 as seqlens_k\[0\], but needs 1 to 8", {"inputs": {"last": i32([-1])}}),
        (r"0 as seqlens_k\[0\], but needs 1 to 8", {"inputs": {"last": i32([0])}}),
        (r"9 as seqlens_k\[0\], but needs 1 to 8", {"inputs": {"last": i32([9])}}),
        (r"2147483647 as seqlens_k\[0\]", {"inputs": {"last": i32([2**31 - 1])}}),
        ("needs a past of 7 positions, but it has 6", {"past_rows": 6}),
        (r"3 as query_seqlens\[0\], but needs 0 to 2", {"inputs": {"counts": i32([3])}}),
        (r"-1 as query_seqlens\[0\]", {"inputs": {"counts": i32([-1])}}),
        ("total_sequence_length of 0", {"inputs": {"total": i32(0)}}),
        ("'total' .* 1 element", {"inputs": {"total": i32([9, 9])}}),
        ("'last' .* 1 element", {"inputs": {"last": i32([8, 8])}}),
        ("position 8, but angles for only 8", {"inputs": SHORT_TABLE}),
        ("position -1, but", {"inputs": {"positions": np.array([[0, -1]])}}),
        (r"'positions' .* shape \(1,2\)", {"inputs": {"positions": np.array([[0]])}}),
        ("more angles in 'cos'", {"inputs": WIDE_TABLE}),
        ("cannot do without input 8, sin_cache", {"inputs": {"sin": None}}),
        ("cannot do without input 2, value", {"inputs": {"value": None}}),
        ("cannot do without input 3, past_key", {"inputs": {"past_key": None}}),
        ("cannot split 'query'", {"inputs": {"query": floats(1, 2, 97)}}),
        (r"'key' .* shape \(1,2,32\)", {"inputs": {"key": floats(1, 3, 32)}}),
        (r"'past_key' .* shape \(1,2,\?,16\)", {"inputs": {"past_key": floats(1, 2, 7, 8)}}),
        (r"'past_value' .* shape \(1,2,7,16\)", {"inputs": {"past_value": floats(1, 2, 8, 16)}}),
        (r"'bias' .* shape \(1,1,2,9\)", {"inputs": {"bias": floats(1, 1, 2, 8)}}),
        (r"'sinks' .* shape \(6\)", {"inputs": {"sinks": floats(2)}}),
        ("cannot share 4 kv_num_heads", {"cache_heads": 4}),
        ("local_window_size of 0", {"attributes": {"local_window_size": 0}}),
        ("local_window_size of -1", {"attributes": {"sliding_window_cache": 1}}),
        ("local_window_size of 4", {"attributes": {"local_window_size": 4, "causal": 0}}),
        (
            "cannot keep a window of 8 positions in 'past_key'",
            {"attributes": {"local_window_size": 8, "sliding_window_cache": 1}},
        ),
    ],
)
def test_attention_errors(message, changes):
    check_error(*replace(Case(2, (9,), pairs=8), **changes).model(), message)


@pytest.mark.parametrize(
    ("message", "attributes", "inputs"),
    [
        ("a quantised cache", {"k_quant_type": "PER_TENSOR"}, {}),
        ("q_norm_weight", {}, {"q_norm": floats(16), "k_norm": floats(16)}),
        (
            "both sliding_window_cache and attention_bias",
            {"local_window_size": 4, "sliding_window_cache": 1},
            {"bias": floats(1, 1, 2, 9)},
        ),
    ],
)
def test_attention_refusals(message, attributes, inputs):
    with pytest.raises(Refused, match=f"(?s){GQA}.*{message}"):
        run(*Case(2, (9,), attributes=attributes, inputs=inputs).model())


def test_the_scores_are_refused():
    with pytest.raises(Refused, match=f"(?s){GQA}.*output_qk"):
        run(*Case(2, (9,), attributes={"qk_output": 1}).model("y k v scores"))


POSITIONS = np.array([[4, 0, 9], [2, 2, 7]])


@pytest.mark.parametrize(
    ("shape", "pairs", "attributes"),
    [
        ((2, 3, 32), 4, {}),
        ((2, 3, 32), 4, {"num_heads": 4}),
        ((2, 3, 32), 3, {"num_heads": 4, "rotary_embedding_dim": 6}),
        ((2, 4, 3, 8), 4, {}),
        ((2, 4, 3, 8), 1, {"num_heads": 4, "rotary_embedding_dim": 2}),
    ],
)
@pytest.mark.parametrize("positions", [POSITIONS, np.array([7]), np.array(0)])
@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary(shape, pairs, attributes, positions, interleaved):
    x, (cos, sin) = floats(*shape), angles(10, pairs)
    inputs = x, positions, cos, sin
    check_fused(ROTARY, *inputs, interleaved=interleaved, **attributes)

    places = positions if positions.ndim == 2 else positions + np.arange(3)[None]
    heads = x.swapaxes(1, 2) if x.ndim == 4 else x.reshape(2, 3, 4, 8)
    y = rotated(heads, cos[places][:, :, None], sin[places][:, :, None], interleaved)
    expected = (y.swapaxes(1, 2) if x.ndim == 4 else y.reshape(shape)).astype(np.float32)
    actual = run(*fused(ROTARY, *inputs, interleaved=interleaved, **attributes))
    assert_same(actual, [expected], **CLOSE)


def test_rotary_in_float16():
    check_float16(ROTARY, floats(2, 3, 32), POSITIONS, *angles(10, 4))


@pytest.mark.parametrize(
    ("message", "positions", "pairs", "attributes"),
    [
        ("position 10, but angles for only 10", np.array([8]), 4, {}),
        ("position -4, but", -POSITIONS, 4, {}),
        ("'x1' .* 1 element", np.array([0, 1, 2]), 4, {}),
        (r"'x1' .* shape \(2,3\)", POSITIONS[:1], 4, {}),
        ("cannot rotate the heads", POSITIONS, 3, {}),
        ("cannot rotate the heads", POSITIONS, 0, {}),
        ("cannot rotate the heads", POSITIONS, 2, {"num_heads": 4}),
        ("more angles", POSITIONS, 5, {"num_heads": 4, "rotary_embedding_dim": 10}),
        ("needs num_heads", POSITIONS, 4, {"rotary_embedding_dim": 8}),
    ],
)
def test_rotary_errors(message, positions, pairs, attributes):
    inputs = floats(2, 3, 32), positions, *angles(10, pairs)
    check_fused_error(message, ROTARY, *inputs, **attributes)
