import ml_dtypes
import numpy as np
import pytest

from tests.python.models import MICROSOFT, Weight, assert_same, floats, ints, node, run
from tests.python.ops.low_bit import Quantized
from tests.python.steps import check_steps, spell, weights

DEPTH, COLUMNS = 80, 19


def dequantized(dtype, shape, scale_shape, has_zero_points=True, scale_type="f", **attributes):
    """A node that gives "w", and its constants."""
    generator, limits = np.random.default_rng(0), ml_dtypes.iinfo(dtype)

    def codes(size):
        return Weight(np.array(generator.integers(limits.min, limits.max + 1, size)).astype(dtype))

    scales = 2.0 ** generator.integers(-2, 1, scale_shape) / (limits.max - limits.min) / 8
    constants = {"codes": codes(shape), "scales": Weight(np.array(scales, scale_type))}
    if has_zero_points:
        constants["zeros"] = codes(scale_shape)
    return [node("DequantizeLinear", list(constants), "w", **attributes)], constants


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize(
    ("scale_shape", "attributes"),
    [
        ((), {}),
        ((COLUMNS,), {"axis": 1}),
        ((3, COLUMNS), {"axis": 0, "block_size": 32}),
        ((2, COLUMNS), {"axis": -2, "block_size": 48}),
        ((1, COLUMNS), {"axis": 0, "block_size": 100}),
    ],
)
def test_dequantised_weights_stay_packed(scale_shape, attributes, dtype, has_zero_points):
    nodes, inputs = dequantized(dtype, (DEPTH, COLUMNS), scale_shape, has_zero_points, **attributes)
    check_steps(nodes + spell("MatMul x w y"), inputs | {"x": floats(2, DEPTH)}, "LowBitLinear")


@pytest.mark.parametrize(
    "product",
    [spell("Transpose w t; MatMul x t p; Add p b y"), [node("Gemm", "x w b", "y", transB=1)]],
)
@pytest.mark.parametrize(
    ("scale_shape", "attributes"),
    [((COLUMNS,), {"axis": 0}), ((COLUMNS, 5), {"axis": 1, "block_size": 16})],
)
def test_transposed_weights_stay_packed(scale_shape, attributes, product):
    nodes, inputs = dequantized(ml_dtypes.int4, (COLUMNS, DEPTH), scale_shape, **attributes)
    inputs |= {"x": floats(9, DEPTH), "b": weights(COLUMNS)}
    check_steps(nodes + product, inputs, "LowBitLinear")


def test_weights_that_are_dequantised_to_float16_stay_packed():
    nodes, inputs = dequantized(np.int8, (DEPTH, COLUMNS), (COLUMNS,), scale_type=np.float16)
    inputs["x"] = floats(2, DEPTH).astype(np.float16)
    steps, tolerance = "Cast LowBitLinear Cast", {"rtol": 2**-10, "atol": 1e-3}
    check_steps(nodes + spell("MatMul x w y"), inputs, steps, tolerance=tolerance)


@pytest.mark.parametrize(
    ("dtype", "scale_shape", "attributes"),
    [
        (np.int8, (DEPTH,), {"axis": 0}),
        (np.int8, (DEPTH, 2), {"axis": 1, "block_size": 16}),
        (np.int8, (4, COLUMNS), {"axis": 0, "block_size": 24}),
        (np.int16, (), {}),
    ],
)
def test_weights_that_the_kernels_cannot_read_are_dequantised(dtype, scale_shape, attributes):
    nodes, inputs = dequantized(dtype, (DEPTH, COLUMNS), scale_shape, **attributes)
    check_steps(nodes + spell("MatMul x w y"), inputs | {"x": floats(2, DEPTH)}, "Linear")


def test_weights_that_are_cast_to_integers_are_dequantised():
    nodes, inputs = dequantized(np.int8, (DEPTH, COLUMNS), ())
    inputs |= {"scales": Weight(np.float32(0.01)), "x": floats(2, DEPTH)}
    nodes += [node("Cast", "w", "i", to=6), node("Cast", "i", "f", to=1), *spell("MatMul x f y")]
    check_steps(nodes, inputs, "Linear")


