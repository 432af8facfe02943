import numpy as np
import pytest

import redshank
from redshank._cli.model import Model
from tests.python.legacy import references as ref
from tests.python.legacy.caffe_cases import CASES, DENSE, A, Case, X, blob, caffemodel, layer
from tests.python.legacy.checking import check, input_shapes, refusal
from tests.python.legacy.wire import message
from tests.python.models import floats

CONVOLUTION, PRODUCT = CASES["convolution"], CASES["inner_product"]

TYPED = """\
name: "typed"
input: "x"
input_dim: 2
input_dim: 4
input_dim: 5
input_dim: 6
layer {
  name: "it"
  type: "InnerProduct"
  bottom: "x"
  top: "y"
  inner_product_param {
    num_output: 4
  }
}
"""


def write_typed(folder, text):
    path = PRODUCT.write(folder)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize("name", CASES)
def test_layer(name, tmp_path):
    case = CASES[name]
    check(case.write(tmp_path), case.feed, case.expected)


@pytest.mark.parametrize(
    "text",
    [
        TYPED.replace("\n", " # a comment, with a { and a ' and an é\n"),
        TYPED.replace('"', "'"),
        TYPED.replace(" {", ": {"),
        TYPED.replace(": ", " "),
        TYPED.replace("{", "<").replace("}", ">"),
        TYPED.replace("\n", "\r\n"),
        TYPED.replace("\n", " # old\r"),
        TYPED.replace("  ", "\t").rstrip(),
        TYPED.replace('"\n', '";\n').replace("4\n", "4,\n"),
        TYPED.replace('"it"', '"\\x69" "\\164"'),
        "\N{BYTE ORDER MARK}" + TYPED,
    ],
)
def test_prototxt_as_people_write_it(text, tmp_path):
    check(write_typed(tmp_path, text), PRODUCT.feed, PRODUCT.expected)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (TYPED.replace('"it"', '"it'), "line 8: a string is never closed"),
        (TYPED.replace('top: "y"', "top:"), "line 12: it has '{' where it needs the name"),
        (TYPED.replace('bottom: "x"', "bottom:"), "line 10: 'bottom' has no value"),
        (TYPED[:-2], "line 7: this 'layer' is never closed"),
        (TYPED.replace("\n", "\r\n") + "}", "line 16: it has '}'"),
        (TYPED.replace('"y"', "“y”"), "line 11: it has the byte 0xE2"),
        (TYPED.encode("utf-16"), "Save it as plain UTF-8"),
        ("a {" * 1000, "nested too deeply"),
        (TYPED.replace("output: 4", "output: four"), "'num_output' on line 13, not 'four'"),
        (TYPED.replace("num_output", "num_outputs"), "unknown setting 'num_outputs', on line 13"),
        (TYPED.replace('bottom: "x"', 'bottom: "q"'), "no blob 'q' for the layer 'it' on line 7"),
        (TYPED.replace("output: 4", "output: 5"), "needs blob 0 to be (5,120), but it is (4,120)"),
        (TYPED.replace('"it"', '"other"'), "Are the two files of one model?"),
        ("", "The network has no output"),
        ("<!DOCTYPE html><html>", "is an HTML page"),
    ],
)
def test_a_mistake_is_named(text, fault, tmp_path):
    assert fault in refusal(write_typed(tmp_path, text))


@pytest.mark.parametrize(
    "stored",
    [
        message({4: "it", 6: [blob(DENSE, old=True), blob(A, old=True)]}),
        message({1: message({1: "it", 50: [blob(DENSE, old=True), blob(A, old=True)]})}),
    ],
    ids=["first", "original"],
)
def test_old_formats(stored, tmp_path):
    text = TYPED.replace("layer {", "layers {").replace('"InnerProduct"', "INNER_PRODUCT")
    path = write_typed(tmp_path, text)
    path.with_suffix(".caffemodel").write_bytes(message({2: stored}))
    check(path, PRODUCT.feed, PRODUCT.expected)


def test_layers_for_training_are_left_out(tmp_path):
    loss = layer("SoftmaxWithLoss", "include { phase: TRAIN }", "y", "loss", "loss")
    check(write_typed(tmp_path, TYPED + loss), PRODUCT.feed, PRODUCT.expected)


