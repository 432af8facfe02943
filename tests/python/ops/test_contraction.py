import numpy as np
import pytest

from tests.python.models import (
    NUMBERS,
    Weight,
    assert_same,
    check_operator,
    check_operator_error,
    feed_of,
    floats,
    load,
    make_model,
    node,
    one_node,
    run,
    sample,
)
from tests.python.steps import check_steps, weights, without_shapes


def operands(shapes, dtype=np.float32):
    """Small whole numbers, so that every order of summing gives the same result."""
    return [(sample(np.int8, *s, seed=i) // 25).astype(dtype) for i, s in enumerate(shapes)]


EQUATIONS = [
    ("->", [()]),
    ("ij->ji", [(3, 4)]),
    ("ba", [(3, 4)]),
    ("aB", [(3, 4)]),
    ("ij->", [(30, 40)]),
    ("ijk->j", [(3, 4, 5)]),
    ("ij->i", [(3, 1)]),
    ("ii", [(5, 5)]),
    ("...ii->...i", [(2, 3, 3)]),
    ("iji->j", [(3, 4, 3)]),
    ("i,i", [(7,), (7,)]),
    ("i,j", [(3,), (4,)]),
    (",ij->ji", [(), (3, 4)]),
    ("ij,ij->ij", [(3, 4), (3, 4)]),
    ("ij,ij->i", [(3, 4), (3, 4)]),
    ("ij,j", [(9, 4), (4,)]),
    ("i j, j k -> k i", [(9, 4), (4, 70)]),
    ("bqhd,bkhd->bhqk", [(2, 5, 3, 4), (2, 6, 3, 4)]),
    ("bhqk,bkhd->bqhd", [(2, 3, 5, 6), (2, 6, 3, 4)]),
    ("abcd,dbef->faec", [(2, 3, 4, 5), (5, 3, 2, 3)]),
    ("bsd,dhk->bshk", [(2, 3, 8), (8, 2, 4)]),
    ("bshk,hkd->bsd", [(2, 3, 2, 4), (2, 4, 8)]),
    ("ia,bj->ij", [(2, 3), (4, 5)]),
    ("iij,jkk->ik", [(3, 3, 4), (4, 2, 2)]),
    ("...ij,...jk", [(2, 1, 3, 4), (1, 5, 4, 2)]),
    ("i...j,j...->...i", [(2, 6, 3, 4), (4, 3)]),
    ("ij,jk->ik", [(3, 1), (4, 5)]),
    ("bij,bjk->bik", [(1, 3, 4), (2, 4, 5)]),
    ("i,j,ij->", [(3,), (4,), (3, 4)]),
    ("ab,cd,bc,de->ea", [(2, 3), (4, 5), (3, 4), (5, 6)]),
    ("bi,oij,bj->bo", [(2, 3), (4, 3, 5), (2, 5)]),
    (",".join("i" * 15), [(3,)] * 15),
    ("ij,jk", [(3, 0), (0, 4)]),
    ("ij,jk", [(0, 3), (3, 4)]),
    ("ij,k->k", [(0, 3), (4,)]),
]


@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS)
def test_einsum_contracts(equation, shapes):
    *first, last = operands(shapes)
    expected = np.einsum(equation, *first, last)
    for final in (last, Weight(last)):
        check_operator("Einsum", *first, final, equation=equation, expected=expected)


@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS)
def test_einsum_needs_no_ranks_at_load(equation, shapes):
    nodes, inputs = one_node("Einsum", *operands(shapes), equation=equation)
    session = load(without_shapes(make_model(nodes, inputs), *inputs))
    assert_same(session.run(None, feed_of(inputs)), [np.einsum(equation, *inputs.values())])


@pytest.mark.parametrize("dtype", [*NUMBERS, np.float16])
@pytest.mark.parametrize("equation", ["ij,jk", "ij,jk->ijk", "ij,jk->"])
def test_einsum_serves_every_number_and_wraps(dtype, equation):
    a, b = operands([(3, 9), (9, 4)], dtype)
    if np.dtype(dtype).kind != "f":
        a = a + np.iinfo(dtype).max // 3
    check_operator("Einsum", a, b, equation=equation, expected=np.einsum(equation, a, b))


