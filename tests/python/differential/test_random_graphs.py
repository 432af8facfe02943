"""Random graphs, in which fusions, layouts, views and reuse of memory meet as nobody planned.

Each runs unoptimised, and optimised with fixed, open and undeclared shapes. All must agree with
each other and with onnx's reference. REDSHANK_RANDOM_GRAPHS is "COUNT" or "FIRST:END".
"""

import math
import os
from collections import Counter

import numpy as np
from onnx.reference import ReferenceEvaluator

from tests.python.differential.builder import SIZES, Builder
from tests.python.differential.operators import OPERATORS
from tests.python.differential.patterns import PATTERNS
from tests.python.models import Weight, assert_same, feed_of, load, make_model
from tests.python.steps import without_shapes

SEEDS = range(*map(int, os.environ.get("REDSHANK_RANDOM_GRAPHS", "1000").split(":")))
MOST_ELEMENTS = 24_000
MOST_SKIPPED = 0.05

# Rounding errors are in proportion to the largest value on the way.
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-7}

# Every pattern for floats but two: one needs float16, and one depends on the cache's size.
REWRITES = {
    *("identity", "transposes", "reshapes", "reshape before product", "gated activation"),
    *("normalisation", "scale and bias of a normalisation", "batch normalisation", "attention"),
    *("key/value cache", "packed weights", "padding", "bias", "scale", "residual", "activation"),
    *("projections of one input", "squeeze-and-excite", "elementwise chain"),
}


def random_graph(seed):
    """A builder, and the names of its outputs."""
    g = Builder(seed)
    rank = g.choose(1, 2, 3, 3, 4, 4, 4)
    g.input(*(g.choose(*(SIZES if axis == 1 else SIZES[:6])) for axis in range(rank)))

    count = g.random.randint(2, 20)
    while len(g.nodes) < count:
        names = [name for name, shape in g.shapes.items() if math.prod(shape) <= MOST_ELEMENTS]
        x = names[-1] if g.chance(0.7) else g.choose(*names)
        g.choose(*(PATTERNS if g.chance(0.3) else OPERATORS))(g, x, g.shape_of(x))

    used = {name for added in g.nodes for name in added.input}
    results = [added.output[0] for added in g.nodes if added.output[0] in g.shapes]
    return g, [name for name in results if name not in used or g.chance(0.04)]


def evaluate(g, inputs):
    """The reference's value for every name in `g.shapes`."""
    model = make_model(g.nodes, inputs, outputs=list(g.shapes))
    with np.errstate(all="ignore"):
        values = ReferenceEvaluator(model).run(None, feed_of(inputs))
    return dict(zip(g.shapes, values, strict=True))


def is_ill_conditioned(g, values, tolerance):
    """Whether the reference's own rounding is a good part of the tolerance."""

    def widened(value):
        if isinstance(value, Weight):
            return Weight(widened(value.array))
        return value.astype(np.float64) if value.dtype == np.float32 else value

    exact = evaluate(g, {name: widened(value) for name, value in g.inputs.items()})
    return any(np.abs(values[name] - exact[name]).max(initial=0) > tolerance / 4 for name in values)


def check_graph(seed, rewrites):
    """Returns False if the graph has no answer that is sure enough to compare with."""
    g, outputs = random_graph(seed)
    values = evaluate(g, g.inputs)
    largest = np.max([np.abs(value).max(initial=1) for value in values.values()])
    if not largest < 1e6:
        return False
    tolerance = TOLERANCES[g.dtype] * largest

    feed, results = feed_of(g.inputs), {}
    fixed, open_ = (
        make_model(g.nodes, g.inputs, outputs=outputs, dynamic=d) for d in (False, True)
    )
    results["unoptimised"] = load(fixed, optimize=False).run(None, feed)
    results["with open shapes"] = load(open_).run(None, feed)
    rankless = without_shapes(open_, *(name for name in feed if g.chance(0.7)))
    results["with unknown ranks"] = load(rankless).run(None, feed)
    results["optimised"] = (session := load(fixed)).run(None, feed)
    rewrites.update(session._sess.rewrites())

    try:
        for label, actual in results.items():
            assert_same(actual, [values[name] for name in outputs], atol=tolerance, label=label)
            assert_same(actual, results["unoptimised"], atol=tolerance, label=label)
    except AssertionError:
        if is_ill_conditioned(g, values, tolerance):
            return False
        raise
    return True


def test_random_graphs_match_the_reference(capsys):
    rewrites, skipped, failures = Counter(), 0, []
    for seed in SEEDS:
        try:
            skipped += not check_graph(seed, rewrites)
        except Exception as error:
            failures.append(f"seed {seed}: {error!r:.400}")

    with capsys.disabled():
        print(f"\n{len(SEEDS)} random graphs, of which {skipped} were skipped. Rewrites:")
        for name, count in rewrites.most_common():
            print(f"{count:8} {name}")

    assert not failures, "\n".join(failures[:40])
    assert skipped < MOST_SKIPPED * len(SEEDS)
    assert rewrites.keys() >= REWRITES
