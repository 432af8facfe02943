import math
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.python.models import (
    FLOATS,
    Weight,
    assert_same,
    check,
    check_operator,
    check_operator_error,
    feed_of,
    floats,
    load,
    make_model,
    node,
    one_node,
    run,
    sample,
)

COUNT = 200_001
TRAINING = np.array(True)

# Each is an operator, its inputs, its attributes and a seed.
DRAWS = [
    ("RandomNormal", [], {"shape": [COUNT]}, 1.0),
    ("RandomNormalLike", [np.zeros(COUNT)], {}, 0.0),
    ("RandomUniform", [], {"shape": [COUNT]}, -2.5),
    ("RandomUniformLike", [Weight(floats(COUNT))], {}, 1.0),
    ("Bernoulli", [Weight(np.full(COUNT, 0.5))], {}, 1.0),
    ("Multinomial", [floats(300, 9)], {"sample_size": 99}, 1.0),
    ("Dropout", [floats(COUNT), None, Weight(TRAINING)], {}, 7),
]


def draw(op_type, *inputs, **attributes):
    return run(*one_node(op_type, *inputs, **attributes), opset=22)[0]


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def assert_uniform(fractions):
    """Kolmogorov's test, and tests of correlation. Each fails by chance under once in 10,000."""
    count = len(fractions)
    assert abs(np.sort(fractions) - (np.arange(count) + 0.5) / count).max() < 2.3 / count**0.5
    for series in (fractions, abs(fractions - 0.5)):
        for lag in (1, 2, 256, 512):
            assert abs(np.corrcoef(series[:-lag], series[lag:])[0, 1]) < 4.5 / count**0.5


def assert_frequency(hits, probability):
    assert (
        abs(hits.mean() - probability) <= 4.5 * (probability * (1 - probability) / hits.size) ** 0.5
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_numbers_are_normal_and_independent(dtype):
    x = draw("RandomNormal", shape=[COUNT], mean=3.0, scale=0.5, seed=1.0, dtype=number_of(dtype))
    assert x.dtype == dtype
    z = (x.astype(np.float64) - 3) / 0.5
    assert_uniform(np.vectorize(math.erfc)(-z / 2**0.5) / 2)
    assert_frequency(abs(z) > 3, math.erfc(3 / 2**0.5))


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_numbers_are_uniform_and_independent(dtype):
    x = draw("RandomUniformLike", np.zeros(COUNT, dtype), low=-2.0, high=6.0, seed=1.0)
    assert x.dtype == dtype
    assert -2 <= x.min() < x.max() <= 6
    assert_uniform((x.astype(np.float64) + 2) / 8)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_are_rounded_from_float32(dtype):
    wide, narrow = (
        draw("RandomNormalLike", np.zeros(99, t), seed=1.0) for t in (np.float32, dtype)
    )
    assert_same([narrow], [wide.astype(dtype)])


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1, 5)])
def test_only_the_shape_of_a_model_input_matters(shape):
    y = draw("RandomNormalLike", np.full(shape, "x", object), dtype=TensorProto.FLOAT, scale=0.0)
    assert_same([y], [np.zeros(shape, np.float32)])


@pytest.mark.parametrize("dtype", [np.float32, np.bool_, np.int64])
def test_bernoulli_follows_each_probability(dtype):
    probabilities = np.float32([0, 0.01, 0.7, 1])
    y = draw("Bernoulli", np.tile(probabilities, (50_000, 1)), dtype=number_of(dtype), seed=1.0)
    assert y.dtype == dtype
    assert set(np.unique(y)) == {0, 1}
    for column, probability in zip(y.T, probabilities.tolist(), strict=True):
        assert_frequency(column, probability)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_multinomial_follows_the_softmax_of_each_row(dtype):
    probabilities = np.array([[0, 0.2, 0.8, 0], [0.25, 0.25, 0.01, 0.49]])
    with np.errstate(divide="ignore"):
        logits = np.log(probabilities) + np.array([[1000], [-1000]])
    y = draw("Multinomial", logits, sample_size=50_000, dtype=number_of(dtype), seed=1.0)
    assert (y.dtype, y.shape) == (dtype, (2, 50_000))
    for (row, outcome), probability in np.ndenumerate(probabilities):
        assert_frequency(y[row] == outcome, probability)


def test_multinomial_takes_an_empty_batch():
    check_operator("Multinomial", floats(0, 3), expected=np.zeros((0, 1), np.int32))


