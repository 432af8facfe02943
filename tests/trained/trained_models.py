"""Trained models from the Hugging Face Hub, exported on first use and kept in .cache/trained."""

import torch
from transformers import BertModel, GPT2LMHeadModel, ResNetForImageClassification

from bench.cache import ROOT
from bench.recipes.recipe import export, transformers_recipe
from bench.recipes.text import bert_encoder, gpt2_with_cache

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET50 = "microsoft/resnet-50"
DISTILGPT2 = "distilbert/distilgpt2"

EXPORTERS = ("torchscript", "dynamo")


# The dynamo exporter fixes any axis whose sample size is 0 or 1, so the dynamic ones are larger.
def _minilm():
    return bert_encoder(BertModel.from_pretrained(MINILM), batch=2, length=16)


def _resnet50():
    model = ResNetForImageClassification.from_pretrained(RESNET50)
    return transformers_recipe(model, {"pixel_values": torch.randn(1, 3, 224, 224)}, "logits")


def _distilgpt2():
    return gpt2_with_cache(GPT2LMHeadModel.from_pretrained(DISTILGPT2), batch=2, length=3, cached=5)


_RECIPES = {"minilm": _minilm, "resnet50": _resnet50, "distilgpt2": _distilgpt2}


def exported(name, exporter):
    path = ROOT / ".cache" / "trained" / f"{name}-{exporter}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        export(_RECIPES[name](), path, dynamo=exporter == "dynamo")
    return path
