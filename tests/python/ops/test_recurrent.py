import numpy as np
import pytest

from tests.python.models import Weight, check, check_error, check_operator, floats, node
from tests.python.peer import peer_result
from tests.python.steps import CLOSE, weights

CELLS = [("RNN", {}), ("LSTM", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1})]


def layer(op_type, *, steps=4, batch=3, hidden=5, given="b h c", lengths=None, **attributes):
    """A model of one layer, with those optional inputs that `given` names."""
    is_lstm = op_type == "LSTM"
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    gates = hidden * {"RNN": 1, "GRU": 3, "LSTM": 4}[op_type]
    inputs = {
        "x": floats(steps, batch, 7),
        "w": weights(directions, gates, 7, depth=7),
        "r": weights(directions, gates, hidden, depth=hidden, seed=1),
    }
    optional = {
        "b": weights(directions, 2 * gates),
        "lengths": np.array(lengths or [], np.int32),
        "h": floats(directions, batch, hidden, seed=1),
    }
    if is_lstm:
        optional["c"] = floats(directions, batch, hidden, seed=2)
        optional["p"] = weights(directions, 3 * hidden)

    wanted = given.split() + (["lengths"] if lengths else [])
    names = [*inputs, *(name if name in wanted else "_" for name in optional)]
    inputs |= {name: value for name, value in optional.items() if name in wanted}
    outputs = "y last_h last_c" if is_lstm else "y last_h"
    return [node(op_type, names, outputs, hidden_size=hidden, **attributes)], inputs


def widened(value):
    if isinstance(value, Weight):
        return Weight(widened(value.array))
    return value.astype(np.float64) if value.dtype == np.float32 else value


def check_layer(nodes, inputs, expected=None):
    """Checks it in float32 and in float64."""
    expected = expected or peer_result(nodes, inputs)
    check(nodes, inputs, expected=expected, **CLOSE)
    wide = {name: widened(value) for name, value in inputs.items()}
    check(nodes, wide, expected=[widened(y) for y in expected], **CLOSE)


@pytest.mark.parametrize(("op_type", "form"), CELLS)
@pytest.mark.parametrize(
    "options",
    [
        {"given": ""},
        {"given": "h"},
        {"direction": "reverse"},
        {"direction": "bidirectional"},
        {"direction": "bidirectional", "lengths": [4, 1, 3]},
        {"lengths": [2, 0, 3]},
        {"clip": 0.4},
        {"steps": 1, "batch": 1, "hidden": 1},
        {"batch": 1, "hidden": 64},
        {"batch": 1, "hidden": 100, "direction": "bidirectional"},
        {"batch": 9, "hidden": 129},
        {"steps": 70, "batch": 2},
    ],
    ids=str,
)
def test_runs_a_sequence(op_type, form, options):
    check_layer(*layer(op_type, **form, **options))


@pytest.mark.parametrize(
    ("op_type", "options"),
    [
        ("LSTM", {"given": "b h c p", "direction": "bidirectional", "hidden": 70}),
        ("LSTM", {"given": "c p"}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["Softsign", "ScaledTanh", "Affine"],
                "activation_alpha": [1.5, 0.5],
                "activation_beta": [0.7, 0.1],
            },
        ),
        ("LSTM", {"activations": ["Sigmoid", "Relu", "Sigmoid"]}),
        (
            "GRU",
            {
                "direction": "bidirectional",
                "activations": ["HardSigmoid", "Tanh", "Sigmoid", "LeakyRelu"],
                "activation_alpha": [0.3, 0.1],
                "activation_beta": [0.4],
            },
        ),
    ],
    ids=str,
)
def test_has_peepholes_coupled_gates_and_other_activations(op_type, options):
    check_layer(*layer(op_type, **options))


