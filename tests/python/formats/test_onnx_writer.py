"""What `optimized_model_filepath` keeps of a model, and the files that it writes."""

from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from declarations import (
    TINY_TYPES,
    every_value,
    map_of,
    optional_of,
    passing_on,
    sequence_of,
    tensor_of,
)
from models import NUMBERS, assert_same, floats, load, sample
from onnx import TensorProto, helper, numpy_helper
from rewriting import body_of, operators, parse, peer, round_trip, save, weights_of

from redshank import InferenceSession
from tests.python.conformance.onnx_cases import inference_cases

X = floats(2, 3)
YES, NO = np.array(True), np.array(False)


def product():
    graph = "(float[2,3] x) => (float[2,200] y) { p = MatMul(x, w) y = Add(p, b) }"
    return parse(graph, w=floats(3, 200), b=floats(200))


def test_onnx_node_cases_stay_valid_and_give_the_same(tmp_path):
    def is_plain(case):
        inputs, outputs = case.data_sets[0]
        return all(isinstance(value, np.ndarray) for value in [*inputs, *outputs])

    path = tmp_path / "saved.onnx"
    cases = [case for case in inference_cases() if case.kind == "node" and is_plain(case)]
    cases = [case for case in cases if "image_decoder" not in case.name][::7]
    assert len(cases) > 200
    for case in cases:
        names = [info.name for info in case.model.graph.input]
        feed = dict(zip(names, case.data_sets[0][0], strict=True))
        save(case.model, path)

        onnx.checker.check_model(path, full_check=True)
        expected = load(case.model).run(None, feed)
        actual = InferenceSession(path).run(None, feed)
        assert_same(actual, expected, rtol=case.rtol, atol=case.atol, label=case.name)


def test_weights_of_every_type_are_written_exactly(tmp_path):
    arrays = [sample(dtype, 2, 3) for dtype in [*NUMBERS, np.bool_, np.float16, np.complex128]]
    arrays += [every_value(dtype)[1:] for dtype in TINY_TYPES]  # An odd number leaves spare bits.
    arrays += [X.astype(ml_dtypes.bfloat16), floats(0, 3), floats()]
    weights = {f"w{i}": array for i, array in enumerate(arrays)}
    weights["words"] = np.array([["", "a\0b"], ["größe", "x" * 300]], object)
    model = parse("() => () {}", **weights)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, weights))

    save(model, tmp_path / "saved.onnx")

    saved = onnx.load(tmp_path / "saved.onnx")
    onnx.checker.check_model(saved, full_check=True)
    assert list(saved.graph.initializer) == list(model.graph.initializer)


@pytest.mark.parametrize(
    "declared",
    [
        tensor_of(TensorProto.FLOAT, ["batch", None, 0, 3]),
        tensor_of(TensorProto.STRING, []),
        tensor_of(TensorProto.INT8),
        optional_of(sequence_of(tensor_of(TensorProto.FLOAT, ["n"]))),
        sequence_of(map_of(TensorProto.STRING, tensor_of(TensorProto.DOUBLE))),
        helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [9, "n"]),
        helper.make_tensor_type_proto(TensorProto.FLOAT, [1, 3], ["DATA_BATCH", "DATA_CHANNEL"]),
    ],
    ids=["sizes", "scalar", "any rank", "optional", "maps", "sparse", "denoted axes"],
)
def test_declarations_are_kept(declared, tmp_path):
    declared.denotation = "IMAGE"
    model = passing_on(declared)

    save(model, tmp_path / "saved.onnx")

    assert onnx.load(tmp_path / "saved.onnx").graph == model.graph


def test_metadata_and_hints_are_kept(tmp_path):
    model = onnx.shape_inference.infer_shapes(product())
    model.producer_name, model.producer_version, model.domain = "maker", "1.2", "org.example"
    model.model_version, model.doc_string, model.graph.doc_string = 0, "größe", "a graph"
    helper.set_model_props(model, {"labels": "cat\ndog", "nothing": ""})
    for node in model.graph.node:
        node.ClearField("domain")

    assert round_trip(model, tmp_path, {"x": X}) == model
    assert model.graph.value_info


