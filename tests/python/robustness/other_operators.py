"""Valid models of one node, for the operators and forms that onnx's own cases leave out."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.python.models import MICROSOFT, floats, one_node, sample
from tests.python.ops.classical import DOMAIN as ML
from tests.python.ops.classical import f32, strings
from tests.python.ops.low_bit import Quantized
from tests.python.ops.test_ml_linear import machine
from tests.python.ops.test_ml_trees import listed, split

SCALE, ZERO = f32(0.1), np.uint8(3)
WINDOW = {"kernel_shape": [2, 2], "strides": [1, 2], "pads": [1, 0, 0, 1]}


def i32(*values):
    return np.array(values, np.int32)


def i64(*values):
    return np.array(values, np.int64)


def u8(*shape):
    return sample(np.uint8, *shape)


def s8(*shape):
    return sample(np.int8, *shape)


def coded(*shape):
    return u8(*shape), SCALE, ZERO


def standard():
    x = floats(1, 2, 4, 4)
    yield one_node("MaxRoiPool", x, f32([[0, 0, 0, 3, 2]]), pooled_shape=[2, 2], spatial_scale=1.0)
    yield one_node("Multinomial", floats(2, 3), sample_size=4, dtype=TensorProto.INT64, seed=1.0)
    yield one_node("Optional", x)
    yield one_node("RandomNormal", shape=[2, 3], scale=2.0, seed=1.0)
    yield one_node("RandomNormalLike", x, mean=1.0)
    yield one_node("RandomUniform", shape=[2, 3], low=-1.0, high=2.0)
    yield one_node("RandomUniformLike", x, dtype=TensorProto.DOUBLE)
    yield one_node("SimplifiedLayerNormalization", x, floats(4), axis=-1, output_count=2)


def classical():
    def ml(op_type, *inputs, **attributes):
        return one_node(op_type, *inputs, domain=ML, **attributes)

    x, words, numbers = floats(2, 3), ["a", "b", "c"], [1, 2, 3]
    yield ml("CategoryMapper", strings(words), cats_strings=words, cats_int64s=numbers)
    yield ml("FeatureVectorizer", x, floats(2, 2), inputdimensions=[3, 2])
    yield ml("Imputer", x, imputed_value_floats=f32(numbers), replaced_value_float=0.0)
    yield ml("Normalizer", x, norm="L1")
    yield ml("OneHotEncoder", i64(1, 3), cats_int64s=numbers, zeros=1)
    yield ml("Scaler", x, offset=f32(numbers), scale=f32(numbers))
    yield ml("ZipMap", x, classlabels_int64s=numbers)

    linear = {"coefficients": floats(9), "intercepts": floats(3), "post_transform": "SOFTMAX"}
    yield ml("LinearClassifier", x, classlabels_ints=numbers, output_count=2, **linear)
    yield ml("LinearRegressor", x, targets=3, **linear)
    yield ml("SVMClassifier", x, **machine([2, 1, 2], probabilities=True))
    yield ml("SVMClassifier", x, **machine([1, 2], "POLY"))
    vectors = {"support_vectors": floats(6), "coefficients": floats(2), "rho": [0.5]}
    yield ml("SVMRegressor", x, n_supports=2, kernel_params=f32(numbers), **vectors)

    trees = [split({0: 1}, split({1: 2}, {0: 3}, feature=2)), split({1: 1}, {2: 1}, "BRANCH_EQ")]
    yield ml("TreeEnsembleRegressor", x, n_targets=3, base_values=floats(3), **listed(trees))
    classes = {"classlabels_strings": words, "output_count": 2}
    yield ml("TreeEnsembleClassifier", x, **classes, **listed(trees, "class"))


def ms(op_type, *inputs, **attributes):
    return one_node(op_type, *inputs, domain=MICROSOFT, **attributes)


def fused():
    x, row, ids = floats(2, 3, 8), floats(8), i32([1, 0, 1], [0, 1, 0])
    yield ms("BiasGelu", x, row)
    yield ms("FastGelu", x, row)
    yield ms("Gelu", x)
    yield ms("QuickGelu", x, alpha=1.5)
    clip = {"activation": "Clip", "activation_params": [0.0, 6.0]}
    yield ms("FusedConv", floats(1, 2, 4, 4), floats(3, 2, 2, 2), floats(3), **WINDOW, **clip)
    yield ms("FusedGemm", floats(2, 3), floats(8, 3), row, transB=1, activation="Relu")
    yield ms("FusedMatMul", x, floats(4, 2, 8), alpha=0.5, transA=0, transB=1, transBatchB=1)
    yield ms("SkipLayerNormalization", x, x, row, row, row, output_count=4)
    yield ms("SkipSimplifiedLayerNormalization", x, x, row, row, output_count=4)
    tables = floats(5, 8), floats(4, 8), floats(2, 8)
    yield ms("EmbedLayerNormalization", ids, ids, *tables, row, row, ids, ids, output_count=3)
    yield ms("MurmurHash3", strings(["a", "bcdef"]), seed=1, positive=1)
    words = {"mark": 1, "mincharnum": 1, "pad_value": "#"}
    yield ms("Tokenizer", strings(["a bc", "d"]), separators=[" "], **words)
    yield ms("Tokenizer", strings([["a bc", "d"]]), tokenexp="[a-c]+", **words)


def attention():
    x, mask, past = floats(2, 3, 8), i32([1, 1, 0], [1, 1, 1]), floats(2, 2, 2, 4)
    projection = floats(8, 24), floats(24)
    yield ms("Attention", x, *projection, i32(2, 3), num_heads=2, qkv_hidden_sizes=[8, 8, 8])
    cached = {"num_heads": 2, "unidirectional": 1, "output_count": 2}
    yield ms("Attention", x, *projection, None, floats(2, *past.shape), **cached)
    yield ms("QAttention", u8(2, 3, 8), s8(8, 24), floats(24), SCALE, SCALE, mask, ZERO, **cached)
    yield ms("MultiHeadAttention", x, x, x, floats(24), mask, floats(1, 2, 3, 3), num_heads=2)
    yield ms("MultiHeadAttention", x, x, x, *[None] * 3, past, past, num_heads=2, output_count=3)

    angles, heads = [floats(8, 8)] * 2, {"num_heads": 2, "kv_num_heads": 1, "output_count": 3}
    for new, held, last in [(3, 0, 2), (1, 4, 4), (1, 8, 2)]:
        q, k, cache = floats(1, new, 32), floats(1, new, 16), floats(1, 1, held, 16)
        rest = cache, cache, i32(last), np.int32(last + 1)
        yield ms("GroupQueryAttention", q, k, k, *rest, local_window_size=2, softcap=5.0, **heads)
        rest += *angles, np.arange(new)[None], floats(1, 2, new, last + 1), floats(2)
        yield ms("GroupQueryAttention", floats(1, new, 64), None, None, *rest, do_rotary=1, **heads)
    yield ms("RotaryEmbedding", floats(1, 2, 3, 16), i64([0, 1, 2]), *angles, interleaved=1)
    part = {"num_heads": 2, "rotary_embedding_dim": 16}
    yield ms("RotaryEmbedding", floats(1, 3, 48), i64(2), *angles, **part)


def quantized():
    image, result = coded(1, 2, 4, 4), (SCALE, ZERO)
    yield ms("QuantizeLinear", floats(2, 3), f32([1, 2, 3]), u8(3), axis=1)
    yield ms("DequantizeLinear", u8(2, 3), f32([1, 2, 3]), u8(3), axis=1)
    yield ms("QLinearAdd", *image, *coded(4), *result)
    yield ms("QLinearMul", *image, *image, *result)
    yield ms("QLinearLeakyRelu", *image, *result, alpha=0.1)
    yield ms("QLinearSigmoid", *image, *result)
    yield ms("QLinearSoftmax", *image, *result, axis=1, opset=13)
    yield ms("QLinearAveragePool", *image, *result, channels_last=0, **WINDOW)
    yield ms("QLinearGlobalAveragePool", *image, *result, channels_last=1)
    yield ms("QLinearConcat", *result, *image, *image, axis=1)
    yield ms("QLinearWhere", sample(bool, 4), *image, *image, *result)
    yield ms("NhwcMaxPool", image[0], **WINDOW)
    for channels, group in [(4, 1), (1, 4)]:
        filters = s8(4, channels, 2, 2), np.abs(floats(4)), np.int8(0), *result, i32(1, 2, 3, 4)
        yield ms("QLinearConv", *image, *filters, channels_last=1, group=group, **WINDOW)

    yield ms("QGemm", *coded(2, 3), *coded(4, 3), i32(1, 2, 3, 4), *result, transB=1, alpha=1.0)
    yield ms("DynamicQuantizeMatMul", floats(2, 3), s8(3, 4), floats(4), s8(4), floats(4))
    yield ms("MatMulIntegerToFloat", u8(2, 3), u8(3, 4), SCALE, SCALE, ZERO, ZERO, floats(4))
    gates = u8(1, 3, 8), u8(1, 2, 8), floats(1, 16), i32(2), *[None] * 3, *[f32([0.1]), u8(1)] * 2
    yield ms("DynamicQuantizeLSTM", floats(2, 1, 3), *gates, hidden_size=2, output_count=3)
    ids, tables = i32([1, 0, 1]), (u8(5, 8), u8(4, 8), u8(2, 8), u8(8), u8(8))
    codings = *[SCALE] * 5, *[ZERO] * 5
    yield ms("QEmbedLayerNormalization", ids, ids, *tables, ids, *codings, output_count=2)

    for bits, zeros, level, rows in [(4, "packed", 4, 1), (8, None, 0, 3), (2, "real", 4, 5)]:
        matrix = Quantized(40, 3, bits, zero_points=zeros)
        inputs = floats(rows, 40), *matrix.arrays(), None, floats(3)
        yield ms("MatMulNBits", *inputs, accuracy_level=level, **matrix.attributes())
    matrix = Quantized(32, 2, block=16)
    groups = i32(*[0, 1] * 16)
    yield ms("MatMulNBits", floats(2, 32), *matrix.arrays(), groups, **matrix.attributes())
    blocks = {"bits": 4, "block_size": 16, "gather_axis": 0, "quantize_axis": 1}
    yield ms("GatherBlockQuantized", u8(3, 16), i64(2, 0), floats(3, 2), u8(3, 1), **blocks)


def of_tensors():
    """The nodes and inputs of each, as `one_node` gives them."""
    for family in (standard, classical, fused, attention, quantized):
        yield from family()


def of_containers():
    """Each is a node, the type of its input x, and a value for that."""
    real = helper.make_tensor_type_proto(TensorProto.FLOAT, None)

    def of_map(op_type, key_type, value, **attributes):
        made = helper.make_node(op_type, ["x"], ["y"], domain=ML, **attributes)
        return [made], helper.make_map_type_proto(key_type, real), value

    yield of_map("CastMap", TensorProto.INT64, {0: 1.0, 2: 3.0}, map_form="SPARSE", max_map=4)
    yield of_map("DictVectorizer", TensorProto.STRING, {"b": 1.0}, string_vocabulary=["a", "b"])

    dense = helper.make_node("Constant", [], ["b"], value=numpy_helper.from_array(floats(3, 2)))
    product = helper.make_node("SparseToDenseMatMul", ["x", "b"], ["y"], domain=MICROSOFT, transA=0)
    sparse = helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [2, 3])
    yield [dense, product], sparse, ([2, 3], f32([1, 2]), i64(1, 5))
