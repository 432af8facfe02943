import numpy as np
import pytest
from onnx import helper

from tests.python.models import MICROSOFT, assert_same, floats, load, make_model, node
from tests.python.ops.microsoft import (
    check_error_at_load,
    check_float16,
    check_fused,
    check_fused_steps,
)
from tests.python.steps import weights

each_variant = pytest.mark.parametrize(
    ("op_type", "biased", "attributes"),
    [
        ("Gelu", False, {}),
        ("BiasGelu", True, {}),
        ("FastGelu", False, {}),
        ("FastGelu", True, {}),
        ("QuickGelu", False, {}),
        ("QuickGelu", False, {"alpha": -0.5}),
    ],
)


@each_variant
@pytest.mark.parametrize("shape", [(7,), (2, 3, 37), (2, 0, 4)])
def test_results(op_type, biased, attributes, shape):
    bias = [floats(shape[-1], seed=1)] if biased else []
    check_fused(op_type, 3 * floats(*shape), *bias, **attributes)


@each_variant
def test_float16(op_type, biased, attributes):
    check_float16(op_type, floats(3, 9), *[weights(9)] * biased, **attributes)


@each_variant
def test_each_joins_the_product_before_it(op_type, biased, attributes):
    nodes = [
        node("MatMul", "x w", "p"),
        node(op_type, "p b" if biased else "p", "y", domain=MICROSOFT, **attributes),
    ]
    inputs = {"x": floats(2, 5, 8), "w": weights(8, 12, depth=8), "b": weights(12)}
    check_fused_steps(nodes, inputs, "Linear")


@pytest.mark.parametrize("op_type", ["BiasGelu", "FastGelu"])
def test_bias_must_span_the_last_axis(op_type):
    check_error_at_load(r"'x1' \(1\) to have the shape \(3\)", op_type, floats(2, 3), floats(1))


def test_model_may_import_domains_that_no_node_uses():
    x = floats(3)
    model = make_model([node("Neg", "x", "y")], {"x": x})
    for domain in ("com.microsoft.nchwc", "ai.onnx.training", "org.pytorch.aten"):
        model.opset_import.append(helper.make_opsetid(domain, 1))
    assert_same(load(model).run(None, {"x": x}), [np.negative(x)])
