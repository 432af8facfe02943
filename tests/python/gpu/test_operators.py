"""Each kernel beside the CPU, at sizes that leave every kind of edge and are quick to emulate."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.python.gpu.devices import assert_close, load_on
from tests.python.models import (
    Weight,
    feed_of,
    floats,
    ints,
    load,
    make_model,
    node,
    one_node,
    sample,
)
from tests.python.steps import spell, weights


def convolution(channels, outputs, image, taps, operator="Conv", *, fed=False, **attributes):
    groups = attributes.get("group", 1)
    shape = (outputs, channels // groups) if operator == "Conv" else (channels, outputs // groups)
    filters = floats(*shape, *taps)
    operands = floats(2, channels, *image), filters if fed else Weight(filters), weights(outputs)
    return one_node(operator, *operands, **attributes)


def attention(*others, heads=4, keys=7, **attributes):
    operands = floats(2, 4, 5, 8), floats(2, heads, keys, 8), floats(2, heads, keys, 6)
    return one_node("Attention", *operands, *others, **attributes)


def cached_attention():
    return attention(None, floats(2, 4, 3, 8), floats(2, 4, 3, 6), is_causal=1, output_count=3)


def attention_over_garbage():
    nodes, inputs = attention(None, None, None, np.int64([3, 5]), heads=2, is_causal=1)
    inputs["x1"][:, :, 5:] = inputs["x2"][:, :, 5:] = np.nan
    return nodes, inputs


SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -1.5, 2.5, 1e-6, 70000, 65519.9, 2049, 3e9])
LARGE = np.int64([0, -1, 2**31, -(2**31) - 1, 2**53 + 2**29 + 1, -(2**63), 2**63 - 1])

MODELS = {
    "linear with an epilogue": (
        spell("MatMul x w p; Add p b q; Gelu q g; Add g r y"),
        {"x": floats(37, 40), "w": weights(40, 72), "b": weights(72), "r": floats(37, 72)},
    ),
    "linear of odd sizes": one_node("MatMul", floats(5, 19), weights(19, 21)),
    "linear of one row": one_node("MatMul", floats(1, 24), weights(24, 40)),
    "projections of one input": (
        spell("MatMul x u a; MatMul x v b; Mul a b y"),
        {"x": floats(6, 8), "u": weights(8, 32), "v": weights(8, 32, seed=1)},
    ),
    "products that broadcast": one_node("MatMul", floats(2, 1, 3, 5, 6), floats(4, 1, 6, 7)),
    "product of no depth": one_node("MatMul", floats(3, 0), floats(0, 5)),
    "convolution": convolution(16, 24, (7, 6), (3, 3), pads=[1, 0, 2, 1], strides=[2, 1]),
    "thin convolution": convolution(3, 8, (9, 9), (3, 2), dilations=[2, 3]),
    "grouped convolution": convolution(6, 10, (3, 4, 5), (2, 2, 2), group=2, fed=True),
    "depthwise": convolution(8, 8, (5, 7), (3, 3), group=8, pads=[1] * 4),
    "depthwise of odd channels": convolution(5, 5, (11,), (3,), group=5, strides=[2], fed=True),
    "transposed": convolution(4, 6, (3, 4), (3, 2), "ConvTranspose", strides=[2, 3], group=2),
    "dilated and transposed": convolution(
        4, 4, (3, 3), (3, 3), "ConvTranspose", strides=[2, 4], dilations=[2, 6], pads=[1, 2, 0, 1]
    ),
    "maxima and their places": one_node(
        "MaxPool",
        floats(2, 5, 6, 7),
        kernel_shape=[3, 2],
        strides=[2, 2],
        ceil_mode=1,
        output_count=2,
    ),
    "average": one_node(
        "AveragePool", floats(1, 4, 6, 7), kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1
    ),
    "norm pool": one_node("LpPool", floats(1, 4, 7), kernel_shape=[3], p=3),
    "softmax of short rows": one_node("Softmax", floats(3, 70, 5)),
    "softmax of long columns": one_node("Softmax", floats(1100, 3), axis=0),
    "log softmax": one_node("LogSoftmax", floats(2, 1030)),
    "layer norm": one_node(
        "LayerNormalization", floats(3, 1100), weights(1100), weights(1100), output_count=3
    ),
    "norm that broadcasts": one_node("RMSNormalization", floats(3, 4, 6), floats(4, 1)),
    "group norm": one_node(
        "GroupNormalization", floats(2, 6, 5), floats(6), floats(6), num_groups=2
    ),
    "batch norm": one_node("BatchNormalization", floats(2, 3, 5), *[abs(floats(3))] * 4),
    "local response": one_node("LRN", floats(2, 7, 3), size=4, alpha=0.5),
    "mean of a long line": one_node("ReduceMean", floats(17000, 2) + 1, ints(0)),
    "log of a sum": one_node("ReduceLogSumExp", 50 * floats(3, 4, 5), ints(0, 2)),
    "last largest": one_node("ArgMax", np.round(floats(3, 1200)), axis=1, select_last_index=1),
    "attention": attention(),
    "masked attention": attention(sample(np.bool_, 5, 7), heads=2, softcap=2.0),
    "biased attention": attention(floats(2, 1, 5, 7), is_causal=1),
    "attention with a cache": cached_attention(),
    "attention over garbage": attention_over_garbage(),
    "resize": one_node("Resize", floats(1, 3, 5, 6), None, None, ints(1, 3, 8, 4), mode="cubic"),
    "gather": one_node("Gather", floats(3, 9, 5), np.int64([[-9, 8], [2, 2]]), axis=1),
    "gather of bytes": one_node("GatherND", sample(np.uint8, 3, 4, 5), np.int64([[2, 1], [0, -1]])),
    "pad": one_node("Pad", floats(3, 4), ints(2, -1, 1, 5), np.float32(7)),
    "reflection": one_node("Pad", sample(np.int16, 3, 4), ints(2, 1, 1, 5), mode="reflect"),
    "join": (
        [node("Relu", "a", "r"), node("Transpose", "b", "t"), node("Concat", "r t", "y", axis=1)],
        {"a": floats(4, 3), "b": floats(5, 4)},
    ),
    "formula": (
        spell("Sub a b d; Tanh d t; Mul t c m; Softplus m s; Log s l; Erf l y"),
        {"a": floats(3, 5, 7), "b": floats(5, 1), "c": floats(7)},
    ),
    "special values": (spell("Relu x r; Max r x y"), {"x": SPECIAL}),
    "to float16": one_node("Cast", SPECIAL, to=TensorProto.FLOAT16),
    "to int32": one_node("Cast", SPECIAL, to=TensorProto.INT32),
    "from int64": one_node("Cast", LARGE, to=TensorProto.FLOAT),
    "mask": (
        spell("Less i j l; Not l n; Where n i j y"),
        {"i": LARGE, "j": LARGE[:, None].copy()},
    ),
}


def check_on(device, name, tolerance=1e-5, **options):
    nodes, inputs = MODELS[name]
    model = make_model(nodes, inputs, opset=24)
    feed = feed_of(inputs)
    assert_close(
        load_on(device, model, **options).run(None, feed), load(model).run(None, feed), tolerance
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_device_gives_what_the_cpu_does(device, name):
    check_on(device, name)


@pytest.mark.parametrize(
    "name",
    ["linear with an epilogue", "projections of one input", "grouped convolution", "depthwise"],
)
def test_float16_storage_is_as_close_as_float16_allows(device, name):
    check_on(device, name, tolerance=2e-3, float16_storage=1)


def test_float16_storage_rounds_what_lies_between_steps_and_keeps_a_mask_finite(device):
    lowest = np.finfo(np.float32).min
    inputs = {
        "x": np.float32([[1, 1, 1], [0, 0, 1]]),
        "w": Weight(np.float32([lowest, lowest, 1 + 2**-12])),
    }
    nodes = [
        node("Mul", "x w", "m"),
        node("Split", "m", "hidden shown", axis=1, num_outputs=2),
        node("Softmax", "hidden", "y"),
        node("Neg", "shown", "z"),
    ]
    session = load_on(device, make_model(nodes, inputs, outputs="yz"), float16_storage=1)

    y, z = session.run(None, {"x": device.upload(inputs["x"])})

    np.testing.assert_array_equal(y, np.full((2, 2), 0.5))
    np.testing.assert_array_equal(z, [[-1], [-1]])


def test_float16_is_widened_exactly(device):
    x = np.arange(0, 2**16, 7, dtype=np.uint16).view(np.float16)
    model = make_model(*one_node("Cast", x, to=TensorProto.FLOAT))

    np.testing.assert_array_equal(load_on(device, model).run(None, {"x0": x})[0], np.float32(x))
