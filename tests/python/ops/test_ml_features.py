import math

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.python.models import assert_same, floats, load, make_model, node, one_node, run, sample
from tests.python.ops.classical import DOMAIN, check_ml, check_ml_error, f32, strings

NAN = math.nan
each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])


@pytest.mark.parametrize(
    "x", [floats(3, 4), sample(np.int64, 2, 3, 4), floats(0, 4), strings([list("abcd")])]
)
def test_features_are_extracted_from_the_last_axis(x):
    check_ml("ArrayFeatureExtractor", x, [[3, 0], [0, 1]], expected=x[..., [3, 0, 0, 1]])


def test_features_of_a_vector_make_one_row():
    check_ml("ArrayFeatureExtractor", f32([1, 2, 3]), 2, expected=f32([[3]]))


@pytest.mark.parametrize("index", [-1, 3])
def test_a_feature_must_be_in_range(index):
    check_ml_error(f"index {index} among 3", "ArrayFeatureExtractor", floats(2, 3), [index])


@each_type
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 5)])
def test_binarizer(dtype, shape):
    x = sample(dtype, *shape)
    check_ml("Binarizer", x, threshold=0.5, expected=np.asarray(x > 0.5, dtype))


def test_binarizer_compares_exactly():
    check_ml("Binarizer", [2**60, 2**60 + 1], threshold=2.0**60, expected=np.array([0, 1]))
    check_ml("Binarizer", f32([NAN, 0, 1e-40]), expected=f32([0, 0, 1]))


def test_feature_vectorizer_cuts_and_pads():
    inputs = np.array([[1, 2, 3], [4, 5, 6]]), np.array([[0.5], [1.5]])
    expected = f32([[1, 2, 0.5, 0], [4, 5, 1.5, 0]])

    check_ml("FeatureVectorizer", *inputs, inputdimensions=[2, 2], expected=expected)
    check_ml("FeatureVectorizer", f32([1, 2]), inputdimensions=[2], expected=f32([[1, 2]]))
    check_ml_error("as many rows", "FeatureVectorizer", *inputs, f32([1]), inputdimensions=[1] * 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("missing", "values", "expected"),
    [(NAN, [7.0, 8.0], [[7, 0], [1, 8]]), (0.0, [7.0], [[NAN, 7], [1, NAN]])],
)
def test_imputing_floats(dtype, missing, values, expected):
    x = np.array([[NAN, 0], [1, NAN]], dtype)
    attributes = {"replaced_value_float": missing, "imputed_value_floats": values}

    check_ml("Imputer", x, expected=np.array(expected, dtype), **attributes)


def test_imputing_integers():
    attributes = {"replaced_value_int64": 2**60, "imputed_value_int64s": [2**55 + 1]}

    check_ml("Imputer", [2**60, 2**60 + 1], expected=np.array([2**55, 2**60]) + 1, **attributes)
    check_ml("Imputer", np.int32([0, 1]), expected=np.int32([0, 1]), **attributes)
    check_ml_error("needs 'imputed_value_floats'", "Imputer", floats(2), **attributes)


@each_type
@pytest.mark.parametrize(("norm", "divisor"), [("MAX", 3), ("L1", 7), ("L2", 5)])
def test_normalizer_leaves_a_row_of_zeros(dtype, norm, divisor):
    x = np.array([[3, -4], [0, 0]], dtype)

    check_ml("Normalizer", x, norm=norm, expected=f32(x / divisor), rtol=1e-7)


def test_normalizer_does_not_overflow():
    check_ml("Normalizer", f32([3e30, 4e30]), norm="L2", expected=f32([0.6, 0.8]), rtol=2e-7)


@each_type
@pytest.mark.parametrize(("offset", "scale"), [([1.0], [0.5]), ([1.0, 2.0, 3.0], [2.0, 4.0, 8.0])])
def test_scaler(dtype, offset, scale):
    x = sample(dtype, 6000, 3)
    check_ml("Scaler", x, offset=offset, scale=scale, expected=f32((x - f32(offset)) * f32(scale)))


def test_a_list_must_suit_the_features():
    check_ml_error("2 elements in 'scale'", "Scaler", floats(2, 1), scale=[1.0, 2.0])
    check_ml_error("2 elements in 'imputed", "Imputer", floats(3), imputed_value_floats=[1.0, 2.0])


def run_on_map(op_type, entries, key_type, value_type, **attributes):
    model = make_model([node(op_type, "x", "y", domain=DOMAIN, **attributes)], {})
    held = helper.make_tensor_type_proto(value_type, [])
    model.graph.input.append(
        helper.make_value_info("x", helper.make_map_type_proto(key_type, held))
    )
    return load(model).run(None, {"x": entries})


@pytest.mark.parametrize(
    ("entries", "attributes", "expected"),
    [
        ({5: 1.5, -2: 2.5}, {}, f32([[2.5, 1.5]])),
        ({}, {}, f32([[]])),
        ({5: 1.5, 2: -2.5}, {"cast_to": "TO_INT64"}, np.array([[-2, 1]])),
        ({1: "2.5", 0: "-1e3"}, {}, f32([[-1000, 2.5]])),
        ({2: 1.5, 3: 9.0}, {"map_form": "SPARSE", "max_map": 3}, f32([[0, 0, 1.5]])),
        (
            {1: 0.25},
            {"map_form": "SPARSE", "max_map": 2, "cast_to": "TO_STRING"},
            strings([["0", "0.25"]]),
        ),
    ],
)
def test_cast_map(entries, attributes, expected):
    has_text = any(isinstance(value, str) for value in entries.values())
    value_type = TensorProto.STRING if has_text else TensorProto.FLOAT

    actual = run_on_map("CastMap", entries, TensorProto.INT64, value_type, **attributes)

    assert_same(actual, [expected])


def test_a_sparse_cast_map_has_no_place_for_a_negative_key():
    with pytest.raises(Exception, match="no place for the key -1"):
        run_on_map("CastMap", {-1: 1.0}, TensorProto.INT64, TensorProto.FLOAT, map_form="SPARSE")


def test_dict_vectorizer_ignores_unknown_keys():
    text, integer = TensorProto.STRING, TensorProto.INT64

    counts = run_on_map(
        "DictVectorizer", {"b": 4, "?": 1}, text, integer, string_vocabulary=[*"ab"]
    )
    words = run_on_map("DictVectorizer", {7: "x"}, integer, text, int64_vocabulary=[7, 1])

    assert_same(counts + words, [np.array([[0, 4]]), strings([["x", ""]])])


def test_a_tensor_is_not_a_map():
    check_ml_error("cannot take 'x0'", "DictVectorizer", floats(2), int64_vocabulary=[1])


@pytest.mark.parametrize(
    "labels", [{"classlabels_strings": ["é", "a"]}, {"classlabels_int64s": [7, 1]}]
)
@pytest.mark.parametrize("x", [floats(3, 2), floats(2, 3).T, floats(2), floats(0, 2)])
def test_zip_map_makes_a_dict_of_each_row(labels, x):
    (keys,) = labels.values()

    (maps,) = run(*one_node("ZipMap", x, domain=DOMAIN, **labels))

    assert maps == [dict(zip(keys, row, strict=True)) for row in np.atleast_2d(x).tolist()]


def test_zip_map_needs_a_label_for_each_column():
    check_ml_error("has 1 labels", "ZipMap", floats(2, 2), classlabels_int64s=[1])