def runs_of(op_type, inputs, attributes, threads=2):
    """A function that runs a new session."""
    nodes, named = one_node(op_type, *inputs, **attributes)
    session = load(make_model(nodes, named), threads=threads)

    def run_again():
        return session.run(None, feed_of(named))[0].tobytes()

    return run_again


@pytest.mark.parametrize(("op_type", "inputs", "attributes", "seed"), DRAWS)
def test_a_seed_fixes_the_sequence_of_runs_on_any_threads(op_type, inputs, attributes, seed):
    sessions = [runs_of(op_type, inputs, attributes | {"seed": seed}, n) for n in (1, 2, 3, 7)]
    sequences = {(session(), session()) for session in sessions}
    assert len(sequences) == 1

    other = runs_of(op_type, inputs, attributes | {"seed": seed + 1})
    assert len({*sequences.pop(), other(), other()}) == 4


@pytest.mark.parametrize(("op_type", "inputs", "attributes"), [case[:3] for case in DRAWS])
def test_sessions_differ_without_a_seed(op_type, inputs, attributes):
    assert runs_of(op_type, inputs, attributes)() != runs_of(op_type, inputs, attributes)()


def test_concurrent_runs_share_out_the_sequence():
    alone, shared = (runs_of("RandomNormal", [], {"shape": [COUNT], "seed": 1.0}) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(shared) for _ in range(12)]
    assert {future.result() for future in futures} == {alone() for _ in range(12)}


def test_equal_nodes_are_not_merged():
    nodes = [node("RandomUniform", [], name, shape=[99]) for name in "ab"]
    assert run([*nodes, node("Sub", "a b", "y")], {})[0].any()


@pytest.mark.parametrize(
    ("opset", "inputs", "attributes", "mask_type"),
    [
        (6, [], {"is_test": 1}, np.float32),
        (7, [], {"ratio": 0.9}, np.float32),
        (10, [], {}, bool),
        (13, [np.float32(7)], {}, bool),
        (13, [np.float32(7), np.array(False)], {}, bool),
        (13, [np.float16(0), TRAINING], {}, bool),
    ],
)
def test_dropout_keeps_everything_unless_it_trains(opset, inputs, attributes, mask_type):
    x = floats(2, 3, 5)
    expected = [x, np.ones(x.shape, mask_type)]
    check_operator(
        "Dropout", x, *inputs, output_count=2, expected=expected, opset=opset, **attributes
    )


def test_dropout_needs_no_rank():
    x = sample(np.float16, 4, 1, 3)
    nodes = [node("Squeeze", "x", "s"), node("Dropout", "s", "y mask")]
    check(nodes, {"x": x}, expected=[x[:, 0], np.ones((4, 3), bool)])


@pytest.mark.parametrize("dtype", [*FLOATS, np.float16, ml_dtypes.float8_e5m2])
def test_training_dropout_scales_what_it_keeps(dtype):
    x = floats(COUNT).astype(dtype)
    model = one_node("Dropout", x, np.float32(0.75), TRAINING, output_count=2, seed=1)
    y, mask = run(*model, opset=22)
    assert_frequency(mask, 0.25)
    assert_same([y], [(x.astype(np.float64) * mask * 4).astype(dtype)])


def test_dropout_trains_by_default_before_opset_7():
    y, mask = run(*one_node("Dropout", np.ones(999), output_count=2, ratio=0.75), opset=6)
    assert set(mask) == {0, 1}
    assert_same([y], [mask * 4])


@pytest.mark.parametrize(
    ("message", "op_type", "inputs", "attributes"),
    [
        (r"shape \(2,-1\)", "RandomNormal", [], {"shape": [2, -1]}),
        ("multiply to more", "RandomUniform", [], {"shape": [2**62, 2**62]}),
        ("int32 as 'dtype'", "RandomUniformLike", [np.int32([1])], {}),
        ("from 0 to 1, not 1.5", "Bernoulli", [np.float32([0, 1.5])], {}),
        ("row 1, whose largest logit is nan", "Multinomial", [np.float32([[0], [np.nan]])], {}),
        ("largest logit is -inf", "Multinomial", [floats(2, 0)], {}),
        ("rank 2", "Multinomial", [floats(3)], {}),
        ("negative sample_size", "Multinomial", [floats(1, 3)], {"sample_size": -1}),
        ("below 1, not 1", "Dropout", [floats(3), np.float32(1), TRAINING], {}),
        ("single value", "Dropout", [floats(3), floats(0), TRAINING], {}),
    ],
)
def test_impossible_draws_are_refused(message, op_type, inputs, attributes):
    check_operator_error(message, op_type, *inputs, **attributes)
