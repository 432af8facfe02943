import itertools

import ml_dtypes
import numpy as np
import pytest

from tests.python.models import (
    Weight,
    assert_same,
    check_operator,
    check_operator_error,
    feed_of,
    floats,
    load,
    make_model,
    one_node,
    run,
    sample,
)
from tests.python.steps import CLOSE, weights, without_shapes

INTEGERS = [np.int32, np.int64, np.uint32, np.uint64]


def check_product(left, right):
    """Checks it with the right side constant, and with it fed."""
    a = floats(*left)
    b = weights(*right, depth=left[-1]).array
    expected = np.asarray(a.astype(np.float64) @ b, np.float32)
    for side in (Weight(b), b):
        check_operator("MatMul", a, side, expected=expected, **CLOSE)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((7,), (7, 19)),
        ((5, 7), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 3, 5, 7), (7,)),
        ((2, 3, 5, 7), (7, 33)),
        ((5, 7), (2, 3, 7, 4)),
        ((2, 1, 5, 7), (3, 7, 70)),
        ((3, 1, 9), (3, 9, 130)),
        ((1, 1), (1, 1)),
        ((9, 1), (1, 40)),
        ((40, 9), (9, 1)),
    ],
)
def test_multiplies_vectors_and_broadcasts_stacks(left, right):
    check_product(left, right)


@pytest.mark.parametrize("rows", range(1, 21))
def test_multiplies_any_few_rows(rows):
    check_product((rows, 37), (37, 83))


@pytest.mark.parametrize(("rows", "depth"), [(1, 3001), (2, 769), (5, 1537), (31, 2050)])
def test_sums_deep_products_in_blocks(rows, depth):
    check_product((rows, depth), (depth, 35))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((0, 4), (4, 3)),
        ((2, 4), (4, 0)),
        ((0, 2, 4), (4, 3)),
        ((1, 0), (0, 3)),
        ((2, 9, 0), (0, 20)),
        ((0,), (0,)),
        ((0, 4), (4,)),
        ((3, 0), (0,)),
    ],
)
def test_empty_sides_give_nothing_or_zeros(left, right):
    check_product(left, right)


@pytest.mark.parametrize("dtype", [np.float64, *INTEGERS])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((2, 1, 5, 7), (3, 7, 19)),
        ((31, 530), (530, 37)),
        ((4, 0), (0, 3)),
        ((0, 4), (4,)),
    ],
)
def test_multiplies_other_types(dtype, left, right):
    a, b = (sample(np.int8, *shape).astype(dtype) for shape in (left, right))
    for side in (Weight(b), b):
        check_operator("MatMul", a, side, expected=a @ b)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_exact_and_wrap(dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 9, 9), dtype)
    check_operator("MatMul", a, b, expected=a @ b)
    check_operator("Gemm", a, b, a, alpha=3.0, beta=-2.0, expected=3 * (a @ b) - a - a)


def test_gemm_truncates_integers_once_when_a_factor_is_a_fraction():
    a, b, c = np.array([[3], [-3]]), np.array([[1, 3]]), np.array([3, 1])
    check_operator("Gemm", a, b, c, alpha=0.5, beta=0.5, expected=np.array([[3, 5], [0, -4]]))


def test_float64_is_precise_and_the_same_on_any_number_of_threads():
    a, b = sample(np.float64, 150, 300), sample(np.float64, 300, 170)
    alone = run(*one_node("MatMul", a, b), threads=1)
    assert_same(alone, [a @ b], rtol=1e-12, atol=1e-12)
    for threads in (2, 3, 7):
        assert_same(run(*one_node("MatMul", a, b), threads=threads), alone)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_are_summed_in_float32(dtype):
    a, b = np.ones((2, 4096), dtype), np.ones((4096, 3), dtype)
    for side in (Weight(b), b):
        check_operator("MatMul", a, side, expected=np.full((2, 3), 4096, dtype))


@pytest.mark.parametrize("shape", [(7,), (7, 5), (2, 7, 5)])
def test_gemm_transposes_a_side_of_unknown_rank(shape):
    a, b = floats(*shape), floats(3, 7)
    nodes, inputs = one_node("Gemm", a, b, transA=1, transB=1)
    session = load(without_shapes(make_model(nodes, inputs, opset=29), "x0", "x1"))
    expected = (a.mT if a.ndim > 1 else a) @ b.T
    assert_same(session.run(None, feed_of(inputs)), [expected], **CLOSE)
    with pytest.raises(Exception, match="to have rank 2"):
        session.run(None, inputs | {"x1": floats(1, 3, 7)})


@pytest.mark.parametrize(("transpose_a", "transpose_b"), list(itertools.product([0, 1], repeat=2)))
@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (0.5, -2.0)])
def test_gemm_transposes_and_scales(transpose_a, transpose_b, alpha, beta):
    a = floats(7, 5) if transpose_a else floats(5, 7)
    b = weights(19, 7) if transpose_b else weights(7, 19)
    attributes = {"transA": transpose_a, "transB": transpose_b, "alpha": alpha, "beta": beta}
    check_operator("Gemm", a, b, weights(19), **attributes, **CLOSE)
    check_operator("Gemm", a, b.array, **attributes, **CLOSE)


@pytest.mark.parametrize("shape", [(), (1,), (19,), (1, 19), (5, 1), (5, 19)])
def test_gemm_broadcasts_its_addend(shape):
    for addend in (weights(*shape), floats(*shape)):
        check_operator("Gemm", floats(5, 7), weights(7, 19), addend, **CLOSE)


def test_gemm_ignores_its_addend_when_beta_is_zero():
    a, b = floats(2, 3), weights(3, 4)
    addend = np.full(4, np.nan, np.float32)
    check_operator("Gemm", a, b, addend, beta=0.0, expected=a @ b.array, **CLOSE)


@pytest.mark.parametrize(
    ("message", "op_type", "inputs"),
    [
        ("cannot multiply", "MatMul", [floats(2, 3), weights(4, 5)]),
        ("cannot multiply", "MatMul", [floats(2, 3), floats(4, 5)]),
        ("cannot multiply", "MatMul", [floats(2, 2, 3), floats(3, 3, 5)]),
        ("cannot multiply", "MatMul", [floats(), weights(1, 5)]),
        ("cannot multiply", "Gemm", [floats(2, 3), weights(4, 5)]),
        ("to have rank 2", "Gemm", [floats(1, 2, 3), weights(3, 5)]),
        ("cannot broadcast", "Gemm", [floats(2, 3), weights(3, 5), weights(4)]),
        ("cannot broadcast", "Gemm", [floats(2, 3), weights(3, 5), weights(2, 2, 5)]),
    ],
)
def test_refuses_shapes_that_do_not_fit(message, op_type, inputs):
    check_operator_error(message, op_type, *inputs)
