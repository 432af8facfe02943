import ml_dtypes
import numpy as np
import pytest

from tests.python.models import Weight, assert_same, check, feed_of, floats, run
from tests.python.ops.low_bit import Quantized, packed
from tests.python.ops.microsoft import (
    check_fused,
    check_fused_error,
    check_refused,
    fused,
    i32,
    load_without_ranks,
)
from tests.python.peer import peer_result
from tests.python.steps import CLOSE


def product(x, weights, *more, **attributes):
    return fused("MatMulNBits", x, *weights.weights(), *more, **weights.attributes() | attributes)


def exact(x, weights, g_idx=None):
    return (x.astype(float) @ weights.matrix(g_idx)).astype(x.dtype)


@pytest.mark.parametrize("zero_points", [None, "packed", "real"])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_nbits_takes_every_block_size_and_depth(bits, zero_points):
    for depth, block in [(1, 16), (83, 16), (96, 32), (131, 64), (100, 256), (1700, 512)]:
        weights = Quantized(depth, 87, bits, block, zero_points)
        for rows in [1, 3, 14]:
            x = floats(rows, depth)
            assert_same(run(*product(x, weights)), [exact(x, weights)], **CLOSE)


@pytest.mark.parametrize("zero_points", [None, "packed"])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_nbits_means_what_it_does_in_onnx_runtime(bits, zero_points):
    weights = Quantized(80, 19, bits, 32, zero_points)
    inputs = [floats(2, 3, 80), *weights.weights(), None, Weight(floats(19))]
    check_fused("MatMulNBits", *inputs, **weights.attributes())


@pytest.mark.parametrize("shape", [(80,), (2, 1, 80), (9, 80), (0, 80)])
def test_matmul_nbits_takes_weights_that_are_fed(shape):
    weights, x, bias = Quantized(80, 19), floats(*shape), floats(19)
    model = fused("MatMulNBits", x, *weights.arrays(), None, bias, **weights.attributes())
    check(*model, expected=exact(x, weights) + bias, **CLOSE)


@pytest.mark.parametrize("zero_points", ["packed", "real"])
def test_matmul_nbits_takes_the_flat_parameters_of_older_files(zero_points):
    weights, x = Quantized(80, 19, zero_points=zero_points), floats(2, 80)
    codes, scales, zeros = weights.arrays()
    flat = map(Weight, [codes.reshape(19, -1), scales.ravel(), zeros.ravel()])
    model = fused("MatMulNBits", x, *flat, **weights.attributes())
    check(*model, expected=exact(x, weights), **CLOSE)


@pytest.mark.parametrize("zero_points", ["packed", "real"])
@pytest.mark.parametrize(("dtype", "ulp"), [(np.float16, 2**-10), (ml_dtypes.bfloat16, 2**-7)])
def test_matmul_nbits_computes_narrow_floats_in_float32(dtype, ulp, zero_points):
    weights = Quantized(80, 19, zero_points=zero_points, dtype=dtype)
    for rows in [1, 7]:
        x = floats(rows, 80).astype(dtype)
        check(*product(x, weights), expected=exact(x, weights), rtol=ulp, atol=1e-5)


@pytest.mark.parametrize("spoiled", [False, True])
def test_scales_are_stored_narrow_only_if_all_of_them_fit(spoiled):
    weights, x = Quantized(64, 40), np.eye(64, dtype=np.float32)
    weights.scales = weights.scales.astype(ml_dtypes.bfloat16).astype(np.float32)
    if spoiled:
        weights.scales[-1, -1] = np.nextafter(weights.scales[-1, -1], 1)
    assert_same(run(*product(x, weights)), [exact(x, weights)])


