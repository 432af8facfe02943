import math

import numpy as np
import pytest

from tests.python.ops.classical import check_ml, check_ml_error, f32, strings, tensor

NAN = math.nan


def test_category_mapper_goes_both_ways():
    pairs = {"cats_strings": ["é", ""], "cats_int64s": [2**40, 3]}

    check_ml("CategoryMapper", strings(["", "e", "é"]), expected=np.array([3, -1, 2**40]), **pairs)
    check_ml("CategoryMapper", [2**40, 0], expected=strings(["é", "_Unused"]), **pairs)


def test_the_first_label_encoder_goes_by_position():
    settings = {"version": 1, "classes_strings": ["a", "b"], "default_string": "?"}

    check_ml("LabelEncoder", strings(["b", "c"]), expected=np.array([1, -1]), **settings)
    check_ml(
        "LabelEncoder", [[-1, 0], [1, 2]], expected=strings([["?", "a"], ["b", "?"]]), **settings
    )


@pytest.mark.parametrize(("version", "repeated"), [(2, "first"), (4, "last")])
def test_label_encoder_finds_nan_and_either_zero(version, repeated):
    check_ml(
        "LabelEncoder",
        f32([-NAN, -0.0, 1, 2]),
        expected=strings(["nan", "zero", repeated, "_Unused"]),
        version=version,
        keys_floats=[1.0, NAN, 0.0, 1.0],
        values_strings=["first", "nan", "zero", "last"],
    )


@pytest.mark.parametrize("key_type", [np.int16, np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("value_type", [np.int16, np.float64])
def test_label_encoder_with_tensors(key_type, value_type):
    x = np.arange(3000) % 3
    check_ml(
        "LabelEncoder",
        x.astype(key_type),
        expected=np.array([9, 5, 4], value_type)[x],
        version=4,
        keys_tensor=tensor([2, 1], key_type),
        values_tensor=tensor([4, 5], value_type),
        default_tensor=tensor([9], value_type),
    )


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("2 keys but 1 values", {"keys_int64s": [1, 2]}),
        ("keys of string, but its input is int64", {"keys_int64s": None, "keys_strings": ["a"]}),
        ("cannot have both", {"values_int64s": [1]}),
        ("needs one float32 as 'default_tensor'", {"default_tensor": tensor([1])}),
    ],
)
def test_malformed_label_encoders(message, changes):
    attributes = {"keys_int64s": [1], "values_floats": [1.0]} | changes

    check_ml_error(message, "LabelEncoder", [1], version=4, **attributes)


def test_one_hot_encoder():
    hot = f32([[0, 1], [0, 0], [1, 0]])

    check_ml("OneHotEncoder", strings(["b", "c", "a"]), cats_strings=["a", "b"], expected=hot)
    check_ml("OneHotEncoder", [[-1, 2**32, 0]], cats_int64s=[0, -1], expected=hot[None])
    check_ml("OneHotEncoder", f32([-1.5, NAN, 0.5]), cats_int64s=[0, -1], expected=hot)
    check_ml_error("unknown category", "OneHotEncoder", [0, 1], cats_int64s=[0], zeros=0)
    check_ml_error("cannot look up string", "OneHotEncoder", strings(["a"]), cats_int64s=[0])
