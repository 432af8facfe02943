"""Trained models from the Hugging Face Hub, exported on first use and kept in .cache/trained."""

from dataclasses import replace

import torch
from transformers import (
    BertModel,
    DetrForObjectDetection,
    GPT2LMHeadModel,
    ResNetForImageClassification,
    T5ForConditionalGeneration,
)

from bench.cache import ROOT
from bench.recipes.recipe import Recipe, export, transformers_recipe
from bench.recipes.text import bert_encoder, gpt2_with_cache

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET50 = "microsoft/resnet-50"
DISTILGPT2 = "distilbert/distilgpt2"
DETR = "facebook/detr-resnet-50"
T5 = "google-t5/t5-small"

EXPORTERS = ("torchscript", "dynamo")


# The dynamo exporter fixes any axis whose sample size is 0 or 1, so the dynamic ones are larger.
def _minilm():
    return bert_encoder(BertModel.from_pretrained(MINILM), batch=2, length=16)


def _resnet50():
    model = ResNetForImageClassification.from_pretrained(RESNET50)
    return transformers_recipe(model, {"pixel_values": torch.randn(1, 3, 224, 224)}, "logits")


def _distilgpt2():
    return gpt2_with_cache(GPT2LMHeadModel.from_pretrained(DISTILGPT2), batch=2, length=3, cached=5)


class _Detector(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = DetrForObjectDetection.from_pretrained(DETR)

    def forward(self, *tensors):
        result = self.model(*tensors)
        return result.logits, result.pred_boxes


def _detr():
    inputs = {
        "pixel_values": torch.randn(1, 3, 256, 320),
        "pixel_mask": torch.ones(1, 256, 320, dtype=torch.int64),
    }
    axes = {"pixel_values": {2: "height", 3: "width"}, "pixel_mask": {1: "height", 2: "width"}}
    return Recipe(_Detector(), inputs, ["logits", "pred_boxes"], axes)


def _t5():
    """The encoder and the decoder in one graph, without a cache."""
    inputs = {
        "input_ids": torch.randint(1000, (2, 7)),
        "attention_mask": torch.ones(2, 7, dtype=torch.int64),
        "decoder_input_ids": torch.randint(1000, (2, 3)),
    }
    model = T5ForConditionalGeneration.from_pretrained(T5, use_cache=False)
    axes = {name: {0: "batch", 1: "source"} for name in inputs}
    axes["decoder_input_ids"] = {0: "batch", 1: "target"}
    return replace(transformers_recipe(model, inputs, "logits"), dynamic_axes=axes)


_RECIPES = {
    "minilm": _minilm,
    "resnet50": _resnet50,
    "distilgpt2": _distilgpt2,
    "detr": _detr,
    "t5": _t5,
}


def exported(name, exporter):
    path = ROOT / ".cache" / "trained" / f"{name}-{exporter}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        export(_RECIPES[name](), path, dynamo=exporter == "dynamo")
    return path