def test_a_weight_that_a_run_may_replace_still_may_be(tmp_path):
    graph = "(float[2,3] x, float[3] w) => (float[2,3] y) { n = Neg(w) y = Add(x, n) }"
    model = parse(graph, w=floats(3))

    saved = round_trip(model, tmp_path, {"x": X}, {"x": X, "w": floats(3, seed=1)})

    assert operators(saved.graph) == "Neg Add"


def test_a_weight_that_an_old_model_had_to_list_stays_a_constant(tmp_path):
    graph = "(float[2,3] x, float[3] w) => (float[2,3] y) { n = Neg(w) y = Add(x, n) }"
    model = parse(graph, opset=8, w=floats(3))
    model.ir_version = 3

    saved = round_trip(model, tmp_path, {"x": X})

    assert [info.name for info in saved.graph.input] == ["x"]
    assert operators(saved.graph) == "Add"


def test_a_sparse_weight_stays_sparse(tmp_path):
    model = parse("(float[2,3] x) => (float[2,1000] y) { y = MatMul(x, w) }")
    values = numpy_helper.from_array(floats(3), "w")
    indices = numpy_helper.from_array(np.array([0, 1500, 2999]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3, 1000]))

    save(model, tmp_path / "saved.onnx")

    assert (
        onnx.load(tmp_path / "saved.onnx").graph.sparse_initializer
        == model.graph.sparse_initializer
    )
    assert_same(peer(tmp_path / "saved.onnx").run(None, {"x": X}), load(model).run(None, {"x": X}))


@pytest.mark.parametrize("optimize", [False, True])
def test_outputs_may_be_inputs_weights_or_repeats(optimize, tmp_path):
    outputs = ", ".join(f"float[2,3] {name}" for name in "xwaabcd")
    model = parse(
        f"(float[2,3] x) => ({outputs}) {{ a = Neg(x) b, c = local.Both(x, a) d = Neg(x) }}",
        functions='<domain: "local", opset_import: ["": 21]> Both(p, q) => (p, q) {}',
        w=floats(2, 3, seed=1),
    )

    saved = round_trip(model, tmp_path, {"x": X}, optimize=optimize)

    assert list(saved.graph.output) == list(model.graph.output)


@pytest.mark.parametrize("optimize", [False, True])
def test_bodies_read_outer_values_and_hide_no_names(optimize, tmp_path):
    model = parse(
        """(float[2,3] x, int64 n, bool c) => (float[2,3] y, float[?,2,3] all) {
          t = Abs(x)
          y, all = local.Repeat(t, n, c, w)
        }""",
        functions="""<domain: "local", opset_import: ["": 21]> Repeat(x, n, c, y) => (last, all) {
          last, all = Loop(n, "", x) <body = step (int64 i, bool go, float[2,3] s)
                                               => (bool on, float[2,3] t, float[2,3] w) {
            on = Identity(go)
            t = If(c) <then_branch = a () => (float[2,3] r) { r = Add(s, y) },
                       else_branch = b () => (float[2,3] r) { r = Identity(x) }>
            w = Identity(t)
          }>
        }""",
        w=floats(3),
    )
    feeds = [{"x": X, "n": np.array(n), "c": c} for n in (0, 3) for c in (YES, NO)]

    saved = round_trip(model, tmp_path, *feeds, optimize=optimize)

    assert operators(saved.graph) == "Abs Loop"
    assert body_of(saved.graph.node[1], "body").name == "step"


def test_a_loop_keeps_the_absent_inputs_that_its_schema_counts(tmp_path):
    model = parse("""(int64 n) => (int64[?] y) {
      y = Loop(n, "") <body = step (int64 i, bool go) => (bool on, int64 j) {
        on = Identity(go)
        j = Neg(i)
      }>
    }""")

    saved = round_trip(model, tmp_path, {"n": np.array(3)})

    assert saved.graph.node[0].input == ["n", ""]


