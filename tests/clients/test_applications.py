"""Unmodified applications give under `redshank exec` what they give on ONNX Runtime."""

import numpy as np
from models import assert_same

from tests.clients.applications import run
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
