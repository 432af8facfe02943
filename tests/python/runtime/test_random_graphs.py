"""Random graphs, in which fusions, layouts, views and reuse of memory meet as nobody planned.

REDSHANK_RANDOM_GRAPHS sets how many are tried.
"""

import math
import os
import random

import numpy as np

from tests.python.models import Weight, assert_same, floats, ints, node, reference, run
from tests.python.steps import weights

GRAPHS = int(os.environ.get("REDSHANK_RANDOM_GRAPHS", "300"))
SIZES = [1, 2, 3, 5, 8, 9, 32]
MOST_ELEMENTS = 20_000


class RandomGraph:
    """Each method adds an operator that reads `x`, if one of its kind suits the shape."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes, self.inputs, self.shapes = [], {}, {}

        rank = self.random.choice([2, 3, 4, 4])
        shape = [self.random.choice(SIZES if axis == 1 else SIZES[:5]) for axis in range(rank)]
        self.shapes[self.given(floats(*shape))] = shape

        kinds = [self.convolve, self.project, self.multiply, self.activate, self.combine] * 2
        kinds += [self.concat] * 3 + [self.slice, self.transpose, self.reshape, self.softmax]
        count = self.random.randint(2, 14)
        while len(self.nodes) < count:
            names = [name for name, s in self.shapes.items() if math.prod(s) <= MOST_ELEMENTS]
            x = names[-1] if self.chance(0.65) else self.random.choice(names)
            self.random.choice(kinds)(x, list(self.shapes[x]))

        used = {name for added in self.nodes for name in added.input}
        results = [added.output[0] for added in self.nodes]
        self.outputs = [name for name in results if name not in used or self.chance(0.1)]

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def given(self, value):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value
        return name

    def operand(self, *shape, depth=1):
        value = weights(*shape, depth=depth, seed=len(self.inputs))
        return self.given(value if self.chance(0.8) else value.array)

    def add(self, op_type, inputs, shape, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(op_type, inputs, [name], **attributes))
        self.shapes[name] = list(shape)

    def pick(self, suits):
        names = [name for name, shape in self.shapes.items() if suits(shape)]
        return self.random.choice(names) if names else None

    def convolve(self, x, shape):
        if len(shape) not in (3, 4) or shape[1] > 64:
            return
        batch, channels, *image = shape
        group = channels if self.chance(0.3) else 1
        outputs = channels if group > 1 or self.chance() else self.random.choice(SIZES)
        taps, stride, rank = self.random.choice([1, 3]), self.random.choice([1, 1, 2]), len(image)
        kernel = [outputs, channels // group, *[taps] * rank]

        inputs = [x, self.operand(*kernel, depth=math.prod(kernel[1:]))]
        inputs += [self.operand(outputs)] if self.chance() else []
        result = [batch, outputs, *(-(-size // stride) for size in image)]
        window = {"strides": [stride] * rank, "pads": [taps // 2] * 2 * rank}
        self.add("Conv", inputs, result, group=group, **window)

    def project(self, x, shape):
        width = shape[-1] if shape[-1] <= 64 and self.chance(0.3) else self.random.choice(SIZES)
        self.add(
            "MatMul", [x, self.operand(shape[-1], width, depth=shape[-1])], [*shape[:-1], width]
        )

    def multiply(self, x, shape):
        other = self.pick(lambda s: len(s) >= 2 and s[:-1] == [*shape[:-2], shape[-1]])
        if other and len(shape) >= 2 and max(shape[-1], self.shapes[other][-1]) <= 32:
            self.add("Tanh", [x], shape)
            bounded = self.nodes[-1].output[0]
            self.add("MatMul", [bounded, other], [*shape[:-1], self.shapes[other][-1]])

    def activate(self, x, shape):
        self.add(self.random.choice(["Relu", "Tanh", "Neg", "Abs", "HardSwish"]), [x], shape)

    def softmax(self, x, shape):
        self.add("Softmax", [x], shape, axis=self.random.choice([-1, self.axis_of(shape)]))

    def combine(self, x, shape):
        def broadcasts(other):
            return all(
                a == b or 1 in (a, b) for a, b in zip(shape[::-1], other[::-1], strict=False)
            )

        if self.chance():
            other = self.pick(broadcasts)
            shape = np.broadcast_shapes(shape, self.shapes[other])
        else:
            spread = [size if self.chance(0.4) else 1 for size in shape]
            other = self.operand(*spread[self.random.randint(0, len(shape)) :])
        if math.prod(shape) <= 4 * MOST_ELEMENTS:
            op_type = self.random.choice(["Add", "Add", "Mul", "Sub", "Max"])
            self.add(op_type, self.random.sample([x, other], 2), shape)

    def axis_of(self, shape):
        return self.random.randrange(len(shape))

    def concat(self, x, shape):
        axis = self.axis_of(shape)

        def fits(s):
            return len(s) == len(shape) and [*s[:axis], shape[axis], *s[axis + 1 :]] == shape

        parts = [x, *(self.pick(fits) for _ in range(self.random.randint(1, 2)))]
        self.random.shuffle(parts)
        shape[axis] = sum(self.shapes[part][axis] for part in parts)
        self.add("Concat", parts, shape, axis=axis)

    def slice(self, x, shape):
        axis, step = self.axis_of(shape), self.random.choice([1, 1, 2, -1])
        first, last = sorted(self.random.randrange(shape[axis]) for _ in range(2))
        start, end = (first, last + 1) if step > 0 else (last, first - 1 - shape[axis])
        shape[axis] = len(range(shape[axis])[start:end:step])
        self.add("Slice", [x, *(self.given(ints(n)) for n in (start, end, axis, step))], shape)

    def transpose(self, x, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        self.add("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def reshape(self, x, shape):
        axis = self.axis_of(shape)
        if len(shape) > 2 and self.chance():
            shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
        elif len(shape) < 5:
            factor = self.random.choice([n for n in SIZES if shape[axis] % n == 0])
            shape[axis : axis + 1] = [factor, shape[axis] // factor]
        self.add("Reshape", [x, self.given(Weight(np.array(shape)))], shape)


def test_random_graphs_match_the_reference():
    for seed in range(GRAPHS):
        graph = RandomGraph(seed)
        model = {"nodes": graph.nodes, "inputs": graph.inputs, "outputs": graph.outputs}
        values = reference(graph.nodes, graph.inputs, outputs=list(graph.shapes))
        expected = [values[list(graph.shapes).index(name)] for name in graph.outputs]

        # Rounding errors are in proportion to the largest value on the way.
        atol = 2e-5 * max(1, *(np.abs(value).max() for value in values))
        for options in [{"optimize": False}, {}, {"dynamic": True}]:
            label = f"seed {seed} with {options}"
            assert_same(run(**model, **options), expected, atol=atol, label=label)
