import numpy as np
import pytest

from tests.python.models import FLOATS, check_operator, check_operator_error, floats, sample

LIKELIHOOD, ENTROPY = "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"
CLOSE = {"rtol": 1e-5, "atol": 1e-6}


def loss(logarithms, labels, weights, reduction, ignore_index):
    counted = labels != ignore_index
    labels = np.where(counted, labels, 0)
    factors = counted * (1 if weights is None else weights[labels])
    losses = -np.take_along_axis(logarithms, labels[:, None], 1)[:, 0] * factors
    results = {"none": losses, "sum": losses.sum(), "mean": losses.sum() / factors.sum()}
    return np.asarray(results[reduction], logarithms.dtype)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("pixels", "dtype", "label_type"), [((), np.float64, np.int64), ((2, 3), np.float32, np.int32)]
)
def test_losses_are_weighted_and_skip_the_ignored_label(
    reduction, weighted, pixels, dtype, label_type
):
    x, labels = sample(dtype, 7, 4, *pixels), sample(label_type, 7, *pixels) % 4
    labels[1] = -100
    weights = np.abs(sample(dtype, 4)) if weighted else None
    attributes = {"reduction": reduction, "ignore_index": -100}

    expected = loss(x, labels, weights, **attributes)
    check_operator(LIKELIHOOD, x, labels, weights, expected=expected, **attributes, **CLOSE)

    logarithms = x - np.log(np.exp(x).sum(1, keepdims=True))
    expected = [loss(logarithms, labels, weights, **attributes), logarithms]
    check_operator(
        ENTROPY, x, labels, weights, output_count=2, expected=expected, **attributes, **CLOSE
    )


@pytest.mark.parametrize("dtype", [np.float16, *FLOATS])
def test_an_ignored_sample_costs_nothing_whatever_its_scores(dtype):
    x = np.array([[np.nan, -np.inf], [-2, -3]], dtype)
    check_operator(LIKELIHOOD, x, np.int64([1, 0]), ignore_index=1, expected=dtype(2))


@pytest.mark.parametrize("op_type", [LIKELIHOOD, ENTROPY])
@pytest.mark.parametrize(("reduction", "expected"), [("sum", 0), ("mean", np.nan), ("none", [])])
def test_a_batch_may_be_empty(op_type, reduction, expected):
    check_operator(
        op_type, floats(0, 3), np.int64([]), reduction=reduction, expected=np.float32(expected)
    )


@pytest.mark.parametrize("op_type", [LIKELIHOOD, ENTROPY])
@pytest.mark.parametrize(
    ("message", "inputs", "attributes"),
    [
        ("label 3, but there are 3 classes", [np.int64([0, 3])], {}),
        ("label -1", [np.int32([-1, 0])], {}),
        (r"shape \(2\)", [np.int64([0])], {}),
        (r"shape \(3\)", [np.int64([0, 1]), floats(2)], {}),
        ("unknown reduction 'max'", [np.int64([0, 1])], {"reduction": "max"}),
    ],
)
def test_bad_labels_and_weights_are_refused(op_type, message, inputs, attributes):
    check_operator_error(message, op_type, floats(2, 3), *inputs, **attributes)
