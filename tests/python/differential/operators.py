"""Single operators. Each function adds one that reads `x`, if its kind suits the shape."""

import math

import numpy as np

from tests.python.differential.builder import SIZES
from tests.python.models import body, node


def is_image(shape):
    return len(shape) in (3, 4) and shape[1] <= 64 and 0 not in shape


def convolve(g, x, shape):
    if not is_image(shape):
        return
    channels = shape[1]
    group = g.choose(1, 1, channels, 2 if channels % 2 == 0 else 1)
    outputs = channels if g.chance() else group * g.choose(*(SIZES if group == 1 else [1, 2]))
    window = {"taps": g.choose(1, 1, 2, 3, 3), "stride": g.choose(1, 1, 2)}
    g.convolve(x, outputs, group=group, dilation=g.usually(1, 2), pad=g.usually(None, 0), **window)


def upsample(g, x, shape):
    if not is_image(shape):
        return
    batch, channels, *image = shape
    doubled = [2 * size for size in image]
    if g.chance():
        sizes = [batch, channels, *doubled]
        g.add("Resize", x, "", "", g.ints(*sizes), shape=sizes, mode="nearest")
    elif math.prod(shape) <= 256:  # The reference is slow.
        outputs = g.choose(1, 3)
        kernel = g.operand(channels, outputs, *[2] * len(image), depth=channels)
        g.add(
            "ConvTranspose", x, kernel, shape=[batch, outputs, *doubled], strides=[2] * len(image)
        )


