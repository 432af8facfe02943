import math

import ml_dtypes
import numpy as np
import pytest

from tests.python.models import Weight, check, converted, floats, ints, node, reference
from tests.python.steps import CLOSE, check_steps, scalar, spell, steps_of, weights

NUMBERS = {
    "zero": 0,
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "five": 5,
    "six": 6,
    "sixth": 1 / 6,
    "root2": math.sqrt(2),
    "inverse_root2": math.sqrt(0.5),
    "slope": math.sqrt(2 / math.pi),
    "cubic": 0.044715,
    "nearly": 1.41,
    "quick": 1.702,
    "epsilon": 1e-3,
    "deep_one": [[[[1]]]],
}
INPUTS = {"x": 2 * floats(2, 5, 7), "z": floats(2, 5, 7, seed=1)} | {
    name: scalar(value) for name, value in NUMBERS.items()
}


def operations_per_element(nodes, inputs=INPUTS):
    return sum(step.flops for step in steps_of(nodes, inputs)) / INPUTS["x"].size


ERF_GATE = "Div x root2 s; Erf s e; Add e one gate"
TANH_GATE = "Add x c u; Mul u slope s; Tanh s t; Add one t gate"


@pytest.mark.parametrize(
    "text",
    [
        f"{ERF_GATE}; Mul x gate p; Mul p half y",
        f"{ERF_GATE}; Mul x half p; Mul p gate y",
        f"{ERF_GATE}; Mul half gate p; Mul x p y",
        f"{ERF_GATE}; Mul gate x p; Div p two y",
        "Mul inverse_root2 x s; Erf s e; Add one e gate; Mul x gate p; Mul p half y",
        f"Pow x three q; Mul q cubic c; {TANH_GATE}; Mul x half p; Mul p gate y",
        f"Mul x x r; Mul x r q; Mul cubic q c; {TANH_GATE}; Mul x gate p; Mul half p y",
        "Mul x slope a; Mul x cubic b; Mul b x c; Add c one d; Mul a d s; Tanh s t;"
        "Add t one gate; Mul x half p; Mul p gate y",
        "Sigmoid x gate; Mul x gate y",
        "Mul x quick s; Sigmoid s gate; Mul gate x y",
        "HardSigmoid x gate; Mul x gate y",
        "Add x three s; Clip s zero six gate; Mul x gate p; Div p six y",
        "Add x three s; Clip s zero six c; Mul c sixth gate; Mul x gate y",
        "Softplus x s; Tanh s gate; Mul x gate y",
    ],
)
def test_a_gated_activation_is_one_function(text):
    assert operations_per_element(spell(text)) == 1
    check(spell(text), INPUTS, **CLOSE)


@pytest.mark.parametrize(("dtype", "error"), [(np.float16, 2**-10), (ml_dtypes.bfloat16, 2**-7)])
@pytest.mark.parametrize(
    "text",
    [
        f"{ERF_GATE}; Mul x gate p; Mul p half y",
        f"Pow x three q; Mul q cubic c; {TANH_GATE}; Mul x half p; Mul p gate y",
        "Add x three s; Clip s zero six c; Mul c sixth gate; Mul x gate y",
    ],
)
def test_only_a_narrow_activation_may_have_constants_that_were_rounded(text, dtype, error):
    narrow = converted(INPUTS, np.float32, dtype)
    wide = converted(narrow, dtype, np.float32)
    assert operations_per_element(spell(text), narrow) == 1
    assert operations_per_element(spell(text), wide) > 1

    (expected,) = reference(spell(text), wide)
    check(spell(text), narrow, expected=expected.astype(dtype), rtol=error, atol=error / 2)


def test_a_float16_lookalike_is_not_an_activation():
    nodes = spell("Div x nearly s; Erf s e; Add e one gate; Mul x gate p; Mul p half y")
    assert operations_per_element(nodes, converted(INPUTS, np.float32, np.float16)) > 1


@pytest.mark.parametrize(
    "text",
    [
        f"{ERF_GATE}; Mul x gate y",
        f"{ERF_GATE}; Mul z gate p; Mul p half y",
        "Div x nearly s; Erf s e; Add e one gate; Mul x gate p; Mul p half y",
        "Div x root2 s; Erf s e; Add e two gate; Mul x gate p; Mul p half y",
        "Div x root2 s; Erf s e; Add e deep_one gate; Mul x gate p; Mul p half y",
        f"Pow x two q; Mul q cubic c; {TANH_GATE}; Mul x half p; Mul p gate y",
        "Sigmoid z gate; Mul x gate y",
        "Sigmoid x gate; Div x gate y",
        "Add x one s; Sigmoid s gate; Mul x gate y",
        "Mul x x s; Sigmoid s gate; Mul x gate y",
        "HardSigmoid z gate; Mul x gate y",
        "Add x three s; Clip s zero five gate; Mul x gate p; Div p six y",
        "Add x two s; Clip s zero six gate; Mul x gate p; Div p six y",
        "Softplus z s; Tanh s gate; Mul x gate y",
    ],
)
def test_a_lookalike_of_an_activation_is_computed_as_written(text):
    assert operations_per_element(spell(text)) > 1
    check(spell(text), INPUTS, **CLOSE)


