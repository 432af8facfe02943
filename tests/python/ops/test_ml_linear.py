import numpy as np
import pytest

from tests.python.models import floats, one_node, sample
from tests.python.ops.classical import (
    DOMAIN,
    at_version,
    check_ml,
    check_ml_error,
    f32,
    logistic,
    softmax,
    strings,
)
from tests.python.peer import peer_result

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


def listed(*shape, seed=1):
    return floats(*shape, seed=seed).ravel().tolist()


def check_against_ort(op_type, x, **attributes):
    with at_version(3):
        expected = peer_result(*one_node(op_type, x, domain=DOMAIN, **attributes))
    check_ml(op_type, x, expected=expected, **CLOSE, **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("shape", [(5,), (0, 5), (1, 5), (53, 5)])
def test_linear_regression(dtype, shape):
    x, weights, bias = sample(dtype, *shape), floats(19, 5), floats(19)
    attributes = {"coefficients": weights.ravel(), "intercepts": bias, "targets": 19}

    expected = f32(np.atleast_2d(x) @ weights.T + bias)
    check_ml("LinearRegressor", x, expected=expected, **CLOSE, **attributes)


def test_enough_rows_for_several_threads():
    x, weights = floats(500, 64), floats(30, 64)
    attributes = {"coefficients": weights.ravel(), "targets": 30, "post_transform": "LOGISTIC"}

    check_ml("LinearRegressor", x, expected=logistic(x @ weights.T), **CLOSE, **attributes)


def test_a_linear_classifier_chooses_before_its_transform():
    x = f32([[100, 101], [3, -1]])
    expected = [strings(["b", "a"]), logistic([[100, 101, 0], [3, -1, 0]])]
    attributes = {"coefficients": f32([1, 0, 0, 1, 0, 0]), "classlabels_strings": list("abc")}

    options = {"expected": expected, "output_count": 2, "post_transform": "LOGISTIC"}
    check_ml("LinearClassifier", x, **options, **CLOSE, **attributes)


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
@pytest.mark.parametrize(("vectors", "labels"), [(1, [5, 7]), (2, [5, 7]), (3, [2**40, -1, 0])])
def test_linear_classifiers_match_ort(transform, vectors, labels):
    check_against_ort(
        "LinearClassifier",
        floats(30, 4),
        output_count=2,
        coefficients=listed(vectors, 4),
        intercepts=listed(vectors),
        classlabels_ints=labels,
        post_transform=transform,
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("one_class", [0, 1])
def test_support_vector_regression_matches_ort(kernel, one_class):
    check_against_ort(
        "SVMRegressor",
        floats(27, 3),
        n_supports=21,
        support_vectors=listed(21, 3),
        coefficients=listed(21),
        rho=[0.25],
        kernel_type=kernel,
        kernel_params=[0.3, 0.5, 3.0 + one_class],
        one_class=one_class,
    )


def machine(sizes, kernel="RBF", probabilities=False):
    contests = len(sizes) * (len(sizes) - 1) // 2
    attributes = {
        "output_count": 2,
        "classlabels_strings": list("wxyz")[: len(sizes)],
        "vectors_per_class": sizes,
        "support_vectors": listed(sum(sizes), 3),
        "coefficients": listed(len(sizes) - 1, sum(sizes), seed=2),
        "rho": listed(contests),
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, 2.0],
    }
    calibration = {"prob_a": [-1.5] * contests, "prob_b": listed(contests, seed=3)}
    return attributes | calibration if probabilities else attributes


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("sizes", [[9, 12], [3, 1, 11, 4]])
@pytest.mark.parametrize("probabilities", [False, True])
def test_support_vector_classifiers_match_ort(kernel, sizes, probabilities):
    check_against_ort("SVMClassifier", floats(27, 3), **machine(sizes, kernel, probabilities))


def test_the_radial_kernel_keeps_small_distances_far_from_the_origin():
    check_ml(
        "SVMRegressor",
        f32([[1e6, 1e6 + 1]]),
        expected=np.exp(f32([[-0.5]])),
        rtol=1e-6,
        n_supports=1,
        support_vectors=[1e6, 1e6],
        coefficients=[1.0],
        kernel_type="RBF",
        kernel_params=[0.5, 0.0, 0.0],
    )


def test_machines_without_support_vectors_are_linear_models():
    x = f32([[1, 2], [3, 1]])
    check_ml("SVMRegressor", x, expected=f32([[-0.5], [2.5]]), coefficients=[1.0, -1.0], rho=[0.5])
    check_ml(
        "SVMClassifier",
        x,
        expected=[np.array([7, 5]), softmax(x + 1)],
        output_count=2,
        coefficients=f32([1, 0, 0, 1]),
        rho=[1.0],
        classlabels_ints=[5, 7],
        post_transform="SOFTMAX",
        **CLOSE,
    )


@pytest.mark.parametrize(
    ("message", "attributes"),
    [
        ("to have 2 features", {"coefficients": [1.0, 2.0]}),
        ("3 elements of 'coefficients' into 2", {"coefficients": [1.0] * 3, "targets": 2}),
        ("into -1 vectors", {"coefficients": [1.0] * 3, "targets": -1}),
        ("2 elements in 'intercepts'", {"coefficients": [1.0] * 3, "intercepts": [1.0] * 2}),
        ("unknown post_transform", {"coefficients": [1.0] * 3, "post_transform": "TANH"}),
    ],
)
def test_malformed_linear_models(message, attributes):
    check_ml_error(message, "LinearRegressor", floats(2, 3), **attributes)


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("a class of -1 vectors", {"vectors_per_class": [5, -1]}),
        ("3 elements in 'vectors_per_class'", {"vectors_per_class": [1, 1, 2]}),
        ("in 'coefficients', but needs 4", {"coefficients": [1.0]}),
        ("in 'rho', but needs 1", {"rho": [1.0, 2.0]}),
        ("in 'prob_b', but needs 1", {"prob_a": [1.0]}),
        ("in 'kernel_params'", {"kernel_params": [1.0]}),
        ("cannot have both", {"classlabels_ints": [0, 1]}),
        ("needs 'classlabels_strings'", {"classlabels_strings": None}),
    ],
)
def test_malformed_machines(message, changes):
    check_ml_error(message, "SVMClassifier", floats(2, 3), **machine([2, 2]) | changes)
