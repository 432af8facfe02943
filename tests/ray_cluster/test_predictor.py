"""The predictor as a function of tables, with no cluster."""

import numpy as np
import pyarrow as pa
import pytest
from onnx import TensorProto, helper

from redshank.ray import Predictor
from tests.python.models import floats, make_model, node

X = floats(5, 2, 3)


def negation(shape, element=TensorProto.FLOAT, op_type="Neg"):
    model = make_model([node(op_type, "x", "y")], {"x": X})
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", element, shape))
    return model.SerializeToString()


@pytest.mark.parametrize(
    "column",
    [X.tolist(), X.reshape(5, 6).tolist(), pa.FixedShapeTensorArray.from_numpy_ndarray(X)],
    ids=["nested", "flat", "tensors"],
)
@pytest.mark.parametrize("rows", ["n", 1, 2, 8])
def test_each_row_gets_its_result(column, rows):
    ids = [2**62 + 1, None, 3, 4, 5]
    result = Predictor(negation([rows, 2, 3]))(pa.table({"x": column, "id": ids}).slice(1))
    assert result.to_pydict() == {"id": ids[1:], "y": (-X[1:]).tolist()}


def test_columns_can_be_chosen():
    predictor = Predictor(negation(["n", 1]), columns={"x": "a"}, keep=["a"])
    assert predictor(pa.table({"a": [1, 2], "b": [3, 4]})).to_pydict() == {
        "a": [1, 2],
        "y": [[-1], [-2]],
    }


def test_no_rows_give_no_rows():
    assert len(Predictor(negation(["n"]))(pa.table({"x": [1.0], "id": [1]}).slice(1))) == 0


def test_text_stays_text():
    texts = ["007", "=1+1", "é"]
    predictor = Predictor(negation(["n"], TensorProto.STRING, "Identity"))
    assert predictor(pa.table({"x": texts}))["y"].to_pylist() == texts


def test_a_classifiers_maps_become_structs():
    zip_map = node("ZipMap", "x", "y", domain="ai.onnx.ml", classlabels_int64s=[3, 7])
    model = make_model([zip_map], {"x": floats(1, 2)}).SerializeToString()
    assert Predictor(model)(pa.table({"x": [[0.25, 0.75]]}))["y"].to_pylist() == [
        {"3": 0.25, "7": 0.75}
    ]


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"z": [[1]]}, "No column is called 'x'"),
        ({"x": [[1], [1, 2]]}, "lists of 1 and 2 values"),
        ({"x": [[1], None]}, "Column 'x' has nulls"),
        ({"x": [[1], [None]]}, "Column 'x' has nulls"),
        ({"x": [[1.5]]}, "cannot hold"),
        ({"x": [[2**40]]}, "cannot hold"),
        ({"x": [["1"]]}, "cannot hold"),
        ({"x": [[1]], "y": [1]}, "both called 'y'"),
    ],
)
def test_a_mistake_is_named(table, fault):
    with pytest.raises(ValueError, match=fault):
        Predictor(negation(["n", "m"], TensorProto.INT32))(pa.table(table))


def test_an_output_needs_a_row_for_each_input():
    with pytest.raises(ValueError, match="an entry for each of 3 rows"):
        Predictor(negation(["n"], op_type="ReduceSum"))(pa.table({"x": np.ones(3)}))
