"""Weights that are quantised in blocks, with the float64 matrix that they stand for."""

from dataclasses import dataclass

import numpy as np

from tests.python.models import MICROSOFT, Weight, node


def packed(codes, bits):
    """The last axis, padded with zeros to whole bytes, with the first code in the lowest bits."""
    count = 8 // bits
    padding = [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % count)]
    grouped = np.pad(codes, padding).reshape(*codes.shape[:-1], -1, count)
    return (grouped << (np.arange(count) * bits)).sum(-1).astype(np.uint8)


@dataclass
class Quantized:
    """The weights of a MatMulNBits. `zero_points` is None, "packed" or "real"."""

    depth: int
    columns: int
    bits: int = 4
    block: int = 32
    zero_points: str | None = "packed"
    dtype: type = np.float32
    seed: int = 0

    def __post_init__(self):
        generator = np.random.default_rng([self.depth, self.columns, self.seed])
        shape, levels = (self.columns, -(-self.depth // self.block)), 2**self.bits
        self.codes = generator.integers(0, levels, (*shape, self.block))
        self.scales = (generator.normal(size=shape) / levels / self.depth**0.5).astype(self.dtype)
        self.zeros = {
            None: np.full(shape, levels // 2),
            "packed": generator.integers(0, levels, shape),
            "real": generator.uniform(0, levels, shape).astype(self.dtype),
        }[self.zero_points]

    def matrix(self, g_idx=None):
        blocks = np.arange(self.depth) // self.block if g_idx is None else g_idx[: self.depth]
        codes = self.codes.reshape(self.columns, -1)[:, : self.depth]
        return (
            (codes - self.zeros.astype(float)[:, blocks]) * self.scales.astype(float)[:, blocks]
        ).T

    def arrays(self):
        zeros = {"real": self.zeros}.get(self.zero_points)
        if self.zero_points == "packed":
            zeros = packed(self.zeros, self.bits)
        return [packed(self.codes, self.bits), self.scales, zeros]

    def weights(self):
        return [None if array is None else Weight(array) for array in self.arrays()]

    def attributes(self):
        return {"K": self.depth, "N": self.columns, "bits": self.bits, "block_size": self.block}

    def product(self, x, y, **attributes):
        """The node from `x` to `y`, and its constants, whose names start with `y`."""
        names = [f"{y}_codes", f"{y}_scales", f"{y}_zeros"]
        constants = {n: w for n, w in zip(names, self.weights(), strict=True) if w is not None}
        attributes |= self.attributes()
        return node("MatMulNBits", [x, *constants], [y], domain=MICROSOFT, **attributes), constants
