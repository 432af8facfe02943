import numpy as np
import pytest

from tests.python.models import assert_same, converted, floats, node, run
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, check_steps, spell, steps_of, weights

# A chain forms only where the wide image is twice the size of L2. At 128 by 128 this is 8.4 MB.
WIDE = 131


def block(*, size=(128, 129), batch=1, taps=3, rest="Add p x y", **window):
    """An inverted residual block: expand, filter each channel, and project."""
    nodes = [
        *spell("Conv x expand bias e; HardSwish e wide"),
        node("Conv", "wide filter bias", "d", group=WIDE, **{"pads": [taps // 2] * 4} | window),
        *spell(f"Relu d filtered; Conv filtered project shift p; {rest}"),
    ]
    return nodes, {
        "x": floats(batch, 9, *size),
        "expand": weights(WIDE, 9, 1, 1, depth=9),
        "filter": weights(WIDE, 1, taps, taps, depth=taps**2),
        "project": weights(9, WIDE, 1, 1, depth=WIDE),
        "bias": weights(WIDE),
        "shift": weights(9),
    }


@pytest.mark.parametrize(
    ("options", "outputs", "steps"),
    [
        ({}, "y", "DepthwiseChain"),
        ({"taps": 5, "strides": [2, 2], "batch": 2, "rest": "Tanh p y"}, "y", "DepthwiseChain"),
        ({"pads": [0, 3, 4, 0], "strides": [4, 1], "rest": "Neg p y"}, "y", "DepthwiseChain"),
        ({}, "wide y", "Conv DepthwiseChain"),
        ({}, "filtered y", "DepthwiseChain Conv"),
        ({"dilations": [2, 2], "pads": [2] * 4}, "y", "Conv Conv Conv"),
        ({"size": (7, 7)}, "y", "Conv Conv Conv"),
    ],
    ids=str,
)
def test_a_large_block_runs_depth_first(options, outputs, steps):
    model, outputs = block(**options), outputs.split()
    assert [step.op_type for step in steps_of(*model, outputs=outputs)] == steps.split()

    alone = run(*model, outputs=outputs, threads=1)
    assert_same(alone, peer_result(*model, outputs=outputs), **CLOSE)
    assert_same(run(*model, outputs=outputs, threads=7), alone)


def check_in_float16(nodes, inputs):
    """Gives the steps between the casts at the two ends."""
    narrow = converted(inputs, np.float32, np.float16)
    (expected,) = peer_result(nodes, converted(narrow, np.float16, np.float32))
    assert_same(run(nodes, narrow), [expected.astype(np.float16)], rtol=2**-10, atol=1e-5)
    return [step for step in steps_of(nodes, narrow) if step.op_type != "Cast"]


def test_a_float16_block_runs_depth_first():
    assert [step.op_type for step in check_in_float16(*block())] == ["DepthwiseChain"]


def test_a_float16_gate_scales_the_weights():
    inputs = {"x": floats(1, 9, 8, 8), "gate": floats(1, 9, 1, 1), "w": weights(5, 9, 1, 1)}
    steps = check_in_float16(spell("Mul gate x gated; Conv gated w y"), inputs)
    assert steps[0].output_shapes == [[5, 9, 1, 1]]


@pytest.mark.parametrize(
    ("image", "gate", "taps", "scaled"),
    [
        ((1, 9, 8, 8), (1, 9, 1, 1), 1, [5, 9, 1, 1]),
        ((1, 9, 2, 2), (1, 9, 1, 1), 1, [1, 9, 2, 2]),
        ((2, 9, 8, 8), (2, 9, 1, 1), 1, [2, 9, 8, 8]),
        ((1, 9, 8, 8), (1, 1, 8, 8), 1, [1, 9, 8, 8]),
        ((1, 1, 8, 8), (1, 9, 1, 1), 1, [1, 9, 8, 8]),
        ((1, 9, 8, 8), (1, 9, 1, 1), 3, [1, 9, 8, 8]),
    ],
)
def test_a_gate_on_channels_scales_the_weights_of_a_large_image(image, gate, taps, scaled):
    nodes = spell("Mul gate x gated; Conv gated w y")
    inputs = {"x": floats(*image), "gate": floats(*gate), "w": weights(5, 9, taps, taps, depth=9)}
    assert steps_of(nodes, inputs)[0].output_shapes == [scaled]
    check_steps(nodes, inputs, "Mul Conv")