def test_functions_are_inlined_under_names_of_their_own(tmp_path):
    model = parse(
        "(float[2,3] x) => (float[2,3] y) { t = local.F <a = 0.5> (x) y = local.F <a = 2.0> (t) }",
        functions="""<domain: "local", opset_import: ["": 21]> F <a> (x) => (y) {
          t = Neg(x)
          y = LeakyRelu <alpha: float = @a> (t)
        }""",
    )
    model.functions[0].node[0].name = "negate"

    saved = round_trip(model, tmp_path, {"x": X})

    assert operators(saved.graph) == "Neg LeakyRelu Neg LeakyRelu"
    assert not saved.functions


def test_a_function_keeps_its_own_opset(tmp_path):
    def at(opset):
        return parse(
            "(float[2,3,4] x) => (float[2,3,4] y) { y = local.F(x) }",
            opset=18,
            functions=f"""<domain: "local", opset_import: ["": {opset}]>
              F(x) => (y) {{ t = Add(x, x) y = Softmax(t) }}""",
        )

    feed = {"x": floats(2, 3, 4)}
    round_trip(at(14), tmp_path, feed)

    # Before opset 13, Softmax takes all the axes from the second on.
    save(at(11), tmp_path / "old.onnx")
    (y,) = InferenceSession(tmp_path / "old.onnx").run(None, feed)
    np.testing.assert_allclose(y.sum(axis=(1, 2)), 1, rtol=1e-5)


def test_fixed_sizes_reach_the_inputs_and_outputs(tmp_path):
    graph = "(float[n,m] x) => (float[n,m] y) { y = Neg(x) }"

    saved = round_trip(parse(graph), tmp_path, {"x": X}, sizes={"n": 2})

    expected = tensor_of(TensorProto.FLOAT, [2, "m"])
    assert saved.graph.input[0].type == saved.graph.output[0].type == expected


@pytest.mark.parametrize(("least_bytes", "external"), [(None, ["w"]), (0, ["w", "b"]), (2401, [])])
def test_weights_of_the_least_size_become_external(least_bytes, external, tmp_path):
    round_trip(product(), tmp_path, {"x": X}, data="weights.bin", least_bytes=least_bytes)

    saved = onnx.load(tmp_path / "saved.onnx", load_external_data=False)
    assert [w.name for w in saved.graph.initializer if w.external_data] == external
    assert (tmp_path / "weights.bin").exists() == bool(external)


def test_a_shape_never_becomes_external(tmp_path):
    graph = "(float[2,3] x) => (float[3,2] y) { y = Reshape(x, s) }"

    round_trip(parse(graph, s=np.array([3, 2])), tmp_path, {"x": X}, data="data", least_bytes=0)

    assert not (tmp_path / "data").exists()


def test_a_model_and_its_data_may_be_written_over(tmp_path):
    graph = "(float[2,3] x) => (float[2,2000] y) { t = Transpose(w) y = MatMul(x, t) }"
    w, path = floats(2000, 3), tmp_path / "model.onnx"
    onnx.save(parse(graph, w=w), path, save_as_external_data=True, location="data")
    path.chmod(0o600)

    save(path, path, data="data")

    assert_same(list(weights_of(onnx.load(path).graph).values()), [w.T])
    assert path.stat().st_mode & 0o777 == 0o600
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "model.onnx"]


@pytest.mark.parametrize(
    ("name", "data"), [("new.onnx", "data"), ("new.onnx", "model.onnx"), ("data", None)]
)
def test_a_new_model_may_not_ruin_the_original(name, data, tmp_path):
    onnx.save(product(), tmp_path / "model.onnx", save_as_external_data=True, location="data")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    with pytest.raises(Exception, match="the original model needs that file"):
        save(tmp_path / "model.onnx", tmp_path / name, data=data)

    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_writers_of_one_file_take_turns(tmp_path):
    model, path = product(), tmp_path / "saved.onnx"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: save(model, path, data="data"), range(40)))

    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "saved.onnx"]
    assert_same(InferenceSession(path).run(None, {"x": X}), load(model).run(None, {"x": X}))
