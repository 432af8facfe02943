"""Image classifiers, a detector and two segmentation networks."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torchvision.models import get_model
from transformers import ViTConfig, ViTForImageClassification

from bench.recipes.recipe import ByKeyword, Recipe, transformers_recipe


def _image(side: int) -> dict[str, Tensor]:
    return {"input": torch.randn(1, 3, side, side)}


def classifier(torchvision_name: str) -> Recipe:
    return Recipe(get_model(torchvision_name), _image(224), ["logits"])


def vit_small() -> Recipe:
    config = ViTConfig(
        hidden_size=384,
        num_attention_heads=6,
        intermediate_size=1536,
        num_labels=1000,
        attn_implementation="eager",
    )
    inputs = {"pixel_values": torch.randn(1, 3, 224, 224)}
    return transformers_recipe(ViTForImageClassification(config), inputs, "logits")


class _RawDetections(nn.Module):
    """A single-shot detector up to its heads: no box decoding and no suppression."""

    def __init__(self, backbone: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        detections = self.head(list(self.backbone(image).values()))
        return detections["bbox_regression"], detections["cls_logits"]


def ssdlite() -> Recipe:
    model = get_model("ssdlite320_mobilenet_v3_large", weights_backbone=None)
    return Recipe(_RawDetections(model.backbone, model.head), _image(320), ["boxes", "logits"])


def deeplabv3_mobilenet() -> Recipe:
    model = get_model("deeplabv3_mobilenet_v3_large", weights_backbone=None)
    return Recipe(ByKeyword(model, ["x"], "out"), _image(512), ["logits"])


def _double_convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class _UNet(nn.Module):
    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        levels = list(pairwise(widths))
        self.stem = _double_convolution(3, widths[0])
        self.encoders = nn.ModuleList(_double_convolution(thin, wide) for thin, wide in levels)
        self.upsamplers = nn.ModuleList(
            nn.ConvTranspose2d(wide, thin, 2, stride=2) for thin, wide in reversed(levels)
        )
        self.decoders = nn.ModuleList(
            _double_convolution(2 * thin, thin) for thin, _ in reversed(levels)
        )
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        features = self.stem(image)
        skips = []
        for encoder in self.encoders:
            skips.append(features)
            features = encoder(nn.functional.max_pool2d(features, 2))

        for upsampler, decoder in zip(self.upsamplers, self.decoders, strict=True):
            features = decoder(torch.cat([skips.pop(), upsampler(features)], dim=1))

        logits: Tensor = self.head(features)
        return logits


def unet() -> Recipe:
    return Recipe(_UNet([32, 64, 128, 256, 512], classes=2), _image(256), ["logits"])
