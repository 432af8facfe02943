"""Checks of the operators in ai.onnx.ml, a domain with versions of its own."""

from unittest import mock

import numpy as np
from onnx import numpy_helper

from tests.python import models

DOMAIN = "ai.onnx.ml"


def at_version(version):
    return mock.patch.dict(models.OTHER_OPSETS, {DOMAIN: version})


def check_ml(op_type, *inputs, version=3, **arguments):
    with at_version(version):
        models.check_operator(op_type, *inputs, domain=DOMAIN, **arguments)


def check_ml_error(message, op_type, *inputs, version=3, **attributes):
    with at_version(version):
        models.check_operator_error(message, op_type, *inputs, domain=DOMAIN, **attributes)


def f32(values):
    return np.array(values, np.float32)


def strings(values):
    return np.array(values, object)


def tensor(values, dtype=np.float64):
    return numpy_helper.from_array(np.array(values, dtype))


def logistic(scores):
    return 1 / (1 + np.exp(-f32(scores)))


def softmax(scores):
    powers = np.exp(f32(scores))
    return powers / powers.sum(-1, keepdims=True)
