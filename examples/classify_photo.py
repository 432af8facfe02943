"""Names what a photograph shows, with a trained ResNet-50.

pip install onnx torch transformers  # to export the model, once
python examples/classify_photo.py PHOTO
"""

import json
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps

import redshank as ort
from redshank import vision

REPOSITORY = "microsoft/resnet-50"
MODEL = Path(__file__).parents[1] / ".cache" / "examples" / "resnet-50.onnx"


def export_model() -> None:
    import torch  # noqa: PLC0415
    from transformers import ResNetForImageClassification  # noqa: PLC0415

    network = ResNetForImageClassification.from_pretrained(REPOSITORY, return_dict=False).eval()
    MODEL.parent.mkdir(parents=True, exist_ok=True)
    draft = MODEL.with_suffix(".draft")
    torch.onnx.export(
        network, torch.zeros(1, 3, 224, 224), draft, input_names=["image"], dynamo=False
    )
    draft.replace(MODEL)


def classify(photo: str) -> list[tuple[str, float]]:
    """The five likeliest classes."""
    pixels = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")

    # As the model's images were prepared in training.
    batch = vision.preprocess(
        pixels,
        (224, 224),
        fit="center_crop",
        shorter_side=256,
        interpolation="pillow_bicubic",
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    )
    logits = ort.InferenceSession(MODEL).run(None, {"image": batch})[0][0]

    powers = np.exp(logits - logits.max())
    names = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())["id2label"]
    return [(names[str(index)], powers[index] / powers.sum()) for index in np.argsort(-logits)[:5]]


def main(photo: str) -> None:
    if not MODEL.exists():
        export_model()
    for name, probability in classify(photo):
        print(f"{probability:6.1%}  {name}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
