import numpy as np
import pytest

from tests.python.models import MICROSOFT, Weight, assert_same, check, floats, node, one_node, run
from tests.python.ops.microsoft import (
    check_error_at_load,
    check_float16,
    check_fused,
    check_fused_error,
    check_fused_steps,
    fused,
    i32,
)
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, weights

SKIP = "SkipLayerNormalization"
SIMPLIFIED = "SkipSimplifiedLayerNormalization"
EMBED = "EmbedLayerNormalization"

GAMMA, BETA, BIAS = (weights(12, seed=seed) for seed in range(3))
IDS = i32([[3, 0, 8, 1], [2, 2, 5, 0]])


@pytest.mark.parametrize(
    ("shape", "skip"),
    [
        ((2, 3, 12), (2, 3, 12)),
        ((2, 3, 12), (1, 3, 12)),
        ((2, 3, 12), (3, 12)),
        ((3, 12), (3, 12)),
    ],
)
@pytest.mark.parametrize("parameters", [(), (BETA,), (None, BIAS), (BETA, BIAS)])
@pytest.mark.parametrize("outputs", [1, 4])
def test_skip(shape, skip, parameters, outputs):
    inputs = floats(*shape), floats(*skip, seed=1), GAMMA, *parameters
    check_fused(SKIP, *inputs, output_count=outputs)


@pytest.mark.parametrize("attributes", [{}, {"epsilon": 1e-3}])
def test_skip_epsilon(attributes):
    x = floats(2, 3, 12) / 1000
    check_fused(SKIP, x, x, GAMMA, **attributes)


def test_skip_of_nothing():
    x = floats(2, 0, 12)
    check(*fused(SKIP, x, x, GAMMA, output_count=4), expected=[x, x[..., :1], x[..., :1], x])


def test_skip_in_float16_keeps_its_statistics_in_float32():
    inputs = floats(2, 3, 12), floats(2, 3, 12, seed=1), GAMMA, BETA, BIAS
    check_float16(SKIP, *inputs, output_count=4, stay_float32=(1, 2))


@pytest.mark.parametrize("outputs", ["y", "y _ _ sum"])
def test_skip_and_bias_join_the_product_before_them(outputs):
    nodes = [
        node("MatMul", "x w", "p"),
        node(SKIP, "p x gamma beta bias", outputs, domain=MICROSOFT),
    ]
    inputs = {"x": floats(2, 3, 12), "w": weights(12, 12, depth=12)}
    inputs |= {"gamma": GAMMA, "beta": BETA, "bias": BIAS}
    check_fused_steps(nodes, inputs, "Linear LayerNormalization")


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ("'x0' .* rank 2 to 3", (floats(12), floats(12), GAMMA)),
        (r"'x1' .* shape \(2,3,12\)", (floats(2, 3, 12), floats(2, 1, 12), GAMMA)),
        (r"'x2' .* shape \(12\)", (floats(3, 12), floats(3, 12), floats(1))),
    ],
)
def test_skip_errors(message, inputs):
    check_error_at_load(message, SKIP, *inputs)


def inverse_rms(x, axis, epsilon):
    return 1 / np.sqrt(np.mean(np.square(x, dtype=np.float64), axis, keepdims=True) + epsilon)


@pytest.mark.parametrize("skip", [(2, 3, 12), (1, 3, 12), (3, 12)])
@pytest.mark.parametrize("bias", [None, BIAS])
@pytest.mark.parametrize("outputs", [1, 4])
def test_simplified_skip(skip, bias, outputs):
    inputs = floats(2, 3, 12), floats(*skip, seed=1), GAMMA, bias
    check_fused(SIMPLIFIED, *inputs, output_count=outputs, epsilon=0.1)

    total = inputs[0] + inputs[1] + (bias.array if bias else 0)
    factor = inverse_rms(total, -1, 0.1).astype(np.float32)
    expected = [total * factor * GAMMA.array, np.zeros_like(factor), factor, total]
    actual = run(*fused(SIMPLIFIED, *inputs, output_count=outputs, epsilon=0.1))
    assert_same(actual, expected[:outputs], **CLOSE)


