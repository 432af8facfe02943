"""Unmodified applications give under `redshank exec` what they give on ONNX Runtime."""

import pickle

import numpy as np
from models import assert_same, make_model, node
from onnx import helper

import redshank
from tests.clients.applications import REQUIREMENTS, run
from tests.clients.environments import python_with
from tests.clients.programs import SENTENCES


def agreed_results(name, *, atol):
    """Text and integers must be equal, and other numbers within `atol`."""
    expected, actual = (run(name, on_redshank=ours).results for ours in (False, True))
    assert list(actual) == list(expected)
    assert_same(list(actual.values()), list(expected.values()), atol=atol)
    return actual


def check_the_two_sentences_about_birds_are_closest(embeddings):
    assert np.argmax(embeddings[1 : len(SENTENCES)] @ embeddings[0]) == 0


def test_magika_identifies_files():
    # Against float64, ONNX Runtime's score for the HTML is off by 1.5e-5, and Redshank's by 1.3e-6.
    assert list(agreed_results("magika", atol=5e-5)["labels"]) == ["python", "c", "html", "json"]


def test_rapidocr_reads_a_page():
    assert list(agreed_results("rapidocr", atol=1e-4)["lines"]) == SENTENCES


def test_piper_speaks():
    # Samples lie between -1 and 1. This is 60 dB below the loudest.
    speech = agreed_results("piper", atol=1e-3)

    assert len(speech["audio"]) > 3 * speech["rate"]


def test_fastembed_embeds_sentences():
    results = agreed_results("fastembed", atol=1e-5)

    check_the_two_sentences_about_birds_are_closest(results["embeddings"])


def test_silero_finds_speech_after_a_second_of_silence():
    spans = agreed_results("silero", atol=1e-4)["spans"]

    assert 0.9 < spans[0, 0] / 16000 < 1.3


def test_sentence_transformers_embeds_sentences():
    results = agreed_results("sentence_transformers", atol=1e-5)

    check_the_two_sentences_about_birds_are_closest(results["embeddings"])


def test_extensions_tokenise_and_edit_text():
    results = agreed_results("extensions", atol=0)

    assert " ".join(results["tokens"]).startswith("[CLS] the red ##shank is a wad ##ing bird [UNK]")
    assert results["replaced"][-1] == "Pléase close the door."
    assert list(results["reversed"]) == [sentence[::-1] for sentence in SENTENCES]


def test_a_pickled_session_keeps_its_library(monkeypatch):
    environment = python_with("extensions", REQUIREMENTS["extensions"]).parents[1]
    library = next(environment.glob("lib/*/site-packages/onnxruntime_extensions/*pydll*.so"))
    feed = {"x": np.array(["ab", "cde"], object)}
    model = make_model([node("StringLength", "x", "y", domain="ai.onnx.contrib")], feed)
    model.opset_import.append(helper.make_opsetid("ai.onnx.contrib", 1))

    monkeypatch.chdir(library.parent)
    options = redshank.SessionOptions()
    options.register_custom_ops_library(f"./{library.name}")
    pickled = pickle.dumps(redshank.InferenceSession(model.SerializeToString(), options))
    del options
    monkeypatch.chdir("/")

    assert_same(pickle.loads(pickled).run(None, feed), [np.array([2, 3])])
