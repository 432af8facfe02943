"""SmolLM2, quantised to 4 bits by onnxruntime-genai's model builder, and the chat example."""

import subprocess
import sys

import numpy as np
import pytest
from side_by_side import TOLERANCE, load_both
from transformers import AutoTokenizer

from bench.cache import ROOT
from bench.recipes.decoder import built_folder
from examples import chat
from redshank._bench.accuracy import relative_error

QUESTION = "What is the capital of France?"
FOLLOW_UP = "Name a river in that city."
NEW_TOKENS = 32


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(built_folder(0))


@pytest.fixture(scope="module")
def sessions():
    return load_both(built_folder(0) / "model.onnx")


def prompt_of(tokenizer, *turns):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]


class Reader:
    """Feeds a session tokens, and the cache that it gave last."""

    def __init__(self, session):
        self.session = session
        self.names = [item.name for item in session.get_inputs() if item.name.startswith("past")]
        self.cache = [np.zeros((1, 3, 0, 64), np.float32)] * len(self.names)

    def logits(self, tokens):
        mask = np.ones((1, self.cache[0].shape[2] + len(tokens)), np.int64)
        feed = {"input_ids": np.array([tokens]), "attention_mask": mask}
        logits, *self.cache = self.session.run(
            None, feed | dict(zip(self.names, self.cache, strict=True))
        )
        return logits[0]


def forced_logits(session, tokenizer):
    """After a first prompt, a later one, a few tokens at once, and then one at a time."""
    tokens = tokenizer.encode(" ".join((ROOT / "LICENSE").read_text().split()))[:320]
    reader = Reader(session)
    parts = np.split(tokens, [200, 305, *range(308, len(tokens))])
    return np.concatenate([reader.logits(part) for part in parts])


def typical_distance(a, b):
    """The median over the tokens. What is added to all of a token's logits changes nothing."""
    return np.median(np.std(a - b, axis=-1))


def greedy_text(session, tokenizer, *turns):
    reader, tokens, answer = Reader(session), prompt_of(tokenizer, *turns), []
    while len(answer) < NEW_TOKENS and tokens != [tokenizer.eos_token_id]:
        tokens = [int(reader.logits(tokens)[-1].argmax())]
        answer += tokens
    return tokenizer.decode(answer, skip_special_tokens=True)


def test_forced_tokens_give_the_same_logits(sessions, tokenizer):
    actual, expected = (forced_logits(session, tokenizer) for session in sessions)
    assert relative_error(actual, expected) < TOLERANCE


def test_at_level_4_the_logits_are_as_near_the_exact_ones_as_the_peers(sessions, tokenizer):
    """Each engine rounds activations to int8, where a last bit can tip a value either way.

    So their errors are independent, and only their sizes can agree. Over this many tokens, chance
    moves the ratio of the sizes by a few percent.
    """
    exact = forced_logits(sessions[0], tokenizer)
    actual, expected = (
        forced_logits(session, tokenizer) for session in load_both(built_folder(4) / "model.onnx")
    )
    peers_error = typical_distance(expected, exact)
    assert typical_distance(actual, exact) < 1.1 * peers_error
    assert typical_distance(actual, expected) < 2**0.5 * peers_error


def test_greedy_text_is_the_same(sessions, tokenizer):
    question = "Describe the sea in one sentence."
    actual, expected = (greedy_text(session, tokenizer, question) for session in sessions)
    assert actual == expected
    assert len(actual.split()) > 8


def test_the_chat_example_gives_the_peers_answers_over_two_turns(sessions, tokenizer):
    first = greedy_text(sessions[1], tokenizer, QUESTION)
    second = greedy_text(sessions[1], tokenizer, QUESTION, first, FOLLOW_UP)
    assert "Paris" in first

    finished = subprocess.run(
        [sys.executable, ROOT / "examples" / "chat.py", built_folder(0)],
        input=f"{QUESTION}\n{FOLLOW_UP}\n",
        capture_output=True,
        text=True,
        check=True,
    )
    replies = [reply.rpartition("\n[")[0] for reply in finished.stdout.split("\n> ")[1:-1]]
    assert replies == [first, second]


def test_the_chat_example_reads_a_long_prompt_in_parts(monkeypatch, tokenizer):
    prompt = prompt_of(tokenizer, QUESTION)
    whole = list(chat.Decoder(built_folder(0)).continue_from(prompt))
    monkeypatch.setattr(chat, "LONGEST_FEED", 10)
    assert list(chat.Decoder(built_folder(0)).continue_from(prompt)) == whole


def test_the_chat_example_fetches_only_its_subfolder_of_a_repository(monkeypatch):
    def download(repository, allow_patterns):
        assert (repository, allow_patterns) == ("someone/model", f"{built_folder(0).name}/*")
        return built_folder(0).parent

    monkeypatch.setattr(chat, "snapshot_download", download)
    assert chat.find_folder("someone/model", built_folder(0).name) == built_folder(0)


def test_the_chat_example_names_a_folder_of_another_format(tmp_path):
    with pytest.raises(SystemExit, match=r"has no genai_config\.json"):
        chat.find_folder(str(tmp_path), "")
