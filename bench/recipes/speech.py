"""Speech encoders."""

import torch
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC, WhisperConfig, WhisperModel

from bench.recipes.recipe import Recipe, transformers_recipe


def whisper_tiny_encoder() -> Recipe:
    """Thirty seconds of log-mel frames. The configuration's defaults are those of Whisper-tiny."""
    encoder = WhisperModel(WhisperConfig(attn_implementation="eager")).encoder
    inputs = {"input_features": torch.randn(1, 80, 3000)}
    return transformers_recipe(encoder, inputs, "last_hidden_state")


def wav2vec2_base() -> Recipe:
    """Two seconds of audio at 16 kHz."""
    model = Wav2Vec2ForCTC(Wav2Vec2Config(attn_implementation="eager"))
    return transformers_recipe(model, {"input_values": torch.randn(1, 32_000)}, "logits")
