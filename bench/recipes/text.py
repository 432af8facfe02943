"""Text encoders and decoders, with dynamic batch and sequence axes."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from transformers import (
    BertConfig,
    BertModel,
    DynamicCache,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    T5Config,
    T5EncoderModel,
)

from bench.recipes.recipe import Recipe, transformers_recipe

_TOKEN_AXES = {0: "batch", 1: "sequence"}


def _tokens(batch: int, length: int) -> dict[str, Tensor]:
    return {
        "input_ids": torch.randint(1000, 30_000, (batch, length)),
        "attention_mask": torch.ones(batch, length, dtype=torch.int64),
    }


def _over_tokens(model: nn.Module, inputs: dict[str, Tensor], output: str) -> Recipe:
    recipe = transformers_recipe(model, inputs, output)
    return replace(recipe, dynamic_axes=dict.fromkeys([*inputs, output], _TOKEN_AXES))


def bert_encoder(model: BertModel, batch: int, length: int) -> Recipe:
    inputs = _tokens(batch, length)
    inputs["token_type_ids"] = torch.zeros(batch, length, dtype=torch.int64)
    return _over_tokens(model, inputs, "last_hidden_state")


def minilm(batch: int, length: int) -> Recipe:
    config = BertConfig(
        hidden_size=384, num_hidden_layers=6, intermediate_size=1536, attn_implementation="eager"
    )
    return bert_encoder(BertModel(config), batch, length)


def bert_base() -> Recipe:
    return bert_encoder(BertModel(BertConfig(attn_implementation="eager")), batch=1, length=128)


def t5_small_encoder() -> Recipe:
    model = T5EncoderModel(T5Config(attn_implementation="eager"))
    return _over_tokens(model, _tokens(batch=1, length=128), "last_hidden_state")


def llama_prefill() -> Recipe:
    """Eight layers in the shape of SmolLM2-135M's, with three query heads to each key head."""
    config = LlamaConfig(
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=8,
        num_attention_heads=9,
        num_key_value_heads=3,
        use_cache=False,
        attn_implementation="eager",
    )
    return _over_tokens(LlamaForCausalLM(config), _tokens(batch=1, length=128), "logits")


class _FlatCache(nn.Module):
    """A decoder that takes and returns its cache as tensors: a key and a value for each layer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        input_ids, attention_mask, position_ids, *past = tensors
        result = self.model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=DynamicCache(zip(past[::2], past[1::2], strict=True)),
        )
        layers = result.past_key_values.layers
        return result.logits, *(part for layer in layers for part in (layer.keys, layer.values))


def gpt2_with_cache(model: GPT2LMHeadModel, batch: int, length: int, cached: int) -> Recipe:
    """Names its inputs and outputs as Optimum's exports do."""
    config = model.config
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    pasts = [f"past_key_values.{part}" for part in parts]
    presents = [f"present.{part}" for part in parts]
    past_shape = (batch, config.n_head, cached, config.n_embd // config.n_head)

    inputs = {
        "input_ids": torch.randint(config.vocab_size, (batch, length)),
        "attention_mask": torch.ones(batch, cached + length, dtype=torch.int64),
        "position_ids": torch.arange(cached, cached + length).repeat(batch, 1),
        **{name: torch.randn(past_shape) for name in pasts},
    }
    axes = {
        **dict.fromkeys(["input_ids", "position_ids", "logits"], _TOKEN_AXES),
        "attention_mask": {0: "batch", 1: "total_sequence"},
        **{name: {0: "batch", 2: "past_sequence"} for name in pasts},
        **{name: {0: "batch", 2: "total_sequence"} for name in presents},
    }
    return Recipe(_FlatCache(model), inputs, ["logits", *presents], axes)


def gpt2_decode() -> Recipe:
    model = GPT2LMHeadModel(GPT2Config(attn_implementation="eager"))
    return gpt2_with_cache(model, batch=1, length=1, cached=256)