def test_simplified_skip_in_float16_keeps_its_statistics_in_float32():
    inputs = floats(2, 3, 12), floats(2, 3, 12, seed=1), GAMMA, BIAS
    check_float16(SIMPLIFIED, *inputs, output_count=4, stay_float32=(1, 2))


def test_simplified_skip_checks_its_bias():
    inputs = floats(3, 12), floats(3, 12), GAMMA, floats(1)
    check_error_at_load(r"'x3' .* shape \(12\)", SIMPLIFIED, *inputs)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize("outputs", [1, 2])
def test_simplified_layer_normalization(dtype, axis, outputs):
    x = floats(2, 3, 12).astype(dtype)
    scale = floats(*x.shape[axis:], seed=1).astype(dtype)
    factor = inverse_rms(x, tuple(range(3)[axis:]), 0.1)
    expected = [(x * factor * scale).astype(dtype), factor.astype(np.float32)][:outputs]

    attributes = {"axis": axis, "epsilon": 0.1, "output_count": outputs}
    model = one_node("SimplifiedLayerNormalization", x, scale, **attributes)
    tolerance = {"rtol": 2**-10} if dtype == np.float16 else CLOSE
    check(*model, expected=expected, opset=14, **tolerance)
    assert_same(peer_result(*model, opset=14), expected, **tolerance)


@pytest.mark.parametrize("opset", [11, 16])
def test_optimised_files_have_layer_normalization_before_its_opset(opset):
    model = one_node("LayerNormalization", floats(2, 3, 12), GAMMA, BETA, axis=-1, stash_type=1)
    check(*model, expected=peer_result(*model, opset=opset), opset=opset, **CLOSE)


def embedding(ids=IDS, *, segments=None, mask=None, positions=None):
    tables = weights(9, 12), weights(6, 12), None if segments is None else weights(2, 12)
    return ids, segments, *tables, GAMMA, BETA, mask, positions


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"segments": IDS % 2},
        {"mask": i32([[1, 1, 1, 1], [1, 1, 0, 0]])},
        {"mask": i32([[0, 1, 0, 1], [2, -1, 1, 0]]), "segments": IDS % 2},
        {"positions": IDS % 6},
        {"positions": i32([[5, 4, 0, 0]])},
    ],
)
@pytest.mark.parametrize("outputs", [2, 3])
def test_embedding(given, outputs):
    check_fused(EMBED, *embedding(**given), output_count=outputs, epsilon=1e-2)


def test_embedding_without_a_mask_index():
    check_fused(EMBED, *embedding(), mask_index_type=0)


@pytest.mark.parametrize("shape", [(0, 4), (2, 0)])
def test_embedding_of_nothing(shape):
    ids = np.zeros(shape, np.int32)
    expected = [floats(*shape, 12), np.zeros(shape[0], np.int32)]
    check(*fused(EMBED, *embedding(ids, mask=ids), output_count=2), expected=expected)


def test_embedding_in_float16():
    check_float16(EMBED, *embedding(segments=IDS % 2, mask=IDS % 2), output_count=3)


def test_embedding_steps():
    model = fused(EMBED, *embedding(segments=IDS % 2, mask=IDS % 2), output_count=2)
    check_fused_steps(*model, "TokenIndices Gather Gather Gather Formula LayerNormalization")


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ("negative id -8 in input_ids", embedding(i32([[0, -8]]))),
        ("negative id -1 in position_ids", embedding(positions=i32([[0, 1, 2, -1]]))),
        ("index 9", embedding(i32([[0, 9]]))),
        ("index 6", embedding(np.zeros((1, 7), np.int32))),
        ("'x0' .* rank 2", embedding(IDS[0])),
        (r"'x1' .* shape \(2,4\)", embedding(segments=IDS[:1] % 2)),
        (r"'x7' .* shape \(2,4\)", embedding(mask=IDS[:, :3])),
        (r"'x8' .* shape \(1,4\)", embedding(positions=IDS[:1, :1])),
        ("both segment_ids and segment_embedding", (IDS, IDS % 2, *embedding()[2:])),
        ("cannot do without input 5", embedding()[:4]),
        ("'x3' .* shape", (*embedding()[:3], Weight(floats(6, 1)), *embedding()[4:])),
    ],
)
def test_embedding_errors(message, inputs):
    check_fused_error(message, EMBED, *inputs)
