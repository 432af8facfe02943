"""The rewrites in a model that `optimized_model_filepath` writes, each beside its lookalikes."""

import numpy as np
import onnx
import pytest
from models import floats, sample
from rewriting import body_of, operators, parse, round_trip, save, weights_of

X = floats(2, 3)
YES, NO = np.array(True), np.array(False)
WEIGHTS = {
    "w": floats(3),
    "unused": floats(3),
    "half": floats(3).astype(np.float16),
    "table": floats(4000, 3),
    "half_table": floats(3, 4000).astype(np.float16),
    "codes": sample(np.int8, 3),
    "scale": np.array(0.5, np.float32),
    "rows": np.array([7, 9]),
    "zero": np.array([0]),
    "one": np.array([1]),
    "wide": np.array([3, 4000]),
    "tall": np.array([4000, 3]),
    "narrow": np.array([3, 4]),
    "yes": YES,
}


def model_of(nodes, outputs="y", opset=21):
    declared = ", ".join(f"float[?,?] {name}" for name in outputs.split())
    return parse(f"(float[n,3] x, bool c) => ({declared}) {{ {nodes} }}", opset=opset, **WEIGHTS)


def optimized(tmp_path, *model, **options):
    feeds = {"x": X, "c": YES}, {"x": X, "c": NO}
    return round_trip(model_of(*model), tmp_path, *feeds, **options).graph


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        # Constants.
        ("a = Neg(w) b = Exp(a) y = Add(x, b)", "Add"),
        ("a = Unsqueeze(half, zero) b = Cast <to = 1> (a) y = Add(x, b)", "Add"),
        ("t = Transpose(table) y = MatMul(x, t)", "MatMul"),
        ("t = ConstantOfShape(narrow) y = MatMul(x, t)", "MatMul"),
        (
            "a, b = Split <num_outputs = 2> (table) t = Sub(a, b) y = Gemm <transB = 1> (x, t)",
            "Gemm",
        ),
        ("y = Neg(table)", ""),
        # What would round a result early, make the file larger, or hide how it is quantised.
        ("a = Max(half, half) b = Cast <to = 1> (a) y = Add(x, b)", "Max Cast Add"),
        ("t = ConstantOfShape(wide) y = MatMul(x, t)", "ConstantOfShape MatMul"),
        ("t = Expand(w, tall) y = Gemm <transB = 1> (x, t)", "Expand Gemm"),
        ("t = Cast <to = 1> (half_table) y = MatMul(x, t)", "Cast MatMul"),
        ("t = Transpose(table) p = MatMul(x, t) y = MatMul(p, table)", "Transpose MatMul MatMul"),
        ("t = DequantizeLinear(codes, scale) y = Add(x, t)", "DequantizeLinear Add"),
        # Sizes, of which only the second is static.
        ("s = Shape(x) k = Gather(s, one) f = Cast <to = 1> (k) y = Mul(x, f)", "Mul"),
        (
            "s = Shape(x) k = Gather(s, zero) f = Cast <to = 1> (k) y = Mul(x, f)",
            "Shape Gather Cast Mul",
        ),
        # What does nothing.
        ("a = Identity(x) b = Dropout(a) d = Neg(b) y = Identity(d)", "Neg"),
        ("y = Identity(x)", "Identity"),
        ("a, m = Dropout(x) y = Where(m, a, w)", "Dropout Where"),
        ("a = Exp(x) b = Neg(a) y = Abs(x)", "Abs"),
        # Repeats.
        ("a = Exp(x) b = Exp(x) d = Neg(a) e = Neg(b) y = Add(d, e)", "Exp Neg Add"),
        ("a = Elu <alpha = 1.0> (x) b = Elu <alpha = 2.0> (x) y = Add(a, b)", "Elu Elu Add"),
    ],
)
def test_what_is_left(nodes, left, tmp_path):
    assert operators(optimized(tmp_path, nodes)) == left


def test_only_the_weights_that_are_read_are_written(tmp_path):
    assert list(weights_of(optimized(tmp_path, "a = Neg(w) y = Add(x, a)"))) == ["a"]