X = np.array([-3, -0.5, 0, 0.5, 1, 3])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("Affine", [2, -1], 2 * X - 1),
        ("Affine", [], X),
        ("Elu", [2], np.where(X < 0, 2 * np.expm1(X), X)),
        ("HardSigmoid", [0.5, 0.25], np.clip(X / 2 + 0.25, 0, 1)),
        ("LeakyRelu", [0.25], np.maximum(X, X / 4)),
        ("relu", [], np.maximum(X, 0)),
        ("ScaledTanh", [2, 0.5], 2 * np.tanh(X / 2)),
        ("Sigmoid", [], 1 / (1 + np.exp(-X))),
        ("Softplus", [], np.log1p(np.exp(X))),
        ("Softsign", [], X / (1 + abs(X))),
        ("Tanh", [], np.tanh(X)),
        ("ThresholdedRelu", [0.5], X * (X >= 0.5)),
        ("ThresholdedRelu", [], X * (X >= 1)),
    ],
)
def test_has_every_activation_at_full_precision(dtype, name, parameters, expected):
    lists = zip(["activation_alpha", "activation_beta"], parameters, strict=False)
    attributes = {key: [float(value)] for key, value in lists}
    w, r = np.ones((1, 1, 1), dtype), np.zeros((1, 1, 1), dtype)
    check_operator(
        "RNN",
        X.astype(dtype).reshape(1, -1, 1),
        w,
        r,
        activations=[name, "Tanh"],
        **attributes,
        expected=expected.astype(dtype).reshape(1, 1, -1, 1),
        rtol=16 * np.finfo(dtype).eps,
    )


@pytest.mark.parametrize(("op_type", "form"), CELLS)
def test_weights_may_be_fed(op_type, form):
    nodes, inputs = layer(op_type, direction="bidirectional", **form)
    check_layer(nodes, inputs | {name: inputs[name].array for name in "wrb"})


@pytest.mark.parametrize(("op_type", "form"), CELLS)
def test_the_batch_may_come_first(op_type, form):
    options = {"direction": "bidirectional", "lengths": [4, 2, 3], **form}
    y, *states = peer_result(*layer(op_type, **options))
    expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]

    nodes, inputs = layer(op_type, layout=1, **options)
    inputs |= {name: inputs[name].swapaxes(0, 1) for name in "xhc" if name in inputs}
    check_layer(nodes, inputs, expected)


@pytest.mark.parametrize("kept", ["y", "last_h", "last_c"])
def test_any_output_may_be_left_out(kept):
    nodes, inputs = layer("LSTM")
    nodes[0].output[:] = [name if name == kept else "" for name in nodes[0].output]
    check_layer(nodes, inputs)


def test_layers_of_different_forms_may_share_weights():
    before, inputs = layer("GRU", hidden=70)
    after, _ = layer("GRU", hidden=70, linear_before_reset=1)
    after[0].output[:] = ["z"]
    model = before + after, inputs
    check(*model, outputs=["y", "z"], expected=peer_result(*model, outputs=["y", "z"]), **CLOSE)


@pytest.mark.parametrize(("op_type", "form"), CELLS)
@pytest.mark.parametrize(("steps", "batch", "hidden"), [(0, 3, 5), (4, 0, 5), (4, 3, 0)])
def test_an_empty_input_gives_zero_states(op_type, form, steps, batch, hidden):
    nodes, inputs = layer(op_type, steps=steps, batch=batch, hidden=hidden, given="b", **form)
    states = [np.zeros((1, batch, hidden), np.float32)] * (len(nodes[0].output) - 1)
    check_layer(nodes, inputs, [np.zeros((steps, 1, batch, hidden), np.float32), *states])


@pytest.mark.parametrize(
    ("message", "options", "changes"),
    [
        ("sequence length of 5", {"lengths": [1, 5, 1]}, {}),
        ("sequence length of -1", {"lengths": [1, -1, 1]}, {}),
        ("'lengths'.* to have the shape", {"lengths": [1, 1]}, {}),
        ("unknown direction", {"direction": "sideways"}, {}),
        ("has 1 activations, but needs 3", {"activations": ["Tanh"]}, {}),
        ("has a clip of -1", {"clip": -1.0}, {}),
        ("unknown activation 'Cosine'", {"activations": ["Tanh", "Tanh", "Cosine"]}, {}),
        ("'w'.* to have the shape", {}, {"x": floats(4, 3, 6)}),
        ("'r'.* to have the shape", {}, {"r": Weight(floats(1, 20, 4))}),
        ("'h'.* to have the shape", {}, {"h": floats(1, 2, 5)}),
        ("to have rank 3", {}, {"x": floats(4, 7)}),
    ],
)
def test_refuses_what_does_not_fit(message, options, changes):
    nodes, inputs = layer("LSTM", **options)
    check_error(nodes, inputs | changes, message)