def test_all_that_is_unsupported_makes_one_message(tmp_path):
    layers = [
        layer("Warp", name="a"),
        layer("Warp", "", "y", "y", "b"),
        layer("Pooling", "pooling_param { pool: STOCHASTIC kernel_size: 2 }", "x", "p", "c"),
        layer("Accuracy", "", "y p", "z", "d"),
    ]
    assert refusal(Case("".join(layers), X).write(tmp_path)).splitlines()[1:] == [
        "  - Accuracy ('d'), which is for training. Use the model's deploy.prototxt.",
        "  - Pooling ('c'), which has the pool 'STOCHASTIC'.",
        "  - Warp ('a', 'b')",
    ]


def test_sizes_are_free_where_the_network_allows(tmp_path):
    path = CONVOLUTION.write(tmp_path)
    assert input_shapes(path) == {"x": ["batch", 4, "height", "width"]}
    x, (weights, bias) = floats(3, 4, 9, 8), CONVOLUTION.blobs
    y = ref.convolve(x, weights, 2, stride=2, pads=((1, 1), (1, 1))) + ref.by_channel(bias)
    check(path, {"x": x}, {"y": y})

    assert input_shapes(PRODUCT.write(tmp_path)) == {"x": ["batch", 4, 5, 6]}
    mixing = Case(layer("Reshape", "reshape_param { shape { dim: -1 dim: 120 } }"), X)
    assert input_shapes(mixing.write(tmp_path)) == {"x": ["batch", 4, 5, 6]}


def test_a_free_size_can_be_fixed(tmp_path):
    options = redshank.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 7)
    session = redshank.InferenceSession(PRODUCT.write(tmp_path), options)
    assert session.get_outputs()[0].shape == [7, 4]


def test_other_blobs_and_layers_can_be_outputs(tmp_path):
    path = CASES["in_place"].write(tmp_path)
    expected = {"it": np.tanh(X), "a": np.tanh(X).clip(0), "y": CASES["in_place"].result}
    check(path, {"x": X}, expected, outputs=["it", "a", "y"])
    assert "No tensor is called 'itt'. Did you mean 'it'?" in refusal(path, outputs=["itt"])


class TestCompanion:
    def test_either_file_finds_the_other(self, tmp_path):
        check(PRODUCT.write(tmp_path).with_suffix(".caffemodel"), PRODUCT.feed, PRODUCT.expected)

    def test_the_only_one_beside_it_needs_no_matching_name(self, tmp_path):
        network = PRODUCT.write(tmp_path).rename(tmp_path / "deploy.prototxt")
        (tmp_path / "train_val.prototxt").write_text("")
        (tmp_path / "._net.caffemodel").write_text("")
        for path in (network, tmp_path / "net.caffemodel"):
            check(path, PRODUCT.feed, PRODUCT.expected)

    def test_a_choice_is_not_guessed(self, tmp_path):
        path = PRODUCT.write(tmp_path).rename(tmp_path / "deploy.prototxt")
        other = tmp_path / "zero.caffemodel"
        other.write_bytes(caffemodel({"it": [DENSE * 0, A]}))
        assert "could be any of 'net.caffemodel', 'zero.caffemodel'" in refusal(path)
        np.testing.assert_array_equal(Model(path, other).load().run(None, {"x": X})[0], [A, A])

    def test_it_is_needed_only_for_weights(self, tmp_path):
        path = PRODUCT.write(tmp_path)
        path.with_suffix(".caffemodel").unlink()
        assert "net.prototxt needs its weights, and no .caffemodel file" in refusal(path)
        path.write_text(TYPED.replace("InnerProduct", "AbsVal"))
        check(path, {"x": X}, {"y": abs(X)})

    @pytest.mark.parametrize(
        ("contents", "fault"),
        [
            (caffemodel({"it": [DENSE, A]})[:-9], "net.caffemodel is truncated"),
            (b"version https://git-lfs.github.com/spec/v1\nsize 5", "is a Git LFS pointer"),
        ],
    )
    def test_damage_is_named(self, contents, fault, tmp_path):
        path = PRODUCT.write(tmp_path)
        path.with_suffix(".caffemodel").write_bytes(contents)
        assert fault in refusal(path)

    def test_other_weights_do_not_meet_the_cache_of_the_first(self, tmp_path, monkeypatch):
        monkeypatch.setenv("REDSHANK_CACHE_DIR", str(tmp_path / "cache"))
        path, weights = PRODUCT.write(tmp_path), tmp_path / "net.caffemodel"
        Model(path).load()
        weights.write_bytes(caffemodel({"it": [DENSE * 0, A]}))
        np.testing.assert_array_equal(Model(path).load().run(None, {"x": X})[0], [A, A])