@pytest.mark.parametrize("length", [80, 96])
@pytest.mark.parametrize("shuffled", [False, True])
def test_g_idx_names_the_block_of_each_row(shuffled, length):
    weights, g_idx = Quantized(80, 19), i32(np.arange(length) // 32)
    if shuffled:
        np.random.default_rng(0).shuffle(g_idx)
    for rows, given in [(1, Weight(g_idx)), (7, g_idx)]:
        x = floats(rows, 80)
        check(*product(x, weights, given), expected=exact(x, weights, g_idx), **CLOSE)


def test_g_idx_means_what_it_does_in_onnx_runtime():
    weights = Quantized(128, 19, zero_points="real")
    g_idx = np.random.default_rng(0).permutation(128) // 32
    model = product(floats(2, 128), weights, Weight(i32(g_idx)))
    assert_same(run(*model), peer_result(*model), **CLOSE)


def test_an_omitted_projection_gives_its_bias():
    codes, scales = np.zeros((5, 0, 16), np.uint8), np.zeros(0, np.float32)
    for rows in [1, 7]:
        inputs = [floats(rows, 64), Weight(codes), Weight(scales), None, None, Weight(floats(5))]
        model = fused("MatMulNBits", *inputs, K=64, N=5, block_size=32)
        check(*model, expected=np.tile(floats(5), (rows, 1)))


@pytest.mark.parametrize("level", [1, 2, 3])
def test_only_accuracy_level_4_changes_the_arithmetic(level):
    weights, x = Quantized(96, 19), floats(2, 96)
    assert_same(run(*product(x, weights, accuracy_level=level)), run(*product(x, weights)))


@pytest.mark.parametrize("block", [16, 32, 128])
@pytest.mark.parametrize("bits", [4, 8])
def test_accuracy_level_4_errs_no_more_than_in_onnx_runtime(bits, block):
    weights, x = Quantized(256, 70, bits, block), floats(33, 256)
    model = product(x, weights, accuracy_level=4)
    ours, theirs = (
        np.linalg.norm(result[0] - exact(x, weights))
        for result in (run(*model), peer_result(*model))
    )
    assert 1e-3 < ours <= theirs * 1.01


def test_a_quantised_row_does_not_depend_on_the_others():
    weights, x = Quantized(100, 150), floats(11, 100)
    (together,) = run(*product(x, weights, accuracy_level=4))
    for rows in [1, 2, 3]:
        assert_same(run(*product(x[:rows], weights, accuracy_level=4)), [together[:rows]])


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("rows", [1, 2, 70, 500])
def test_matmul_nbits_gives_the_same_bits_on_any_number_of_threads(rows, level):
    model = product(floats(rows, 800), Quantized(800, 333), accuracy_level=level)
    alone = run(*model, threads=1)
    for threads in [2, 3, 7]:
        assert_same(run(*model, threads=threads), alone)


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_activation_that_is_not_finite_spoils_its_own_row(value, level):
    x = floats(2, 64)
    x[1, 40] = value
    (y,) = run(*product(x, Quantized(64, 19), accuracy_level=level))
    assert np.isfinite(y[0]).all()
    assert not np.isfinite(y[1]).any()


def test_matmul_nbits_names_what_is_wrong():
    weights, x = Quantized(80, 19), floats(2, 80)
    codes, scales, zeros = weights.weights()

    def fails(message, *inputs, **changes):
        check_fused_error(message, "MatMulNBits", *inputs, **weights.attributes() | changes)

    fails(r"cannot multiply 'x0' \(2,79\) by weights of shape \(80,19\)", x[:, 1:], codes, scales)
    fails("needs 48 bytes of codes for each of 19 columns", x, codes.array[:, 1:], scales)
    fails(r"needs 3 scales .* shape \(3,19\)", x, codes, Weight(scales.array.T))
    fails("needs 3 scales", x, codes, Weight(floats(1)))
    fails("needs 2 bytes of zero points", x, codes, scales, Weight(zeros.array[:, 1:]))
    fails("needs 3 zero points", x, codes, scales, Weight(floats(19, 2)))
    fails("has 3 in g_idx, but only 3 blocks", x, codes, scales, None, i32([3] * 80))
    fails("'x4'", x, codes, scales, None, i32([0] * 79))
    fails("'x5'", x, codes, scales, None, None, floats(18))
    fails("power of two from 16 up as its block_size, not 24", x, codes, scales, block_size=24)
    fails("has K = -1", x, codes, scales, K=-1)

    for message, changes in [("not 3", {"bits": 3}), ("CUDA", {"weight_prepacked": 1})]:
        check_refused(message, "MatMulNBits", x, codes, scales, **weights.attributes() | changes)


def test_weights_are_checked_before_they_are_packed_though_no_rank_is_known():
    with pytest.raises(Exception, match="needs 64 bytes of codes"):
        load_without_ranks(*product(floats(2, 128), Quantized(80, 19), K=128))


def table(shape, dtype, bits, axis, has_zero_points, block=16):
    """The inputs of a GatherBlockQuantized but its indices, and the array that they stand for."""
    generator = np.random.default_rng(0)
    low = -8 if dtype == ml_dtypes.int4 else 0
    blocks = np.arange(shape[axis]) // block
    codes = generator.integers(low, low + 2**bits, shape)
    scales = floats(*np.take(codes, np.unique(blocks), axis).shape)
    zeros = generator.integers(low, low + 2**bits, scales.shape)
    if not has_zero_points:
        zeros[...] = 2 ** (bits - 1) if dtype == np.uint8 else 0

    def stored(array):
        return Weight(packed(array, bits) if dtype == np.uint8 else array.astype(dtype))

    values = (codes - np.take(zeros, blocks, axis)).astype("f") * np.take(scales, blocks, axis)
    return stored(codes), Weight(scales), stored(zeros) if has_zero_points else None, values


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits", "shape", "gather_axis", "quantize_axis"),
    [
        (np.uint8, 2, (21, 44), 0, 1),
        (np.uint8, 4, (21, 44), 0, 1),
        (np.uint8, 8, (21, 43), 0, -1),
        (np.uint8, 4, (5, 3, 44), 0, 2),
        (ml_dtypes.int4, 4, (21, 43), 0, 1),
        (ml_dtypes.uint4, 4, (21, 43), 0, 1),
        (ml_dtypes.int4, 4, (21, 43), 1, 0),
        (ml_dtypes.uint4, 4, (3, 35, 5), -2, 1),
        (ml_dtypes.int4, 4, (35, 2), 0, 0),
    ],
)
def test_gather_block_quantized(dtype, bits, shape, gather_axis, quantize_axis, has_zero_points):
    codes, scales, zeros, values = table(shape, dtype, bits, quantize_axis, has_zero_points)
    indices = np.array([[4, 0, -1], [-5, 2, 2]])
    attributes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "bits": bits}
    model = fused(
        "GatherBlockQuantized", codes, indices, scales, zeros, block_size=16, **attributes
    )
    expected = np.take(values, indices, gather_axis)
    check(*model, expected=expected)
    assert_same(peer_result(*model), [expected])
    assert_same(load_without_ranks(*model).run(None, feed_of(model[1])), [expected])


