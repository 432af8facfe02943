"""Random quantised graphs, with pairs of QuantizeLinear and DequantizeLinear almost everywhere.

Scales are powers of two and sums are short, so float arithmetic is exact, and every way to run a
graph must give the very bits that onnx's reference does. REDSHANK_RANDOM_REGIONS is "COUNT" or
"FIRST:END".
"""

import math
import os
import random
from collections import Counter

import numpy as np

from tests.python.models import assert_same, feed_of, load, make_model, reference
from tests.python.regions import Region, channel_scales
from tests.python.steps import without_shapes

SEEDS = range(*map(int, os.environ.get("REDSHANK_RANDOM_REGIONS", "200").split(":")))

REWRITES = {
    *("unsigned codes", "dequantise later", "dequantise channels later", "quantise earlier"),
    *("quantised product", "integer bias", "function of one code", "quantised arithmetic"),
    *("quantised average", "conversion of sums", "padding", "activation", "residual"),
}


class Network(Region):
    """Its values are images. `images` has the shape and the coding of each that is dequantised."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        super().__init__(self.choose(np.uint8, np.int8))
        self.images = {}

        shape = [self.choose(1, 2), self.choose(1, 3, 8), self.choose(2, 5), self.choose(3, 4)]
        floats = np.random.default_rng(seed).standard_normal(shape, np.float32)
        self.close(self.given(floats, constant=False), shape, (1 / 32, 0))

        for _ in range(self.random.randint(1, 8)):
            x = list(self.images)[-1] if self.chance(0.7) else self.choose(*self.images)
            shape, coding = self.images[x]
            if math.prod(shape) < 2000 and shape[1] <= 16:
                self.close(*self.choose(*OPERATIONS)(self, x, list(shape)), coding)

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def choose(self, *choices):
        return self.random.choice(choices)

    def close(self, y, shape, coding):
        """Adds a pair, or two, perhaps after a clamp. It often keeps the coding that it had."""
        while True:
            if self.chance(0.25):
                y = self.add(*self.choose(["Relu", y], ["Clip", y, np.float32(-1), np.float32(2)]))
            if self.chance():
                dtype = self.dtype if self.chance(0.8) else self.choose(np.uint8, np.int8)
                coding = (2.0 ** -self.random.randint(3, 6), self.choose(0, -128, 9), dtype)
            y = self.pair(y, *coding)
            if self.chance(0.8):
                self.images[y] = (shape, coding)
                return

    def partner(self, suits):
        return self.choose(*(name for name, (shape, _) in self.images.items() if suits(shape)))


def convolve(g, x, shape):
    unit, axis = g.images[x][1][0], g.choose(None, 0, 0, 1)
    source, taps, group = x, g.choose(1, 3), g.choose(1, shape[1])
    outputs, pad = group * g.choose(1, 2, 4), taps // 2
    if g.chance(0.2):
        source, pad = g.add("Pad", x, np.int64([0, 0, pad, pad] * 2)), 0

    inputs = [source, g.weights(outputs, shape[1] // group, taps, taps, axis=axis)]
    scales = unit * (channel_scales(outputs) if axis == 0 else 1 / 256)
    if g.chance(0.7):
        inputs.append(g.bias(scales * g.choose(1, 1, 1, 2), outputs))
    y = g.add("Conv", *inputs, group=group, pads=[pad] * 4)
    if outputs == shape[1] and g.chance():
        y = g.add("Add", y, x)
    return y, [shape[0], outputs, *shape[2:]]


def project(g, x, shape):
    width, axis = g.choose(1, 4, 9), g.choose(None, 0, 1)
    y = g.add("MatMul", x, g.add("Transpose", g.weights(width, shape[-1], axis=axis)))
    if g.chance():
        scales = g.images[x][1][0] * (channel_scales(width) if axis == 0 else 1 / 256)
        y = g.add("Add", y, g.bias(scales, width))
    return y, [*shape[:-1], width]


def combine(g, x, shape):
    other = g.partner(lambda own: all(n in (1, m) for n, m in zip(own, shape, strict=True)))
    other = other if g.chance(0.8) else g.weights(*g.choose([], shape[-1:]))
    return g.add(
        g.choose("Add", "Add", "Sub", "Mul", "Max"), *g.random.sample([x, other], 2)
    ), shape


def join(g, x, shape):
    other = g.partner(lambda own: own[:1] + own[2:] == shape[:1] + shape[2:])
    shape[1] += g.images[other][0][1]
    return g.add("Concat", x, other, axis=1), shape


def pool(g, x, shape):
    if math.prod(shape[2:]).bit_count() == 1 and g.chance(0.7):
        return g.add("GlobalAveragePool", x), [*shape[:2], 1, 1]
    if min(shape[2:]) < 2:
        return x, shape
    y = g.add(g.choose("MaxPool", "AveragePool"), x, kernel_shape=[2, 2])
    return y, [*shape[:2], shape[2] - 1, shape[3] - 1]


def move(g, x, shape):
    kind = g.choose("Transpose", "Reshape", "Slice", "Gather", "Pad", "Resize", "Abs")
    if kind == "Transpose":
        order = g.random.sample(range(4), 4)
        return g.add(kind, x, perm=order), [shape[axis] for axis in order]
    if kind == "Reshape":
        return g.add(kind, x, np.int64(shape[::-1])), shape[::-1]
    if kind == "Slice":
        y = g.add(kind, x, *np.int64([[0], [99], [1], [2]]))
        return y, [shape[0], (shape[1] + 1) // 2, *shape[2:]]
    if kind == "Gather":
        return g.add(kind, x, np.int64([-1, 0, 0]), axis=3), [*shape[:3], 3]
    if kind == "Pad":
        y = g.add(kind, x, np.int64([0, 0, 0, 1] * 2), np.float32(g.choose(0, 0.5, 0.01)))
        return y, [*shape[:3], shape[3] + 2]
    if kind == "Resize":
        return g.add(kind, x, None, np.float32([1, 1, 2, 1])), [*shape[:2], 2 * shape[2], shape[3]]
    return g.add(kind, x), shape


OPERATIONS = [convolve, convolve, project, combine, combine, join, pool, move, move]


def check_network(seed, rewrites):
    g = Network(seed)
    used = {name for added in g.nodes for name in added.input}
    names = [added.output[0] for added in g.nodes]
    outputs = [name for name in names if name not in used or g.chance(0.03)]
    expected = reference(g.nodes, g.inputs, outputs=outputs)

    feed = feed_of(g.inputs)
    fixed, open_, rankless = (
        make_model(g.nodes, g.inputs, outputs=outputs, dynamic=d) for d in (False, True, True)
    )
    sessions = {
        "unoptimised": load(fixed, optimize=False),
        "optimised": load(fixed),
        "with open shapes": load(open_),
        "with unknown ranks": load(without_shapes(rankless, *feed)),
    }
    rewrites.update(sessions["optimised"]._sess.rewrites())
    for label, session in sessions.items():
        assert_same(session.run(None, feed), expected, label=label)


def test_random_regions_match_the_reference_exactly():
    rewrites, failures = Counter(), []
    for seed in SEEDS:
        try:
            check_network(seed, rewrites)
        except Exception as error:
            failures.append(f"seed {seed}: {error!r:.400}")

    assert not failures, "\n".join(failures[:40])
    assert rewrites.keys() >= REWRITES
