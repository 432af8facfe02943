"""IntegerLinear and IntegerConv, reached through the quantised regions that become them."""

import numpy as np
import pytest

import redshank
from tests.python.models import feed_of, floats, load, make_model, reference, run
from tests.python.regions import Region, codes
from tests.python.steps import steps_of

# The shapes of the input and the weights, and the attributes, that lead to each algorithm.
FORMS = {
    "integer gemm": ((2, 20, 3, 5), (19, 20, 1, 1), {}),
    "integer direct": ((1, 6, 7, 5), (38, 3, 3, 2), {"group": 2, "strides": [2, 1]}),
    "integer depthwise": ((1, 35, 5, 6), (35, 1, 3, 3), {"group": 35, "pads": [1] * 4}),
    "integer winograd": ((1, 32, 11, 14), (19, 32, 3, 3), {"pads": [1] * 4}),
}

# These multiply bytes so much faster than 16-bit numbers that they never take Winograd's form.
if redshank._core.instruction_set() in ("amx", "dotprod", "i8mm"):
    del FORMS["integer winograd"]


def convolve(g, form, *bias):
    x, w, attributes = FORMS[form]
    return g.add("Conv", g.input(*x), g.weights(*w, axis=0), *bias, **attributes)


def check(g, *algorithms):
    """Unoptimised, these regions would take float32 Winograd, which is not exact."""
    steps = [step for step in steps_of(g.nodes, g.inputs) if step.op_type != "Concat"]
    assert tuple(step.algorithm or step.op_type for step in steps) == algorithms
    np.testing.assert_array_equal(run(g.nodes, g.inputs), reference(g.nodes, g.inputs), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_codes(form, dtype):
    g = Region(dtype)
    g.quantize(convolve(g, form), 1 / 4)
    check(g, form)


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_adds_floats_and_applies_a_function(form, quantized):
    g = Region(np.int8)
    y = convolve(g, form, np.arange(FORMS[form][1][0], dtype=np.float32) / 4)
    shape = reference(g.nodes, g.inputs)[0].shape
    residual = g.given(np.round(floats(*shape) * 8) / 8, constant=False)
    y = g.add("LeakyRelu", g.add("Add", y, residual), alpha=0.25)
    if quantized:
        g.quantize(y, 1 / 4)
    check(g, form)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_writes_into_a_wider_tensor(form):
    g = Region()
    g.add("Concat", *(g.quantize(convolve(g, form), 1 / 4) for _ in range(2)), axis=1)
    check(g, form, form)


@pytest.mark.parametrize("bounds", [(-3, 5), (-1000, 1000), (100, 200), (4, -4)])
def test_a_clip_narrows_the_codes_wherever_its_bounds_lie(bounds):
    g = Region()
    y = g.add("MatMul", g.input(5, 20), g.weights(20, 19))
    g.quantize(g.add("Clip", y, *map(np.array, np.float32(bounds))), 1 / 4)
    check(g, "integer gemm")


@pytest.mark.skipif("integer winograd" not in FORMS, reason="This processor never takes it.")
def test_winograd_serves_any_image_whose_size_was_open_at_load():
    g = Region()
    convolve(g, "integer winograd")
    session = load(make_model(g.nodes, g.inputs, dynamic=True))
    (name,) = feed_of(g.inputs)

    for shape in [(1, 32, 1, 1), (3, 32, 2, 9), (1, 32, 37, 21)]:
        inputs = g.inputs | {name: codes(np.uint8, *shape)}
        feed = feed_of(inputs)
        assert "integer winograd" in [step.algorithm for step in session._profile(feed, 1).steps]
        np.testing.assert_array_equal(session.run(None, feed)[0], reference(g.nodes, inputs)[0])


@pytest.mark.parametrize("form", FORMS)
def test_weights_that_are_read_with_two_zero_points_are_packed_twice(form):
    g = Region()
    x_shape, w_shape, attributes = FORMS[form]
    x, w = g.input(*x_shape), g.given(codes(np.uint8, *w_shape))
    products = [g.add("Conv", x, g.dequantize(w, 1, zero), **attributes) for zero in (0, 9)]
    g.add("Concat", *products, axis=1)
    check(g, form, form)