def test_einsum_sums_an_ellipsis_that_the_output_leaves_out():
    (x,) = operands([(2, 3, 4)])
    check_operator("Einsum", x, equation="...i->i", expected=x.sum((0, 1)))


def test_einsum_takes_pairs_in_an_order_that_keeps_them_small():
    """From left to right, this would make a tensor of 10**10 elements."""
    a, b, c, d = operands([(100_000,)] * 4, np.int64)
    assert_same(run(*one_node("Einsum", a, b, c, d, equation="i,j,i,j")), [(a @ c) * (b @ d)])


def test_einsum_is_the_same_on_any_number_of_threads():
    model = one_node(
        "Einsum", floats(4, 90, 70), floats(70, 4, 80), floats(80, 60), equation="bij,jbk,kl->lib"
    )
    alone = run(*model, threads=1)
    for threads in (2, 3, 7):
        assert_same(run(*model, threads=threads), alone)


@pytest.mark.parametrize("equation", ["bsd,dhk->bshk", "hkd,bsd->bshk"])
def test_einsum_packs_constant_weights(equation):
    names = "x w" if equation.startswith("bsd") else "w x"
    inputs = {"x": floats(2, 3, 4), "w": weights(4, 4, 4)}
    check_steps([node("Einsum", names, "y", equation=equation)], inputs, "Linear")


def test_attention_that_is_written_with_einsum_is_fused():
    nodes = [
        node("Einsum", "q k", "scores", equation="bqhd,bkhd->bhqk"),
        node("Softmax", "scores", "p"),
        node("Einsum", "p v", "y", equation="bhqk,bkhd->bqhd"),
    ]
    inputs = {"q": floats(2, 5, 3, 4), "k": floats(2, 6, 3, 4), "v": floats(2, 6, 3, 7)}
    check_steps(nodes, inputs, "Attend")


@pytest.mark.parametrize(
    ("message", "equation", "shapes"),
    [
        ("only letters and one ellipsis", "i1", [(2, 2)]),
        ("only letters and one ellipsis", "..i", [(2, 2)]),
        ("only letters and one ellipsis", "...i...", [(2, 2)]),
        ("only letters and one ellipsis", "i->i->i", [(2,)]),
        ("has 1 input.* takes 2", "i,i", [(2,)]),
        ("'i' twice in the output", "i->ii", [(2,)]),
        ("'j' in the output .* but in no input", "i->j", [(2,)]),
        ("names 2 axes of input 0, which has rank 3", "ij", [(2, 2, 2)]),
        ("names 2 axes of input 0, which has rank 1", "...ij", [(2,)]),
        ("cannot take a diagonal", "ii", [(1, 2)]),
        ("axis 0 of 'x1' .* size 2", "ij,ij->", [(2, 3), (3, 2)]),
    ],
)
def test_einsum_refuses_what_does_not_fit(message, equation, shapes):
    check_operator_error(message, "Einsum", *operands(shapes), equation=equation)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3, 2, 2), (300, 7, 7), (30, 30), (2, 0, 0), (0, 3, 3)]
)
def test_det_of_each_matrix(dtype, shape):
    x = sample(dtype, *shape)
    expected = np.asarray(np.linalg.det(x.astype(np.float64)), dtype)
    check_operator("Det", x, expected=expected, rtol=max(np.finfo(dtype).eps, 1e-10))


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[0, 1], [1, 0]], -1),
        ([[1, 2], [2, 4]], 0),
        ([[0, 1], [0, np.nan]], np.nan),
        (np.diag([2.0**800, 2.0**800, 2.0**-800, 2.0**-800]), 1),
    ],
)
def test_det_pivots_and_keeps_its_range(matrix, expected):
    check_operator("Det", np.array(matrix, np.float64), expected=np.float64(expected))


def test_det_refuses_what_is_no_square_matrix():
    check_operator_error("needs square matrices", "Det", floats(2, 3))
    check_operator_error("rank 2 or more", "Det", floats(2))
