"""The registry against onnx's schemas: every operator, at every opset, for every type."""

from collections import defaultdict

import numpy as np
import onnx
import pytest
from known_failures import KNOWN_FAILURES
from onnx import TensorProto, defs
from onnx_cases import inference_cases

from tests.python.models import floats, load, make_model, node

REFUSAL = "Redshank cannot run this model"
OLDEST_OPSET = {"": 7, "ai.onnx.ml": 1}
TENSOR_TYPES = {f"tensor({name.lower()})": number for name, number in TensorProto.DataType.items()}


def refusal_of(model):
    """The reason, if the model is refused as unsupported rather than as wrong."""
    try:
        load(model)
    except Exception as error:
        return str(error) if REFUSAL in str(error) else None
    return None


@pytest.mark.parametrize("domain", OLDEST_OPSET)
def test_every_operator_is_known_at_every_opset(domain):
    unknown = []
    for schema in defs.get_all_schemas_with_history():
        if schema.domain != domain:
            continue
        model = make_model([node(schema.name, "x", "y", domain=domain)], {"x": floats(1)})
        (opset,) = (entry for entry in model.opset_import if entry.domain == domain)
        opset.version = max(schema.since_version, OLDEST_OPSET[domain])
        if "the operator" in (refusal_of(model) or ""):
            unknown.append(f"{schema.name} {opset.version}")
    assert not unknown


@pytest.fixture(scope="module")
def examples():
    """For each operator, onnx's cases that are one node over tensors."""
    found = defaultdict(list)
    for case in inference_cases():
        graph = case.model.graph
        is_plain = all(
            value.type.HasField("tensor_type") for value in [*graph.input, *graph.output]
        )
        if len(graph.node) != 1 or not is_plain or graph.initializer or case.name in KNOWN_FAILURES:
            continue
        (only,) = graph.node
        has_body = any(attribute.HasField("g") for attribute in only.attribute)
        if only.domain in OLDEST_OPSET and not has_body and "_expanded" not in case.name:
            found[only.op_type].append(case)
    return found


def schema_of(model):
    (only,) = model.graph.node
    (version,) = (entry.version for entry in model.opset_import if entry.domain == only.domain)
    return defs.get_schema(only.op_type, version, only.domain)


def inputs_of_type(model, variable):
    """The names of the node's inputs whose type the schema calls `variable`."""
    formal = schema_of(model).inputs
    names = enumerate(model.graph.node[0].input)
    return {n for i, n in names if n and formal[min(i, len(formal) - 1)].type_str == variable}


def retyped(model, names, element_type):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for value in copy.graph.input:
        if value.name in names:
            value.type.tensor_type.elem_type = element_type
    for value in copy.graph.output:
        value.ClearField("type")
    return copy


def test_no_type_that_a_schema_allows_is_refused(examples):
    """One form of the operator must take it: there is no sum of strings, but they do scatter."""
    refused = set()
    for cases in examples.values():
        allowed, served = set(), set()
        for model in (case.model for case in cases):
            schema = schema_of(model)
            for constraint in schema.type_constraints:
                names = inputs_of_type(model, constraint.type_param_str)
                for name in TENSOR_TYPES.keys() & set(
                    constraint.allowed_type_strs if names else ()
                ):
                    use = schema.name, constraint.type_param_str, name
                    allowed.add(use)
                    if use not in served and not refusal_of(
                        retyped(model, names, TENSOR_TYPES[name])
                    ):
                        served.add(use)
        refused |= allowed - served

    assert refused == {
        ("Col2Im", "T", "tensor(string)"),  # It adds up the blocks that overlap.
        ("DequantizeLinear", "T2", "tensor(float8e8m0)"),  # Unless `output_dtype` is another.
    }


def test_float32_cases_give_their_answers_in_float64(examples):
    exempt = {"BitCast", "Cast", "CastLike"}  # The type is what they are about.

    checked, failures = 0, []
    for case in (case for name in examples.keys() - exempt for case in examples[name]):
        inputs, outputs = case.data_sets[0]
        feed = dict(zip((value.name for value in case.model.graph.input), inputs, strict=True))
        names = set()
        for constraint in schema_of(case.model).type_constraints:
            if "tensor(double)" in constraint.allowed_type_strs:
                names |= inputs_of_type(case.model, constraint.type_param_str)
        names = {name for name in names if feed[name].dtype == np.float32}
        if not names:
            continue

        checked += 1
        feed |= {name: feed[name].astype(np.float64) for name in names}
        try:
            actual = load(retyped(case.model, names, TensorProto.DOUBLE)).run(None, feed)
            for got, wanted in zip(actual, outputs, strict=True):
                if wanted.dtype.kind == "f":
                    # The expected values carry float32's rounding of their largest terms.
                    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
                    np.testing.assert_allclose(got, wanted, case.rtol, 1e-6 * scale)
                else:
                    np.testing.assert_array_equal(got, wanted)
        except Exception as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:200]}")

    assert not failures, "\n".join(failures)
    assert checked > 500
