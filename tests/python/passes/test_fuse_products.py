import numpy as np
import pytest

from tests.python.models import Weight, check, check_error, floats, ints, node
from tests.python.peer import peer_result
from tests.python.steps import check_steps, scalar, spell, steps_of, weights

LINEAR = {
    "x": floats(2, 9, 5),
    "w": weights(5, 9, depth=5),
    "bias": weights(9),
    "gain": weights(1, 1, 9, seed=1),
    "column": weights(9, 1),
    "deep": weights(1, 1, 1, 9),
    "two": scalar(2),
    "infinite": Weight(np.full(9, np.inf, np.float32)),
    "fed": floats(9),
    "skip": floats(2, 9, 9),
    "larger": floats(3, 1, 1, 9),
}


@pytest.mark.parametrize(
    "text",
    [
        "Add p bias y",
        "Add two p y",
        "Add p bias a; Mul a gain b; Add b bias c; Mul two c y",
        "Add p bias a; Gelu a y",
        "Sigmoid p s; Mul p s y",
        "Add p skip y",
        "Add p fed y",
        "Add p deep y",
        "Add larger p a; Relu a y",
        "Add p bias a; Add skip a b; Tanh b y",
        "Relu p a; Add a skip y",
        "Relu p a; Add a bias y",
    ],
)
def test_a_linear_layer_absorbs_what_follows(text):
    check_steps(spell(f"MatMul x w p; {text}"), LINEAR, "Linear")


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Add p column y", "Add"),
        ("Mul p column y", "Mul"),
        ("Mul p deep y", "Mul"),
        ("Mul p fed y", "Mul"),
        ("Mul p infinite y", "Mul"),
        ("Sub bias p y", "Sub"),
        ("Add p p y", "Add"),
        ("Relu p a; Mul a gain y", "Mul"),
        ("Relu p a; Tanh a y", "Tanh"),
        ("Relu p a; Add a skip b; Neg b y", "Neg"),
        ("Add p skip a; Mul a gain y", "Mul"),
        ("Add p skip a; Add a skip y", "Add"),
        ("Relu p a; Add a p y", "Formula"),
        ("Mul p gain a; Neg x n; MatMul n w b; Sub a b y", "Neg Linear Formula"),
    ],
)
def test_a_linear_layer_leaves_what_its_epilogue_cannot_do(text, steps):
    check_steps(spell(f"MatMul x w p; {text}"), LINEAR, f"Linear {steps}")


def test_a_product_that_is_an_output_absorbs_nothing():
    check_steps(spell("MatMul x w p; Relu p y"), LINEAR, "Linear Relu", outputs=["p", "y"])


def test_a_residual_of_the_wrong_shape_is_refused():
    nodes = spell("MatMul x w p; Add p skip y")
    check_error(nodes, LINEAR | {"skip": floats(2, 4, 9)}, "cannot broadcast")


def image_inputs(channels, size=6):
    return {
        "x": floats(2, channels, size, size),
        "bias": weights(channels),
        "shift": weights(channels, 1, 1, seed=1),
        "variance": Weight(np.abs(floats(channels)) + 1),
        "row": weights(size),
        "pooled": floats(2, channels, 1, 1),
    }


