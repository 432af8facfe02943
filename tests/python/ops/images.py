"""Checks for what small tensors do not reach: threads, and the layouts of images."""

import numpy as np

from tests.python.models import assert_same, check, node, one_node, run


def check_large(op_type, x, *inputs, expected, rtol=0.0, atol=0.0, opset=21, **attributes):
    """Checks the result in every layout, and that no thread count changes a bit of it."""
    nodes, values = one_node(op_type, x, *inputs, **attributes)
    check(nodes, values, expected=expected, opset=opset, rtol=rtol, atol=atol)

    to_last, from_last = [0, *range(2, x.ndim), 1], [0, x.ndim - 1, *range(1, x.ndim - 1)]
    view = node("Transpose", "stored", "x0", perm=from_last)
    stored = {"stored": x.transpose(to_last).copy()} | {
        k: v for k, v in values.items() if k != "x0"
    }
    for model in [(nodes, values), ([view, *nodes], stored)]:
        alone = [y.tobytes() for y in run(*model, threads=1, opset=opset)]
        for threads in (2, 3, 7):
            assert [y.tobytes() for y in run(*model, threads=threads, opset=opset)] == alone


def check_in_channel_windows(op_type, x, *inputs, expected, rtol=0.0, atol=0.0, **attributes):
    """Checks an operator that reads some channels of one image and writes some of another."""
    nodes, values = one_node(op_type, x, *inputs, **attributes)
    del values["x0"]
    values["wide"] = np.concatenate([x + 9, x], axis=1).transpose(0, 2, 3, 1).copy()
    nodes = [
        node("Transpose", "wide", "image", perm=[0, 3, 1, 2]),
        node("Split", "image", "other x0", axis=1, num_outputs=2),
        *nodes,
        node("Neg", "y0", "negated"),
        node("Concat", "negated y0", "joined", axis=1),
        node("Abs", "joined", "y"),
    ]
    wanted = np.abs(np.concatenate([expected, expected], axis=1))
    assert_same(run(nodes, values), [wanted], rtol=rtol, atol=atol)
