"""Quantised models lie no further from their float32 originals than they do on ONNX Runtime."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static
from side_by_side import load_both
from sklearn.datasets import load_sample_images
from test_optimized_models import fused_operators, save_as_bert, save_extended
from trained_models import MINILM, exported
from transformers import AutoTokenizer

from bench.cache import ROOT
from bench.recipes.quantized import Calibration
from redshank._bench.worker import import_engine
from redshank._files import replacing

MOST_ERROR_RATIO = 1.05
CALIBRATION_FEEDS = 4


@cache
def sentences():
    subjects = "A redshank", "The harbour master", "Our neighbour's dog", "Every spring, the river"
    actions = "crossed", "waited quietly beside", "never found", "was photographed near"
    places = "the mudflats at dawn.", "a broken bridge.", "the last train to the coast, again."
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    return [
        dict(tokenizer(f"{subject} {action} {place}", return_tensors="np"))
        for place in places
        for action in actions
        for subject in subjects
    ]


@cache
def photographs():
    """Crops of the two that scikit-learn carries, normalised as for ImageNet."""
    crops = [
        image[top : top + 224, left : left + 224]
        for top in (0, 100, 200)
        for left in range(0, 416, 60)
        for image in load_sample_images().images
    ]
    normalised = ((crop / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225) for crop in crops)
    return [{"pixel_values": x.transpose(2, 0, 1)[None].astype(np.float32)} for x in normalised]


def quantized(name, write):
    path = ROOT / ".cache" / "trained" / f"{name}.onnx"
    if not path.exists():
        with replacing(path) as draft:
            write(draft)
    return path


def assert_as_faithful(original, path, feeds):
    """Compares root-mean-square errors over all the feeds."""
    oracle = import_engine("onnxruntime").InferenceSession(str(original))

    def outputs(session):
        return np.concatenate([session.run(None, feed)[0].ravel() for feed in feeds])

    expected = outputs(oracle)
    ours, peers = (np.linalg.norm(outputs(session) - expected) for session in load_both(path))
    print(f"{path.stem}: {ours / np.linalg.norm(expected):.4f}, {ours / peers:.3f} of the peer's")
    assert ours <= MOST_ERROR_RATIO * peers


def test_published_int8_minilm():
    original, path = (
        Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"))
        for name in ("model", "model_quantized")
    )
    assert_as_faithful(original, path, sentences())


@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8])
@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_minilm(weights, per_channel):
    original = exported("minilm", "torchscript")
    path = quantized(
        f"minilm-dynamic-{weights.name}-{'channel' if per_channel else 'tensor'}",
        lambda to: quantize_dynamic(original, to, per_channel=per_channel, weight_type=weights),
    )
    assert_as_faithful(original, path, sentences())


def test_dynamic_minilm_with_fused_operators(tmp_path):
    original = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    def write(to):
        save_as_bert(original, tmp_path / "fused.onnx")
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantize_dynamic(tmp_path / "fused.onnx", tmp_path / "int8.onnx", extra_options=options)
        save_extended(tmp_path / "int8.onnx", to)

    path = quantized("minilm-dynamic-fused", write)
    assert fused_operators(path) >= {"QAttention", "DynamicQuantizeMatMul"}
    assert_as_faithful(original, path, sentences())


@pytest.mark.parametrize(
    ("model", "form", "activations", "per_channel"),
    [
        ("resnet50", QuantFormat.QDQ, QuantType.QInt8, True),
        ("resnet50", QuantFormat.QDQ, QuantType.QUInt8, False),
        ("resnet50", QuantFormat.QOperator, QuantType.QUInt8, True),
        ("minilm", QuantFormat.QDQ, QuantType.QInt8, False),
        ("minilm", QuantFormat.QOperator, QuantType.QUInt8, True),
    ],
)
def test_static(model, form, activations, per_channel):
    original = exported(model, "torchscript")
    feeds = photographs() if model == "resnet50" else sentences()

    def write(to):
        quantize_static(
            original,
            to,
            Calibration(feeds[:: len(feeds) // CALIBRATION_FEEDS - 1]),
            form,
            # A transformer's mask, of the lowest float, would take up the whole range of a sum.
            op_types_to_quantize=["MatMul"] if model == "minilm" else None,
            per_channel=per_channel,
            activation_type=activations,
        )

    name = f"{model}-{form.name}-{activations.name}-{'channel' if per_channel else 'tensor'}"
    assert_as_faithful(original, quantized(name, write), feeds)


def test_dynamic_resnet50():
    original = exported("resnet50", "torchscript")
    path = quantized(
        "resnet50-dynamic", lambda to: quantize_dynamic(original, to, weight_type=QuantType.QUInt8)
    )
    assert_as_faithful(original, path, photographs())