@pytest.mark.parametrize("fed", [False, True])
def test_gather_block_quantized_gives_zeros_for_an_index_out_of_range(fed):
    codes, scales, _, values = table((5, 32), np.uint8, 4, 1, False)
    inputs = [codes.array if fed else codes, i32([5, 1, -6]), scales]
    model = fused("GatherBlockQuantized", *inputs, block_size=16)
    check(*model, expected=values[[0, 1, 0]] * np.float32([[0], [1], [0]]))


def test_gather_block_quantized_gives_the_type_of_its_scales():
    codes, scales, zeros, _ = table((5, 32), np.uint8, 4, 1, True)
    inputs = [codes, i32([3, 1]), Weight(scales.array.astype(np.float16)), zeros]
    model = fused("GatherBlockQuantized", *inputs, block_size=16)
    check(*model, expected=peer_result(*model))


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn])
@pytest.mark.parametrize(("block", "shape"), [(16, (5, 2)), (0, (5, 1)), (0, (1, 1))])
def test_gather_block_quantized_takes_codes_that_are_floats(dtype, block, shape):
    codes, scales = floats(5, 32).astype(dtype), floats(*shape)
    inputs = [Weight(codes), i32([3, 1]), Weight(scales)]
    values = codes.astype(np.float32) * np.repeat(scales, 32 // shape[1], 1)
    check(*fused("GatherBlockQuantized", *inputs, block_size=block), expected=values[[3, 1]])


def test_gather_block_quantized_names_what_is_wrong():
    codes, scales, zeros, _ = table((5, 64), np.uint8, 4, 1, True)

    def fails(message, *parameters, block_size=16, **attributes):
        inputs = [codes, i32([0]), *parameters]
        check_fused_error(
            message, "GatherBlockQuantized", *inputs, block_size=block_size, **attributes
        )

    fails("'x2'", Weight(floats(5, 3)))
    fails("'x3'", scales, Weight(np.zeros((5, 4), np.uint8)))
    fails("zero points of int4", scales, Weight(zeros.array.astype(ml_dtypes.int4)))
    fails("block_size, not 0", scales, block_size=0)
    fails("axis", scales, gather_axis=2)
