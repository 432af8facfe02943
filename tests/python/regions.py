"""Quantised models for tests, spelt as quantisers spell them.

With scales that are powers of two, float32 arithmetic on dequantised codes is exact. Then onnx's
reference, which computes in floats, gives just what integer arithmetic must.
"""

import numpy as np

from tests.python.models import Weight, node
from tests.python.steps import check_steps


def codes(dtype, *shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8).view(dtype)


class Region:
    """Values are names. A zero point is given as if it were signed, whatever `dtype` is."""

    def __init__(self, dtype=np.uint8):
        self.dtype, self.nodes, self.inputs = dtype, [], {}

    def given(self, array, *, constant=True):
        name = f"i{len(self.inputs)}"
        self.inputs[name] = Weight(np.asarray(array)) if constant else np.asarray(array)
        return name

    def add(self, op_type, *inputs, outputs=1, **attributes):
        """An input is a name, a constant array, or None."""
        names = [i or "" if isinstance(i, str | None) else self.given(i) for i in inputs]
        results = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(node(op_type, names, results, **attributes))
        return results[0] if outputs == 1 else results

    def coding(self, scale, zero, dtype=None):
        dtype = dtype or self.dtype
        zero = np.asarray(zero) + (128 if dtype == np.uint8 else 0)
        return np.asarray(scale, np.float32), zero.astype(dtype)

    def quantize(self, x, scale=1 / 16, zero=3, dtype=None, **attributes):
        return self.add("QuantizeLinear", x, *self.coding(scale, zero, dtype), **attributes)

    def dequantize(self, x, scale=1 / 16, zero=3, dtype=None, **attributes):
        return self.add("DequantizeLinear", x, *self.coding(scale, zero, dtype), **attributes)

    def pair(self, x, *coding):
        return self.dequantize(self.quantize(x, *coding), *coding)

    def input(self, *shape, scale=1 / 16, zero=3, dtype=None):
        """Dequantises codes that are fed to the model."""
        array = codes(dtype or self.dtype, *shape, seed=len(self.inputs))
        return self.dequantize(self.given(array, constant=False), scale, zero, dtype)

    def weights(self, *shape, axis=None, dtype=np.int8):
        """Dequantises constant codes, by `channel_scales` along `axis` or else by 1/256."""
        array = codes(dtype, *shape, seed=len(self.inputs))
        if axis is None:
            return self.dequantize(array, 1 / 256, -2, dtype)
        zeros = np.arange(shape[axis]) % 5 - 2
        return self.dequantize(array, channel_scales(shape[axis]), zeros, dtype, axis=axis)

    def bias(self, scales, count):
        array = np.arange(count, dtype=np.int32) * 997 % 4001 - 2000
        return self.add("DequantizeLinear", array, np.asarray(scales, np.float32), axis=0)

    def check(self, steps, **options):
        check_steps(self.nodes, self.inputs, steps, **{"tolerance": {}} | options)


def channel_scales(count):
    return 2.0 ** -(7 + np.arange(count) % 3)