@pytest.mark.parametrize(
    ("channels", "size", "taps", "group"),
    [(9, 6, 1, 1), (9, 6, 3, 1), (3, 6, 3, 1), (9, 6, 3, 9), (18, 6, 3, 2), (48, 13, 3, 1)],
)
@pytest.mark.parametrize(
    "text",
    [
        "BatchNormalization p bias bias bias variance n; Add n x a; Relu a y",
        "Mul p shift a; Add a shift b; HardSwish b c; Add x c y",
    ],
)
def test_every_convolution_absorbs_what_follows(channels, size, taps, group, text):
    inputs = image_inputs(channels, size)
    depth = channels // group * taps**2
    inputs["w"] = weights(channels, channels // group, taps, taps, depth=depth)
    nodes = [node("Conv", "x w bias", "p", pads=[taps // 2] * 4, group=group), *spell(text)]
    tolerance = {"rtol": 1e-4, "atol": 1e-4}  # the last is by Winograd
    check_steps(nodes, inputs, "Conv", expected=peer_result(nodes, inputs), tolerance=tolerance)


@pytest.mark.parametrize("text", ["Add p row y", "Mul p row y", "Add p pooled y", "Add p bias y"])
def test_a_convolution_leaves_what_varies_along_another_axis(text):
    inputs = image_inputs(6) | {"w": weights(6, 6, 1, 1)}
    check_steps(spell(f"Conv x w p; {text}"), inputs, f"Conv {text[:3]}")


@pytest.mark.parametrize(
    ("group", "text", "steps"),
    [
        (1, "Mul p shift a; Add a shift b; Sigmoid b y", ""),
        (2, "Add p shift a; Sigmoid a y", ""),
        (2, "Mul p shift y", "Mul"),
    ],
)
def test_a_transposed_convolution_absorbs_even_where_no_tap_reaches(group, text, steps):
    inputs = image_inputs(4) | {"w": weights(4, 4 // group, 2, 2)}
    nodes = [node("ConvTranspose", "x w bias", "p", strides=[3, 2], group=group), *spell(text)]
    check_steps(nodes, inputs, f"ConvTranspose {steps}", expected=peer_result(nodes, inputs))


@pytest.mark.parametrize(
    ("border", "value", "mode", "attributes", "steps"),
    [
        ((0, 0, 1, 2, 0, 0, 0, 3), 0, "constant", {}, "Conv"),
        ((0, 0, 1, 2, 0, 0, 0, 3), 0, "constant", {"pads": [1, 0, 2, 1]}, "Conv"),
        ((0, 0, 1, 1, 0, 0, 1, 1), 1, "constant", {}, "Pad Conv"),
        ((0, 0, 1, 1, 0, 0, 1, 1), 0, "reflect", {}, "Pad Conv"),
        ((0, 0, 1, 1, 0, 0, 1, 1), 0, "constant", {"auto_pad": "SAME_UPPER"}, "Pad Conv"),
        ((0, 0, -1, 1, 0, 0, 1, 1), 0, "constant", {}, "Pad Conv"),
        ((1, 0, 1, 1, 0, 0, 1, 1), 0, "constant", {}, "Pad Conv"),
    ],
)
def test_only_a_border_of_zeros_becomes_padding(border, value, mode, attributes, steps):
    nodes = [node("Pad", "x border value", "p", mode=mode), node("Conv", "p w", "y", **attributes)]
    inputs = {"x": floats(1, 4, 5, 6), "w": weights(3, 4, 3, 3, depth=36)}
    inputs |= {"border": ints(*border), "value": scalar(value)}
    check_steps(nodes, inputs, steps, expected=peer_result(nodes, inputs))


PROJECTIONS = {
    "x": floats(2, 3, 7),
    "z": floats(2, 3, 7, seed=1),
    "wq": weights(7, 64),
    "wk": weights(7, 32),
    "wv": weights(7, 32, seed=1),
    "odd": weights(7, 33),
    "b": weights(32),
}


@pytest.mark.parametrize(
    ("text", "widths"),
    [
        ("MatMul x wk p; Add p b k; MatMul x wv v", [128]),
        ("MatMul x wk k; MatMul z wv v", [96, 32]),
        ("MatMul x odd k; MatMul x wv v", [96, 33]),
        ("MatMul x wk p; Relu p k; MatMul x wv v", [96, 32]),
        ("MatMul x wk k; MatMul x wv p; Add p k v", [96, 32]),
        ("MatMul x wk k; MatMul z wk v", [64, 32, 32]),
    ],
)
def test_plain_projections_of_one_input_are_one_product(text, widths):
    nodes, outputs = spell(f"MatMul x wq q; {text}"), ["q", "k", "v"]
    steps = steps_of(nodes, PROJECTIONS, outputs=outputs)
    assert [step.output_shapes[0][-1] for step in steps] == widths
    check(nodes, PROJECTIONS, outputs=outputs, rtol=1e-5, atol=1e-5)
