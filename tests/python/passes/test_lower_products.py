import ml_dtypes
import numpy as np
import pytest

from tests.python.models import Weight, assert_same, floats, node, run
from tests.python.peer import peer_result
from tests.python.steps import check_steps, spell, steps_of, weights

NARROW = [np.float16, ml_dtypes.bfloat16]
WIDEN = node("Cast", "narrow", "w", to=1)


def narrow_weights(dtype, *shape, depth=1):
    return weights(*shape, depth=depth).array.astype(dtype)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(
    ("user", "shape", "kernel", "step"),
    [
        (node("MatMul", "x w", "y"), (1, 40), (40, 35), "Linear"),
        (node("MatMul", "x w", "y"), (13, 40), (40, 35), "Linear"),
        (node("Gemm", "x w", "y", transB=1), (5, 40), (35, 40), "Linear"),
        (node("Conv", "x w", "y"), (1, 9, 5, 5), (17, 9, 3, 3), "Conv"),
        (node("Conv", "x w", "y"), (1, 3, 5, 5), (17, 3, 3, 3), "Conv"),
        (node("Conv", "x w", "y", group=9), (1, 9, 5, 5), (9, 1, 3, 3), "Conv"),
        (
            node("ConvTranspose", "x w", "y", strides=[2, 2]),
            (1, 9, 3, 3),
            (9, 5, 3, 3),
            "ConvTranspose",
        ),
    ],
)
def test_a_product_reads_narrow_weights_as_they_are(dtype, user, shape, kernel, step):
    x, narrow = floats(*shape), narrow_weights(dtype, *kernel, depth=40)
    (expected,) = peer_result([user], {"x": x, "w": narrow.astype(np.float32)})
    model = [WIDEN, user], {"x": x, "narrow": Weight(narrow)}

    check_steps(*model, step, expected=expected)
    assert steps_of(*model)[0].bytes == x.nbytes + narrow.nbytes + expected.nbytes


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("dynamic", [False, True])
def test_winograd_transforms_narrow_weights(dtype, dynamic):
    x, narrow = floats(1, 64, 18, 18), narrow_weights(dtype, 64, 64, 3, 3, depth=576)
    user = node("Conv", "x w", "y")
    model = [WIDEN, user], {"x": x, "narrow": Weight(narrow)}

    assert steps_of(*model, dynamic=dynamic)[-1].algorithm.startswith("winograd")
    expected = peer_result([user], {"x": x, "w": narrow.astype(np.float32)})
    assert_same(run(*model, dynamic=dynamic), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", NARROW)
def test_a_tied_embedding_is_widened_only_after_its_rows_are_picked(dtype):
    nodes = [WIDEN, *spell("Gather w ids e; Transpose w t; MatMul e t y")]
    inputs = {"ids": np.array([3, 0, 19]), "narrow": Weight(narrow_weights(dtype, 20, 8))}
    check_steps(nodes, inputs, "Gather Cast Linear")


@pytest.mark.parametrize("dtype", NARROW)
def test_any_other_narrow_constant_is_widened_at_load(dtype):
    inputs = {"x": floats(4, 5), "narrow": Weight(narrow_weights(dtype, 4, 5))}
    check_steps([WIDEN, node("Add", "x w", "y")], inputs, "Add")


@pytest.mark.parametrize("op_type", ["MatMul", "Conv"])
def test_a_packed_product_may_compute_a_shape(op_type):
    swap = np.array([[0, 1], [1, 0]], np.float32)
    layout, kernel = ([2], swap) if op_type == "MatMul" else ([1, 2, 1], swap[..., None])
    nodes = [
        node("Shape", "x", "shape"),
        node("Cast", "shape", "real", to=1),
        *spell(f"Reshape real layout row; {op_type} row w product; Reshape product flat swapped"),
        node("Cast", "swapped", "target", to=7),
        node("Reshape", "x target", "y"),
    ]
    inputs = {"x": floats(2, 3), "w": Weight(kernel), "layout": Weight(np.array(layout))}
    inputs["flat"] = Weight(np.array([2]))
    assert_same(run(nodes, inputs, dynamic=True), [inputs["x"].reshape(3, 2)])
