"""A model that grows node by node, with the shape of every value known."""

import math
import random

import numpy as np

from tests.python.models import Weight, node

SIZES = [1, 2, 3, 5, 8, 9, 32]


class Builder:
    """Values are names. Those in `shapes` are floating-point, and any later node may read them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dtype = np.float64 if self.chance(0.1) else np.float32
        self.nodes, self.inputs, self.shapes = [], {}, {}
        self.count = 0

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def choose(self, *choices):
        return self.random.choice(choices)

    def usually(self, right, *wrong):
        """The detail that a pattern needs, or now and then one that makes it a near miss."""
        return self.choose(*wrong) if self.chance(0.08) else right

    def pick(self, suits):
        """A value whose shape suits, or None."""
        names = [name for name, shape in self.shapes.items() if suits(shape)]
        return self.random.choice(names) if names else None

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def given(self, array, *, constant=True):
        name = self.name()
        self.inputs[name] = Weight(array) if constant else array
        return name

    def ints(self, *values):
        return self.given(np.array(values, np.int64))

    def scalar(self, value):
        return self.given(np.full(self.usually((), (1,)), value, self.dtype))

    def operand(self, *shape, depth=1, constant=None):
        """Random numbers whose products, summed `depth` at a time, keep their factor's size."""
        array = self.numbers.standard_normal(shape) / math.sqrt(max(depth, 1))
        constant = self.chance(0.85) if constant is None else constant
        return self.given(np.asarray(array, self.dtype), constant=constant)

    def input(self, *shape):
        name = self.operand(*shape, constant=False)
        self.shapes[name] = list(shape)
        return name

    def shape_of(self, name):
        if name in self.shapes:
            return list(self.shapes[name])
        value = self.inputs[name]
        return list((value.array if isinstance(value, Weight) else value).shape)

    def emit(self, op_type, *inputs, **attributes):
        """Adds a node whose result only its maker will read."""
        self.nodes.append(node(op_type, inputs, [self.name()], **attributes))
        return self.nodes[-1].output[0]

    def add(self, op_type, *inputs, shape=None, **attributes):
        """Adds a node. Its shape is what the inputs broadcast to, unless it is given."""
        if shape is None:
            shape = np.broadcast_shapes(*map(self.shape_of, inputs))
        name = self.emit(op_type, *inputs, **attributes)
        self.shapes[name] = list(shape)
        return name

    def commuted(self, op_type, a, b):
        return self.add(op_type, *self.random.sample([a, b], 2))

    def transpose(self, x, order):
        shape = self.shape_of(x)
        return self.add("Transpose", x, shape=[shape[axis] for axis in order], perm=order)

    def reshape(self, x, shape):
        target = self.given(np.array(shape, np.int64))
        return self.add("Reshape", x, target, shape=shape, allowzero=int(0 in shape))

    def matmul(self, a, b):
        (*left, rows, _), (*right, _, columns) = self.shape_of(a), self.shape_of(b)
        return self.add("MatMul", a, b, shape=[*np.broadcast_shapes(left, right), rows, columns])

    def project(self, x, width):
        *outer, depth = self.shape_of(x)
        return self.add("MatMul", x, self.operand(depth, width, depth=depth), shape=[*outer, width])

    def convolve(self, x, outputs, *, taps=1, stride=1, dilation=1, pad=None, group=1):
        batch, channels, *image = self.shape_of(x)
        rank, reach = len(image), dilation * (taps - 1) + 1
        pad = reach // 2 if pad is None or min(image) + 2 * pad < reach else pad
        kernel = [outputs, channels // group, *[taps] * rank]

        inputs = [x, self.operand(*kernel, depth=math.prod(kernel[1:]))]
        inputs += [self.operand(outputs)] if self.chance() else []
        shape = [batch, outputs, *((size + 2 * pad - reach) // stride + 1 for size in image)]
        window = {"strides": [stride] * rank, "dilations": [dilation] * rank}
        return self.add("Conv", *inputs, shape=shape, group=group, pads=[pad] * 2 * rank, **window)

    def mean(self, x, axes, *, keep=True, op_type="ReduceMean"):
        shape = self.shape_of(x)
        gone = [axis % len(shape) for axis in axes]
        result = [
            1 if axis in gone else n for axis, n in enumerate(shape) if keep or axis not in gone
        ]
        return self.add(op_type, x, self.ints(*axes), shape=result, keepdims=int(keep))