NORM_INPUTS = INPUTS | {
    "last": ints(-1),
    "middle": ints(1),
    "both": ints(1, 2),
    "gain": weights(7),
    "shift": weights(7, seed=1),
    "column": weights(5, 1),
    "fed": floats(7),
}


def centred(axes):
    return f"ReduceMean x {axes} m; Sub x m d"


def deviation(of, axes):
    return f"Pow {of} two q; ReduceMean q {axes} v; Add v epsilon e; Sqrt e s"


LAYER_NORM = f"{centred('last')}; {deviation('d', 'last')}; Div d s n"
RMS_NORM = f"{deviation('x', 'last')}; Div one s r; Mul x r n"


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (LAYER_NORM, "LayerNormalization"),
        (f"{LAYER_NORM}; Mul n gain g; Add g shift y", "LayerNormalization"),
        (f"{LAYER_NORM}; Add shift n y", "LayerNormalization"),
        (f"{centred('middle')}; {deviation('d', 'middle')}; Div d s y", "LayerNormalization"),
        (
            f"{centred('last')}; Mul d d q; ReduceMean q last v; Add epsilon v e; Sqrt e s;"
            "Reciprocal s r; Mul r d y",
            "LayerNormalization",
        ),
        (f"{RMS_NORM}; Mul gain n y", "RMSNormalization"),
        (f"{deviation('x', 'last')}; Div x s y", "RMSNormalization"),
        ("LayerNormalization x gain n; Mul n gain g; Add g shift y", "LayerNormalization"),
    ],
)
def test_a_normalisation_is_one_step(text, steps):
    check_steps(spell(text), NORM_INPUTS, steps)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (
            f"{centred('middle')}; {deviation('d', 'last')}; Div d s y",
            "ReduceMean Sub RMSNormalization",
        ),
        (
            f"ReduceMean z last m; Sub x m d; {deviation('d', 'last')}; Div d s y",
            "ReduceMean Sub RMSNormalization",
        ),
        (f"{deviation('z', 'last')}; Div x s y", "Pow ReduceMean Formula Div"),
        (f"{deviation('x', 'both')}; Div x s y", "Pow ReduceMean Formula Div"),
        (f"{deviation('x', 'last')}; Div two s r; Mul x r y", "Pow ReduceMean Formula Mul"),
        (f"{RMS_NORM}; Add n shift y", "RMSNormalization Add"),
        (f"{LAYER_NORM}; Mul n column y", "LayerNormalization Mul"),
        (f"{LAYER_NORM}; Mul n fed y", "LayerNormalization Mul"),
        (f"{LAYER_NORM}; Mul n gain g; Add g n y", "LayerNormalization Formula"),
        ("LayerNormalization x gain shift n; Mul n gain y", "LayerNormalization Mul"),
    ],
)
def test_a_lookalike_of_a_normalisation_keeps_what_differs(text, steps):
    check_steps(spell(text), NORM_INPUTS, steps)


@pytest.mark.parametrize(("fed", "steps"), [(False, "Formula"), (True, "BatchNormalization")])
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4, 3)])
def test_a_batch_norm_with_constant_statistics_is_arithmetic(shape, fed, steps):
    inputs = {name: weights(3, seed=i) for i, name in enumerate(["scale", "bias", "mean"])}
    variance = np.abs(floats(3))
    inputs |= {"x": floats(*shape), "variance": variance if fed else Weight(variance)}
    nodes = [node("BatchNormalization", "x scale bias mean variance", "y", epsilon=0.01)]
    check_steps(nodes, inputs, steps)


def test_a_batch_normalisation_with_a_huge_mean_is_left_to_subtract_it_first():
    deviations = np.float32([[-1, 0.5], [0.25, 2]])
    statistics = {"scale": [1.1, 0.9], "bias": [0, 0], "mean": [1e5, -3e5], "variance": [1, 1]}
    inputs = {"x": np.float32(statistics["mean"]) + deviations}
    inputs |= {name: Weight(np.float32(values)) for name, values in statistics.items()}
    nodes = [node("BatchNormalization", "x scale bias mean variance", "y", epsilon=0.0)]
    check_steps(nodes, inputs, "BatchNormalization", expected=deviations * np.float32([1.1, 0.9]))
