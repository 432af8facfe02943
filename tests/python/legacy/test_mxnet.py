import numpy as np
import pytest

from redshank._cli.model import Model
from tests.python.legacy.checking import assert_close, check, input_shapes, refusal, results_of
from tests.python.legacy.mxnet_cases import CASES, Case, X, params

CONVOLUTION = CASES["convolution"]


@pytest.mark.parametrize("name", CASES)
def test_operator(name, tmp_path):
    case = CASES[name]
    check(case.write(tmp_path), case.feed, case.expected)


@pytest.mark.parametrize(("key", "version"), [("param", 0), ("attr", 1), ("attrs", 3)])
def test_old_and_new_layouts(key, version, tmp_path):
    path = CONVOLUTION.write(tmp_path, CONVOLUTION.symbol(key), version)
    check(path, CONVOLUTION.feed, CONVOLUTION.expected)


def test_old_symbols_do_not_list_running_statistics(tmp_path):
    case = CASES["batch_norm"]
    symbol = case.symbol("param")
    del symbol["nodes"][-1]["inputs"][3:], symbol["nodes"][3:5]
    check(case.write(tmp_path, symbol | {"heads": [[3, 0]]}), case.feed, case.expected)


def test_a_symbol_that_was_saved_on_windows(tmp_path):
    path = CONVOLUTION.write(tmp_path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    check(path, CONVOLUTION.feed, CONVOLUTION.expected)


def test_either_file_finds_the_other(tmp_path):
    CONVOLUTION.write(tmp_path)
    (tmp_path / "other-symbol.json").write_text("")
    check(tmp_path / "net-0000.params", CONVOLUTION.feed, CONVOLUTION.expected)


def test_an_epoch_is_not_guessed(tmp_path):
    path = CONVOLUTION.write(tmp_path)
    (tmp_path / "net-0001.params").write_text("")
    assert "could be any of 'net-0000.params', 'net-0001.params'" in refusal(path)


def test_only_an_inputs_channels_are_fixed(tmp_path):
    assert input_shapes(CONVOLUTION.write(tmp_path)) == {"data": ["batch", 4, "height", "width"]}


def test_a_dense_network_takes_images_too(tmp_path):
    case = CASES["fully_connected"]
    assert_close(results_of(Model(case.write(tmp_path)).load(), {"data": X}), case.expected, 1e-5)


def test_a_label_is_no_input(tmp_path):
    case = Case("LogisticRegressionOutput", {}, 1 / (1 + np.exp(-X)), {"label": X})
    path = case.write(tmp_path)
    (tmp_path / "net-0000.params").write_bytes(params({}))
    check(path, case.feed, case.expected)


def test_what_comes_before_an_unsupported_operator_can_be_an_output(tmp_path):
    symbol = CONVOLUTION.symbol()
    symbol["nodes"] += [{"op": op, "name": op.lower(), "inputs": [[3, 0]]} for op in ("RNN", "Own")]
    path = CONVOLUTION.write(tmp_path, symbol | {"heads": [[4, 0], [5, 0]]})
    assert refusal(path).splitlines()[1:] == ["  - Own ('own')", "  - RNN ('rnn')"]
    check(path, CONVOLUTION.feed, CONVOLUTION.expected, outputs=["it_output"])


@pytest.mark.parametrize(
    ("file", "contents", "fault"),
    [
        ("net-symbol.json", b'{\n"nodes": [,', "is not an MXNet symbol: parse error at line 2"),
        ("net-symbol.json", b'{"labels": []}', "is not an MXNet symbol: key 'nodes' not found"),
        ("net-symbol.json", b'{"nodes": [], "heads": [[1, 0]]}', "names node 1, but has only 0"),
        ("net-symbol.json", b'{"nodes": [], "heads": [["0", 0]]}', "has a string that is no index"),
        ("net-symbol.json", b"[" * 100_000 + b"]" * 100_000, "is not an MXNet symbol"),
        ("net-0000.params", params(CONVOLUTION.weights)[:99], "Was its download cut short?"),
        ("net-0000.params", params({"w": CONVOLUTION.weights["w"]}), "The weight 'b' is not in"),
    ],
    ids=["syntax", "other", "dangling", "text", "deep", "truncated", "incomplete"],
)
def test_a_mistake_is_named(file, contents, fault, tmp_path):
    path = CONVOLUTION.write(tmp_path)
    (tmp_path / file).write_bytes(contents)
    assert fault in refusal(path)
