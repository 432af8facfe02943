"""What the passes fuse, as exporters spell it. Any detail may be wrong, to make a near miss."""

import math

import numpy as np

from tests.python.differential.builder import SIZES
from tests.python.differential.operators import activate, combine, is_image


def lookalike(g, x):
    """Usually `x`, but now and then another value of its shape."""
    return g.usually(x, g.pick(lambda shape: shape == g.shapes[x]))


def number(g, value):
    return g.scalar(g.usually(value, value * 1.01, value + 1, -value))


def gelu(g, x, shape):
    if g.chance():
        gate = g.add("Erf", g.add("Div", lookalike(g, x), number(g, math.sqrt(2))))
    else:
        cube = g.add("Pow", lookalike(g, x), g.scalar(g.usually(3, 2)))
        inner = g.commuted("Add", x, g.commuted("Mul", cube, number(g, 0.044715)))
        gate = g.add("Tanh", g.commuted("Mul", inner, number(g, math.sqrt(2 / math.pi))))
    factors = g.random.sample([x, g.commuted("Add", gate, number(g, 1)), number(g, 0.5)], 3)
    g.commuted("Mul", g.add("Mul", *factors[:2]), factors[2])


def gated(g, x, shape):
    argument, kind = lookalike(g, x), g.choose("silu", "quick", "hard", "clipped", "mish")
    if kind == "clipped":
        limits = [g.given(np.array(n, g.dtype)) for n in (g.usually(0, -1), g.usually(6, 5))]
        gate = g.add("Clip", g.commuted("Add", argument, number(g, 3)), *limits)
        g.add("Div", g.commuted("Mul", x, gate), number(g, 6))
        return
    if kind == "hard":
        gate = g.add("HardSigmoid", argument, alpha=g.choose(1 / 6, 0.2))
    elif kind == "mish":
        gate = g.add("Tanh", g.add("Softplus", argument))
    else:
        scaled = argument if kind == "silu" else g.commuted("Mul", argument, number(g, 1.702))
        gate = g.add("Sigmoid", scaled)
    g.commuted("Mul", x, gate)


def normalise(g, x, shape):
    if not shape or 0 in shape:
        return
    axis = g.choose(-1, -1, g.random.randrange(len(shape)))

    def mean(value):
        axes = g.usually([axis], [0], list(range(len(shape))))
        # Without the axis, the mean lines up with the wrong axes, where it broadcasts at all.
        may_drop = len(axes) == len(shape) or axes == [0] or len(set(g.shapes[value])) == 1
        return g.mean(value, axes, keep=not (may_drop and g.chance(0.3)))

    centred = g.add("Sub", x, mean(lookalike(g, x))) if g.chance(0.7) else x
    base = lookalike(g, centred)
    square = g.add("Mul", base, base) if g.chance() else g.add("Pow", base, g.scalar(2))
    root = g.add("Sqrt", g.commuted("Add", mean(square), g.scalar(g.choose(1e-2, 0.5))))
    if g.chance():
        y = g.add("Div", centred, root)
    else:
        y = g.commuted("Mul", centred, g.add("Reciprocal", root))
    for op_type in g.choose([], ["Mul"], ["Mul", "Add"], ["Add", "Mul"]):
        y = g.commuted(op_type, y, g.operand(*g.usually(shape[-1:], [1], shape[-2:])))


def batch_norm(g, x, shape):
    if len(shape) >= 2 and 0 not in shape:
        variance = g.given(g.numbers.uniform(0.5, 2, shape[1]).astype(g.dtype))
        statistics = [*(g.operand(shape[1]) for _ in range(3)), variance]
        g.add("BatchNormalization", x, *statistics, shape=shape)


def epilogue(g, x, shape):
    """A product, and what may be moved into it."""
    if is_image(shape) and g.chance():
        y = g.convolve(x, g.choose(shape[1], *SIZES), taps=g.choose(1, 3))
    elif shape and shape[-1] <= 128:
        y = g.project(x, g.choose(shape[-1], *SIZES))
    else:
        return
    for follower in g.random.choices([combine, combine, activate, batch_norm], k=g.choose(1, 2, 3)):
        follower(g, y, g.shape_of(y))
        y = g.nodes[-1].output[0]


def padded(g, x, shape):
    if not is_image(shape):
        return
    outer = g.usually([0, 0], [0, 1], [1, 0])
    least = -1 if min(shape[2:]) > 2 and g.chance(0.1) else 0
    before, after = ([*outer, *(g.random.randint(least, 2) for _ in shape[2:])] for _ in range(2))
    value = g.given(np.array(g.usually(0, 1), g.dtype))
    result = [sum(sizes) for sizes in zip(shape, before, after, strict=True)]
    mode = g.usually("constant", "edge")
    y = g.add("Pad", x, g.ints(*before, *after), value, shape=result, mode=mode)

    if g.chance(0.8) or math.prod(result) > 512 or min(result[2:]) < 2:
        g.convolve(y, g.choose(*SIZES), taps=3, pad=g.choose(0, 1))
    else:
        pooled = [*result[:2], *(size - 1 for size in result[2:])]
        g.add("MaxPool", y, shape=pooled, kernel_shape=[2] * (len(shape) - 2))


