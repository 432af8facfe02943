"""How each workload is built. Only this package and `bench.export` need PyTorch."""

from collections.abc import Callable
from functools import partial

from bench.recipes import small, speech, text, vision
from bench.recipes.recipe import Recipe

RECIPES: dict[str, Callable[[], Recipe]] = {
    "resnet18": partial(vision.classifier, "resnet18"),
    "resnet50": partial(vision.classifier, "resnet50"),
    "mobilenetv2": partial(vision.classifier, "mobilenet_v2"),
    "efficientnet-b0": partial(vision.classifier, "efficientnet_b0"),
    "vit-s16": vision.vit_small,
    "minilm-1x16": partial(text.minilm, batch=1, length=16),
    "minilm-8x128": partial(text.minilm, batch=8, length=128),
    "bert-base": text.bert_base,
    "whisper-tiny-encoder": speech.whisper_tiny_encoder,
    "gpt2-decode": text.gpt2_decode,
    "lstm": small.lstm,
    "mlp": small.mlp,
    "convnext-tiny": partial(vision.classifier, "convnext_tiny"),
    "densenet121": partial(vision.classifier, "densenet121"),
    "regnety-800mf": partial(vision.classifier, "regnet_y_800mf"),
    "mobilenetv3-large": partial(vision.classifier, "mobilenet_v3_large"),
    "shufflenetv2": partial(vision.classifier, "shufflenet_v2_x1_0"),
    "swin-tiny": partial(vision.classifier, "swin_t"),
    "ssdlite": vision.ssdlite,
    "deeplabv3-mobilenet": vision.deeplabv3_mobilenet,
    "unet": vision.unet,
    "wav2vec2-base": speech.wav2vec2_base,
    "t5-small-encoder": text.t5_small_encoder,
    "llama-prefill": text.llama_prefill,
    "gru": small.gru,
}
