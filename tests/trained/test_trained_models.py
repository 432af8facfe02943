"""Redshank gives ONNX Runtime's answers on trained weights, through both PyTorch exporters."""

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from side_by_side import TOLERANCE, load_both, run_both
from trained_models import DISTILGPT2, EXPORTERS, MINILM, T5, exported
from transformers import AutoTokenizer

from redshank._bench.accuracy import relative_error

NEW_TOKENS = 24

each_exporter = pytest.mark.parametrize("exporter", EXPORTERS)


def assert_embeddings_match(path):
    sessions = load_both(path)
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    batches = [
        ["Redshanks probe the mud."],
        ["Short.", "A longer sentence, so that the others are padded to its length.", "Two words"],
        ["The tide comes in and the tide goes out. " * 20] * 2,
    ]

    for texts in batches:
        run_both(sessions, dict(tokenizer(texts, padding=True, return_tensors="np")))


def patterns():
    """Stripes, a chessboard and rings, about as bright as normalised photographs."""
    y, x = np.mgrid[-1:1:224j, -1:1:224j]
    tint = np.array([1.0, 0.6, -0.8]).reshape(1, 3, 1, 1)
    planes = np.sin(20 * x), np.sign(np.sin(12 * x) * np.sin(12 * y)), np.cos(30 * np.hypot(x, y))
    return [(tint * plane).astype(np.float32) for plane in planes]


def decode_greedily(session, prompt):
    """Yields each token with the outputs that chose it, feeding the session its own cache."""
    pasts = [item for item in session.get_inputs() if item.name.startswith("past_key_values")]
    cache = [np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32) for past in pasts]

    tokens = prompt
    for _ in range(NEW_TOKENS):
        cached = cache[0].shape[2]
        feed = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, cached + len(tokens)), np.int64),
            "position_ids": cached + np.arange(len(tokens))[np.newaxis],
            **{past.name: value for past, value in zip(pasts, cache, strict=True)},
        }
        logits, *cache = session.run(None, feed)
        tokens = [int(logits[0, -1].argmax())]
        yield tokens[0], [logits, *cache]


def test_published_minilm_gives_the_same_embeddings():
    assert_embeddings_match(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


@each_exporter
def test_exported_minilm_gives_the_same_embeddings(exporter):
    assert_embeddings_match(exported("minilm", exporter))


@each_exporter
def test_resnet50_gives_the_same_top_class(exporter):
    session, oracle = load_both(exported("resnet50", exporter))

    for image in patterns():
        (actual,) = session.run(None, {"pixel_values": image})
        (expected,) = oracle.run(None, {"pixel_values": image})
        assert relative_error(actual, expected) < TOLERANCE
        assert actual.argmax() == expected.argmax()


@each_exporter
def test_distilgpt2_decodes_the_same_tokens(exporter):
    session, oracle = load_both(exported("distilgpt2", exporter))
    prompt = AutoTokenizer.from_pretrained(DISTILGPT2).encode("The birds on the shore were")

    steps = zip(decode_greedily(session, prompt), decode_greedily(oracle, prompt), strict=True)
    for (token, outputs), (expected_token, expected_outputs) in steps:
        assert token == expected_token
        assert relative_error(outputs, expected_outputs) < TOLERANCE


@each_exporter
def test_detr_gives_the_same_boxes(exporter):
    sessions = load_both(exported("detr", exporter))

    for image, width in zip(patterns(), (224, 200, 161), strict=True):
        mask = np.ones((1, 224, width), np.int64)
        mask[..., 180:] = 0
        run_both(sessions, {"pixel_values": image[..., :width], "pixel_mask": mask})


@each_exporter
def test_t5_gives_the_same_translation(exporter):
    sessions = load_both(exported("t5", exporter))
    tokenizer = AutoTokenizer.from_pretrained(T5)
    feed = dict(tokenizer("translate English to German: The bird is small.", return_tensors="np"))

    tokens = [tokenizer.pad_token_id]
    while tokens[-1] != tokenizer.eos_token_id and len(tokens) < NEW_TOKENS:
        (logits,) = run_both(sessions, feed | {"decoder_input_ids": np.array([tokens])})
        tokens.append(int(logits[0, -1].argmax()))
    assert tokenizer.decode(tokens, skip_special_tokens=True) == "Der Vogel ist klein."