def flattened_gemm(g, x, shape):
    if len(shape) < 3 or 0 in shape or shape[-1] > 128:
        return
    rows, depth, width = math.prod(shape[:-1]), shape[-1], g.choose(*SIZES)
    swap = g.chance()
    matrix = g.operand(*((width, depth) if swap else (depth, width)), depth=depth)
    bias = g.operand(*g.usually([width], [rows, 1], [1, width]))
    options = {"transB": int(swap), "alpha": g.usually(1.0, 0.5), "beta": g.usually(1.0, 2.0)}
    y = g.add("Gemm", g.reshape(x, [rows, depth]), matrix, bias, shape=[rows, width], **options)
    g.reshape(y, g.usually([*shape[:-1], width], [width, rows], [rows * width]))


def projections(g, x, shape):
    if shape and shape[-1] <= 128 and math.prod(shape[:-1]) <= 128:
        for _ in range(g.choose(2, 3)):
            y = g.project(x, width := g.usually(32, 64, 9))
            if g.chance():
                g.commuted("Add", y, g.operand(width))


def _heads(g, x, heads, repeats, past):
    """Keys or values, after `past` cached positions, each head `repeats` times."""
    batch, _, _, width = g.shape_of(x)
    length = g.shape_of(x)[2] + (past or 0)
    y = g.add("Tanh", g.input(batch, heads, length - (past or 0), width))
    if past is not None:
        parts = g.input(batch, heads, past, width), y
        y = g.add("Concat", *parts, shape=[batch, heads, length, width], axis=g.choose(2, -2))
    if repeats == 1:
        return y

    axis = g.usually(2, 1)
    narrow, wide = [batch, heads, length, width], [batch, heads, length, width]
    narrow.insert(axis, 1)
    wide.insert(axis, repeats)
    y = g.add(
        "Expand", g.add("Unsqueeze", y, g.ints(axis), shape=narrow), g.ints(*wide), shape=wide
    )
    return g.reshape(y, [batch, heads * repeats, length, width])


def attention(g, x, shape):
    if len(shape) < 2 or 0 in shape or max(shape[-2:]) > 40 or math.prod(shape) > 2048:
        return
    queries = g.add("Tanh", x)
    if len(shape) == 4:
        repeats = g.choose(*(n for n in (1, 1, 2, 3) if shape[1] % n == 0))
        past = g.choose(None, 0, 1, 7)
        keys, values = (_heads(g, x, shape[1] // repeats, repeats, past) for _ in range(2))
    else:
        keys, values = lookalike(g, queries), g.input(*g.choose(shape[:-1], shape[-2:-1]), 5)

    scale = 1 / math.sqrt(shape[-1])
    if early := g.chance():
        queries = g.commuted("Mul", queries, g.scalar(scale))
    rank = len(g.shapes[keys])
    scores = g.matmul(queries, g.transpose(keys, [*range(rank - 2), rank - 1, rank - 2]))
    if not early:
        scores = g.add("Div", scores, g.scalar(g.usually(1, -1) / scale))

    def spread():
        return [size if g.chance(0.6) else 1 for size in g.shapes[scores]][g.choose(0, 1) :]

    if g.chance(0.4):
        mask = g.given(g.numbers.random(spread()) < 0.7, constant=g.chance())
        fill = g.given(np.array(g.choose(-1e4, 0), g.dtype))
        # The fill would swamp the tolerance, so nothing else may read this.
        masked = g.emit("Where", mask, *g.random.sample([scores, fill], 2))
        weights = g.add("Softmax", masked, shape=g.shapes[scores], axis=g.usually(-1, -2))
    else:
        for _ in range(g.choose(0, 1, 2)):
            scores = g.commuted("Add", scores, g.operand(*spread(), constant=g.chance()))
        weights = g.add("Softmax", scores, axis=g.usually(-1, -2))
    if g.chance(0.2):
        zero = g.given(np.array(g.usually(0, 1), g.dtype))
        weights = g.add("Where", g.emit("IsNaN", weights), zero, weights, shape=g.shapes[weights])
    g.matmul(weights, values)


def excite(g, x, shape):
    if not is_image(shape) or len(shape) != 4:
        shape = [g.usually(1, 2), g.choose(*SIZES), 5, g.choose(3, 9)]
        x = g.input(*shape)
    pooled = g.add("GlobalAveragePool", x, shape=[*shape[:2], 1, 1])
    gate = g.add("Sigmoid", g.convolve(pooled, g.usually(shape[1], 1)))
    g.convolve(g.commuted("Mul", x, gate), g.choose(1, 2, 3), taps=g.usually(1, 3))


def mobile_block(g, x, shape):
    """Expand, depthwise and project. They are chained only on an image too large for the cache."""
    if not g.chance(0.1):  # The reference takes long over it.
        return
    narrow, wide = g.choose(3, 8), g.choose(72, 80)
    image = g.input(1, narrow, g.choose(61, 64), g.choose(64, 67))
    y = g.add("Relu", g.convolve(image, wide))
    window = {"taps": 3, "stride": g.choose(1, 2), "dilation": g.usually(1, 2)}
    y = g.convolve(g.add("Relu", g.convolve(y, wide, group=wide, **window)), narrow)
    if g.shapes[y] == g.shapes[image]:
        g.commuted("Add", y, image)


PATTERNS = [
    *[epilogue, attention, normalise] * 2,
    *[gelu, gated, batch_norm, padded, flattened_gemm, projections, excite, mobile_block],
]
