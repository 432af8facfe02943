"""ONNX's types, for tests of the values that are not plain tensors."""

import ml_dtypes
import numpy as np
from models import make_model
from onnx import helper

TINY_TYPES = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float8_e8m0fnu,
    ml_dtypes.float6_e2m3fn,
    ml_dtypes.float6_e3m2fn,
    ml_dtypes.float4_e2m1fn,
    ml_dtypes.int4,
    ml_dtypes.uint4,
    ml_dtypes.int2,
    ml_dtypes.uint2,
]


def every_value(dtype):
    """Each pattern of bits that one of TINY_TYPES has."""
    info = ml_dtypes.iinfo if "int" in np.dtype(dtype).name else ml_dtypes.finfo
    return np.arange(2 ** info(dtype).bits).astype(np.uint8).view(dtype)


def tensor_of(data_type, shape=None):
    return helper.make_tensor_type_proto(data_type, shape)


def sequence_of(held, depth=1):
    return helper.make_sequence_type_proto(held if depth == 1 else sequence_of(held, depth - 1))


map_of = helper.make_map_type_proto
optional_of = helper.make_optional_type_proto


def passing_on(declared):
    """A model whose input, x, is its output."""
    model = make_model([], {}, outputs=["x"])
    model.graph.input.append(helper.make_value_info("x", declared))
    model.graph.output[0].type.CopyFrom(declared)
    return model