def test_nothing_is_rewritten_unless_it_is_asked_for(tmp_path):
    graph = optimized(tmp_path, "a = Neg(w) b = Identity(a) y = Add(x, b)", optimize=False)

    assert operators(graph) == "Neg Identity Add"


def test_repeats_that_are_both_outputs_stay_apart(tmp_path):
    assert operators(optimized(tmp_path, "y = Neg(x) z = Neg(x)", "y z")) == "Neg Neg"


def test_old_operators_keep_their_forms(tmp_path):
    nodes = "u = Unsqueeze <axes = [0]> (w) a = Add(x, u) y = ReduceSum <axes = [1]> (a)"

    graph = optimized(tmp_path, nodes, "y", 9)

    assert operators(graph) == "Add ReduceSum"
    assert graph.node[1].attribute[0].name == "axes"


def test_a_fixed_size_is_folded(tmp_path):
    nodes = "s = Shape(x) y = Expand(w, s)"

    assert operators(optimized(tmp_path, nodes)) == "Shape Expand"
    assert operators(optimized(tmp_path, nodes, sizes={"n": 2})) == ""


@pytest.mark.parametrize("draw", ["RandomUniformLike(w)", "Dropout(w, scale, yes)"])
def test_random_operators_are_neither_folded_nor_merged(draw, tmp_path):
    save(model_of(f"a = {draw} b = {draw} y = Sum(x, a, b)"), tmp_path / "saved.onnx")

    assert len(onnx.load(tmp_path / "saved.onnx").graph.node) == 3


def choice(condition, then, otherwise):
    return f"""y = If({condition}) <then_branch = a () => (float[?,?] r) {{ {then} }},
                                    else_branch = b () => (float[?,?] r) {{ {otherwise} }}>"""


def test_bodies_are_optimized_with_what_is_known_outside(tmp_path):
    branches = "dead = Neg(e) k = Neg(w) r = Add(x, k)", "s = Shape(w) r = Expand(x, s)"

    graph = optimized(tmp_path, "e = Exp(x) " + choice("c", *branches))

    assert operators(graph) == "If"
    assert not graph.initializer
    assert operators(body_of(graph.node[0], "then_branch")) == "Add"
    assert operators(body_of(graph.node[0], "else_branch")) == "Expand"


def test_a_body_does_not_copy_an_outer_weight(tmp_path):
    branches = "r = Neg(table)", "r = Gather(table, rows)"

    graph = optimized(tmp_path, choice("c", *branches))

    assert list(weights_of(graph)) == ["table"]
    assert operators(body_of(graph.node[0], "then_branch")) == "Neg"
    assert operators(body_of(graph.node[0], "else_branch")) == ""


@pytest.mark.parametrize(("axis", "left"), [("one", "Add"), ("zero", "Shape Gather Equal If")])
def test_an_if_becomes_its_branch_when_that_is_known(axis, left, tmp_path):
    test = f"s = Shape(x) k = Gather(s, {axis}) single = Equal(k, one) "
    branches = "r = Neg(x)", "t = Neg(w) r = Add(x, t)"

    assert operators(optimized(tmp_path, test + choice("single", *branches))) == left


def test_the_declared_shape_of_a_carried_value_is_not_folded(tmp_path):
    model = parse("""(float[1] x, int64 n) => (float[?] y, int64[?,1] sizes) {
      y, sizes = Loop(n, "", x) <body = step (int64 i, bool go, float[1] s)
                                           => (bool on, float[?] t, int64[1] size) {
        on = Identity(go)
        size = Shape(s)
        t = Concat <axis = 0> (s, s)
      }>
    }""")

    saved = round_trip(model, tmp_path, {"x": floats(1), "n": np.array(1)})

    assert "Shape" in operators(body_of(saved.graph.node[0], "body"))


def test_a_declared_size_that_folding_disproves_is_left_open(tmp_path):
    graph = "(float[2,3] x) => (float[5,2] y) { s = Abs(turned) y = Reshape(x, s) }"
    model = parse(graph, turned=np.array([3, 2]))
    onnx.checker.check_model(model, full_check=True)

    saved = round_trip(model, tmp_path, {"x": X})

    assert saved.graph.output[0].type == onnx.helper.make_tensor_type_proto(1, [None, 2])
