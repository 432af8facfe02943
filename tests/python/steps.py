"""What a model was compiled to, as the profiler tells it."""

import numpy as np

from tests.python.models import Weight, check, feed_of, floats, load, make_model, node

CLOSE = {"rtol": 1e-5, "atol": 1e-5}


def spell(text):
    """Nodes without attributes, from "Relu x r; Add r x y": the last name of each is its output."""
    return [node(op, names[:-1], names[-1:]) for op, *names in map(str.split, text.split(";"))]


def scalar(value, dtype=np.float32):
    return Weight(np.array(value, dtype))


def weights(*shape, depth=1, seed=0):
    """A constant whose products, summed `depth` at a time, keep the size of their other factor."""
    return Weight(floats(*shape, seed=seed + 100) / np.float32(max(depth, 1) ** 0.5))


def profile(nodes, inputs, **model_options):
    return load(make_model(nodes, inputs, **model_options))._profile(feed_of(inputs), 1)


def steps_of(nodes, inputs, **model_options):
    """The steps that compute something. Views are no steps, and copies are left out."""
    steps = profile(nodes, inputs, **model_options).steps
    return [step for step in steps if step.op_type != "Copy"]


def check_steps(nodes, inputs, wanted, *, expected=None, tolerance=CLOSE, **model_options):
    """Checks a model's results, and its steps' operators against the words of `wanted`."""
    steps = [step.op_type for step in steps_of(nodes, inputs, **model_options)]
    assert steps == wanted.split(), steps
    check(nodes, inputs, expected=expected, **tolerance, **model_options)


def without_shapes(model, *names):
    """The model, with nothing declared of the shapes of the named inputs, not even the rank."""
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.ClearField("shape")
    return model
