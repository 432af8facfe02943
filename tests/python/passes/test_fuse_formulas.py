import pytest

from tests.python.models import check, floats, sample
from tests.python.steps import CLOSE, check_steps, scalar, spell, steps_of, weights

INPUTS = {
    "x": floats(3, 5, 70),
    "z": floats(3, 5, 70, seed=1),
    "row": weights(70),
    "column": floats(5, 1),
    "low": scalar(-0.5),
    "two": scalar(2),
    "wide": sample("float64", 70),
}


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Sub x z a; Abs a b; Sqrt b y", "Formula"),
        ("Neg x a; Sub z a y", "Formula"),
        ("Tanh x a; Exp z b; Div a b y", "Formula"),
        ("Sub x row a; Mul a a b; Add b column y", "Formula"),
        ("Clip x low two a; Pow a two b; Max b z column y", "Formula"),
        ("Sum x z row a; PRelu a column b; Min b x y", "Formula"),
        ("Exp column a; Mul x a y", "Exp Mul"),
        ("Exp x a; Softmax a b; Add a b y", "Exp Softmax Add"),
        ("Neg wide a; Abs a y", "Neg Abs"),
    ],
)
def test_joins_elementwise_steps_unless_work_would_be_repeated(text, steps):
    check_steps(spell(text), INPUTS, steps)


def test_a_graph_output_ends_a_formula():
    check_steps(spell("Exp x a; Neg a b; Abs b y"), INPUTS, "Exp Formula", outputs=["a", "y"])


def test_a_long_chain_is_cut_into_a_few_formulas():
    nodes = spell("Neg x t0;" + ";".join(f"Sub z t{i} t{i + 1}" for i in range(50)))
    assert 1 < len(steps_of(nodes, INPUTS)) <= 5
    check(nodes, INPUTS, **CLOSE)