@pytest.mark.parametrize("rows", [1, 9])
def test_a_product_takes_its_bias_activation_and_residual(rows):
    quantized, x = Quantized(800, COLUMNS), floats(rows, 800)
    product, inputs = quantized.product("x", "p")
    inputs |= {"x": x, "b": weights(COLUMNS), "r": floats(rows, COLUMNS)}
    expected = np.tanh(x @ quantized.matrix() + inputs["b"].array) + inputs["r"]
    nodes = [product, *spell("Add p b s; Tanh s t; Add t r y")]
    check_steps(nodes, inputs, "LowBitLinear", expected=expected.astype(np.float32))


def test_a_scale_is_not_folded_into_codes():
    quantized, x = Quantized(DEPTH, COLUMNS), floats(2, DEPTH)
    product, inputs = quantized.product("x", "p")
    inputs |= {"x": x, "s": weights(COLUMNS)}
    expected = (x @ quantized.matrix() * inputs["s"].array).astype(np.float32)
    check_steps([product, *spell("Mul p s y")], inputs, "LowBitLinear Mul", expected=expected)


def projections(*members):
    """Products of "x" by (weights, attributes), the last with a bias, and what `run` gives them."""
    nodes, inputs, outputs = [], {"x": floats(3, DEPTH)}, []
    for i, (quantized, attributes) in enumerate(members):
        product, constants = quantized.product("x", f"y{i}", **attributes)
        nodes.append(product)
        inputs |= constants
        outputs.append(f"y{i}")
    nodes.append(node("Add", [outputs.pop(), "b"], "last"))
    inputs["b"] = weights(quantized.columns)
    options = {"outputs": [*outputs, "last"]}
    return nodes, inputs, options | {"expected": run(nodes, inputs, optimize=False, **options)}


@pytest.mark.parametrize("zero_points", [None, "packed"])
def test_projections_of_one_input_are_merged(zero_points):
    members = [Quantized(DEPTH, n, zero_points=zero_points, seed=n) for n in (64, 32, 96)]
    members[0].scales = members[0].scales.astype(ml_dtypes.bfloat16).astype(np.float32)
    nodes, inputs, options = projections(*((member, {}) for member in members))
    check_steps(nodes, inputs, "LowBitLinear", **options)


@pytest.mark.parametrize(
    "other",
    [
        (Quantized(DEPTH, 24), {}),
        (Quantized(DEPTH, 32, bits=8), {}),
        (Quantized(DEPTH, 32, block=16), {}),
        (Quantized(DEPTH, 32, zero_points=None), {}),
        (Quantized(DEPTH, 32, zero_points="real"), {}),
        (Quantized(DEPTH, 32), {"accuracy_level": 4}),
    ],
)
def test_projections_of_different_forms_are_not_merged(other):
    nodes, inputs, options = projections((Quantized(DEPTH, 64), {}), other)
    check_steps(nodes, inputs, "LowBitLinear LowBitLinear", **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("same_scales", [True, False])
def test_a_tied_embedding_is_packed_once(same_scales, dtype, tmp_path, monkeypatch):
    quantized, ids = Quantized(256, 512, dtype=dtype), np.array([3, 511])
    product, inputs = quantized.product("e", "y")
    inputs |= {"ids": ids, "flat": ints(512, -1), "doubled": Weight(quantized.scales * 2)}
    names = ["table", "ids", "y_scales" if same_scales else "doubled", "y_zeros"]
    lookup = node("GatherBlockQuantized", names, "e", domain=MICROSOFT, block_size=32)

    monkeypatch.setenv("REDSHANK_CACHE_DIR", str(tmp_path))
    actual = run([node("Reshape", "y_codes flat", "table"), lookup, product], inputs)
    expected = quantized.matrix().T[ids] @ quantized.matrix() * (1 if same_scales else 2)
    assert_same(actual, [expected.astype(dtype)], rtol=2**-10, atol=1e-5)

    (packed_weights,) = tmp_path.iterdir()
    copies = packed_weights.stat().st_size // inputs["y_codes"].array.nbytes
    assert copies == (1 if same_scales else 2)