def pool(g, x, shape):
    if not is_image(shape):
        return
    rank = len(shape) - 2
    if min(shape[2:]) >= 2 and math.prod(shape) <= 512:
        result = [*shape[:2], *(size // 2 for size in shape[2:])]
        op_type = g.choose("MaxPool", "AveragePool")
        g.add(op_type, x, shape=result, kernel_shape=[2] * rank, strides=[2] * rank)
    else:
        g.add("GlobalAveragePool", x, shape=[*shape[:2], *[1] * rank])


def project(g, x, shape):
    if shape and shape[-1] <= 128:
        g.project(x, shape[-1] if g.chance(0.3) else g.choose(*SIZES))


def multiply(g, x, shape):
    other = g.pick(lambda s: len(s) >= 2 and s[:-1] == [*shape[:-2], *shape[-1:]])
    if other and len(shape) >= 2 and max(shape[-1], g.shapes[other][-1]) <= 32:
        g.matmul(g.add("Tanh", x), other)


def activate(g, x, shape):
    if g.chance(0.15):
        g.add("Clip", x, *(g.given(np.array(n, g.dtype)) for n in (g.choose(0, -1), 2)))
    else:
        g.add(g.choose("Relu", "Tanh", "Neg", "Abs", "HardSwish", "Sigmoid", "LeakyRelu"), x)


def softmax(g, x, shape):
    if shape and 0 not in shape:
        g.add("Softmax", x, axis=g.choose(-1, g.random.randrange(len(shape))))


def partner(g, shape):
    """A value or an operand that broadcasts with the shape, and does not make it huge."""

    def broadcasts(other):
        pairs = zip(shape[::-1], other[::-1], strict=False)
        if not all(a == b or 1 in (a, b) for a, b in pairs):
            return False
        return math.prod(np.broadcast_shapes(shape, other)) <= 8 * math.prod(shape)

    if g.chance():
        return g.pick(broadcasts)
    spread = [size if g.chance(0.4) else 1 for size in [*[1] * g.usually(0, 1), *shape]]
    return g.operand(*spread[g.random.randint(0, len(shape)) :])


def combine(g, x, shape):
    g.commuted(g.choose("Add", "Add", "Mul", "Sub", "Max"), x, partner(g, shape))


def select(g, x, shape):
    mask = g.numbers.random([size if g.chance() else 1 for size in shape]) < 0.5
    g.add("Where", g.given(np.asarray(mask), constant=g.chance()), x, partner(g, shape))


def reduce(g, x, shape):
    if shape and 0 not in shape:
        axes = g.random.sample(range(len(shape)), g.random.randint(1, min(2, len(shape))))
        g.mean(x, axes, keep=g.chance(0.7), op_type=g.choose("ReduceMean", "ReduceMax"))


def concat(g, x, shape):
    if not shape:
        return
    axis = g.random.randrange(len(shape))

    def fits(s):
        return len(s) == len(shape) and [*s[:axis], shape[axis], *s[axis + 1 :]] == shape

    parts = [x, *(g.pick(fits) for _ in range(g.choose(0, 1, 1, 2, 2)))]
    g.random.shuffle(parts)
    shape[axis] = sum(g.shapes[part][axis] for part in parts)
    g.add("Concat", *parts, shape=shape, axis=axis)


def cut(g, x, shape):
    if not shape or 0 in shape:
        return
    axis, step = g.random.randrange(len(shape)), g.choose(1, 1, 2, -1)
    first, last = sorted(g.random.randrange(shape[axis]) for _ in range(2))
    start, end = (
        (first, g.usually(last + 1, first)) if step > 0 else (last, first - 1 - shape[axis])
    )
    shape[axis] = len(range(shape[axis])[start:end:step])
    g.add("Slice", x, *(g.ints(n) for n in (start, end, axis, step)), shape=shape)


def gather(g, x, shape):
    if not shape or 0 in shape:
        return
    axis = g.random.randrange(len(shape))
    indices = g.numbers.integers(-shape[axis], shape[axis], g.choose((), (1,), (3,)))
    shape[axis : axis + 1] = indices.shape
    g.add("Gather", x, g.given(np.asarray(indices), constant=g.chance(0.7)), shape=shape, axis=axis)


def transpose(g, x, shape):
    for _ in range(g.choose(1, 1, 2) if shape else 0):
        x = g.transpose(x, g.random.sample(range(len(shape)), len(shape)))


def reshape(g, x, shape):
    if not shape or 0 in shape:
        return
    axis = g.random.randrange(len(shape))
    if len(shape) > 2 and g.chance():
        shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
    elif len(shape) < 5:
        factor = g.choose(*(n for n in SIZES if shape[axis] % n == 0))
        shape[axis : axis + 1] = [factor, shape[axis] // factor]
    g.reshape(x, shape)


def reshape_by_arithmetic(g, x, shape):
    """Keeps the first axis, as exporters spell that, and flattens the rest."""
    if len(shape) < 2 or 0 in shape:
        return
    size = g.emit("Gather", g.emit("Shape", x), g.given(np.array(0)))
    first = g.choose(g.emit("Unsqueeze", size, g.ints(0)), g.ints(0))
    target = g.emit("Concat", first, g.ints(-1), axis=0)
    g.add("Reshape", x, target, shape=[shape[0], math.prod(shape[1:])])


def do_nothing(g, x, shape):
    kind = g.choose("Identity", "Mul", "Expand", "Dropout")
    if kind == "Mul":
        g.commuted("Mul", x, g.given(np.ones([1] * g.choose(0, len(shape) + 1), g.dtype)))
    elif kind == "Expand":
        target = [g.usually(size, 2) if size == 1 else size for size in shape]
        g.add("Expand", x, g.ints(*target), shape=target)
    else:
        g.add(kind, x)


def moved_inside(g, x):
    """The nodes and the result of a computation that keeps the shape, for use in a body."""
    shape, outer = g.shape_of(x), (g.nodes, dict(g.shapes))
    g.nodes = []
    y = g.project(x, shape[-1]) if shape and shape[-1] <= 64 and g.chance() else x
    y = g.add("Tanh", g.commuted("Add", y, g.pick(lambda s: s == shape)))
    nodes, (g.nodes, g.shapes) = g.nodes, outer
    return nodes, y


def branch(g, x, shape):
    bodies = {}
    for name in ("then_branch", "else_branch"):
        nodes, y = moved_inside(g, x)
        bodies[name] = body(nodes, [], [y])
    g.add("If", g.given(np.array(g.chance()), constant=g.chance(0.3)), shape=shape, **bodies)


def loop(g, x, shape):
    step, going, state, again = (g.name() for _ in range(4))
    g.shapes[state] = shape
    nodes, y = moved_inside(g, state)
    del g.shapes[state]
    graph = body([*nodes, node("Identity", [going], [again])], [step, going, state], [again, y])
    trips = g.given(np.array(g.choose(0, 1, 3)), constant=g.chance())
    g.add("Loop", trips, g.given(np.array(True)), x, shape=shape, body=graph)


OPERATORS = [
    *[convolve, project, activate, combine, concat] * 3,
    *[multiply, transpose, reshape] * 2,
    *[upsample, pool, softmax, select, reduce, cut, gather, reshape_by_arithmetic, do_nothing],
    *[branch, loop],
]
