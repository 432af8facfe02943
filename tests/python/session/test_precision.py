"""The config entry `redshank.precision`."""

import ml_dtypes
import numpy as np
import pytest

import redshank
from redshank.capi.onnxruntime_pybind11_state import InvalidArgument
from tests.python.models import Weight, assert_same, feed_of, floats, make_model, node, reference
from tests.python.ops.low_bit import Quantized

MULTIPLIES_BFLOAT16 = redshank._core.instruction_set() in ("avx512_bf16", "amx")


def run(nodes, inputs, precision, threads=2):
    options = redshank.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("redshank.precision", precision)
    session = redshank.InferenceSession(make_model(nodes, inputs).SerializeToString(), options)
    return session.run(None, feed_of(inputs))


def rounded(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float32)


PRODUCTS = {
    "one row": ("MatMul", (1, 64), (64, 100), {}),
    "many rows": ("MatMul", (3, 47, 1120), (1120, 37), {}),
    "transposed weights": ("Gemm", (35, 96), (50, 96), {"transB": 1}),
    "pointwise": ("Conv", (2, 64, 9, 7), (40, 64, 1, 1), {}),
    "padded": ("Conv", (1, 32, 19, 18), (33, 32, 5, 5), {"pads": [2] * 4, "strides": [2, 2]}),
    "grouped": ("Conv", (1, 64, 8, 8), (48, 32, 1, 3), {"group": 2}),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_fast_rounds_both_sides_where_the_processor_multiplies_bfloat16(name):
    op_type, x_shape, w_shape, attributes = PRODUCTS[name]
    nodes = [node(op_type, "x w", "y", **attributes)]
    x, w = floats(*x_shape), floats(*w_shape) / 32
    inputs = {"x": x, "w": Weight(w)}

    exact = reference(nodes, inputs)
    narrow = reference(nodes, {"x": rounded(x), "w": Weight(rounded(w))})
    assert np.abs(exact[0] - narrow[0]).max() > 1e-3

    fast = run(nodes, inputs, "fast")
    assert_same(run(nodes, inputs, "full"), exact, atol=2e-5)
    assert_same(fast, narrow if MULTIPLIES_BFLOAT16 else exact, atol=2e-5)
    assert_same(run(nodes, inputs, "fast", threads=1), fast)


@pytest.mark.parametrize(
    "inputs",
    [{"x": floats(9, 64), "w": floats(64, 20)}, {"x": floats(9, 50), "w": Weight(floats(50, 20))}],
    ids=["fed weights", "odd depth"],
)
def test_fast_leaves_other_products_alone(inputs):
    nodes = [node("MatMul", "x w", "y")]
    assert_same(run(nodes, inputs, "fast"), run(nodes, inputs, "full"))


def test_fast_takes_weights_in_blocks_at_accuracy_level_4():
    def product(precision, **attributes):
        step, constants = Quantized(128, 40).product("x", "y", **attributes)
        return run([step], {"x": floats(5, 128)} | constants, precision)

    assert_same(product("fast"), product("full", accuracy_level=4))
    assert not np.array_equal(product("fast"), product("full"))


def test_another_precision_is_refused():
    with pytest.raises(InvalidArgument, match="must be 'full' or 'fast', not 'half'"):
        run([node("Relu", "x", "y")], {"x": floats(1)}, "half")
