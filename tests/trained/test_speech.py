"""A Piper voice says a sentence and Whisper writes it down, both from published ONNX files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from side_by_side import load_both, run_both, run_both_against_float64
from transformers import WhisperProcessor

VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "openai/whisper-tiny"
WHISPER_EXPORT = "Xenova/whisper-tiny"

# "The birds are on the shore."
PHONEMES = "ðə bˈɜːdz ɑːɹ ˈɑːn ðə ʃˈɔːɹ."  # noqa: RUF001
MOST_TOKENS = 24


@pytest.fixture(scope="module")
def speech():
    """The sentence's samples, and their rate."""
    repository, model = VOICE
    config = json.loads(Path(hf_hub_download(repository, f"{model}.json")).read_bytes())
    ids = [n for symbol in f"^_{'_'.join(PHONEMES)}_$" for n in config["phoneme_id_map"][symbol]]

    noise, length, duration_noise = 0, 1, 0
    feed = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([noise, length, duration_noise], np.float32),
    }
    (samples,) = run_both_against_float64(hf_hub_download(repository, model), feed)
    return samples.ravel(), config["audio"]["sample_rate"]


def test_piper_speaks_for_a_second_or_two(speech):
    samples, rate = speech
    assert 1 < len(samples) / rate < 3


def test_whisper_transcribes_through_both_branches_of_its_merged_decoder(speech):
    processor = WhisperProcessor.from_pretrained(WHISPER)
    samples, rate = speech
    wanted_rate = processor.feature_extractor.sampling_rate
    positions = np.arange(0, len(samples), rate / wanted_rate)
    audio = np.interp(positions, np.arange(len(samples)), samples)

    encoder = hf_hub_download(WHISPER_EXPORT, "onnx/encoder_model.onnx")
    features = processor(audio, sampling_rate=wanted_rate, return_tensors="np").input_features
    encoded, *_ = run_both_against_float64(encoder, {"input_features": features})

    decoders = load_both(hf_hub_download(WHISPER_EXPORT, "onnx/decoder_model_merged.onnx"))
    cache = {
        item.name: np.zeros((1, item.shape[1], 0, item.shape[3]), np.float32)
        for item in decoders[0].get_inputs()
        if item.name.startswith("past_key_values")
    }
    names = [item.name.replace("present", "past_key_values") for item in decoders[0].get_outputs()]

    tokenizer = processor.tokenizer
    prompt = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
    new, tokens = tokenizer.encode(prompt, add_special_tokens=False), []
    while new != [tokenizer.eos_token_id] and len(tokens) < MOST_TOKENS:
        feed = {"input_ids": np.array([new]), "encoder_hidden_states": encoded}
        feed["use_cache_branch"] = np.array([bool(tokens)])
        outputs = dict(zip(names, run_both(decoders, feed | cache), strict=True))

        # Only the first pass gives the keys and values of the encoder's states.
        cache |= {name: outputs[name] for name in cache if not tokens or ".decoder." in name}
        new = [int(outputs["logits"][0, -1].argmax())]
        tokens += new
    assert re.search("birds are .* shore", tokenizer.decode(tokens, skip_special_tokens=True))
