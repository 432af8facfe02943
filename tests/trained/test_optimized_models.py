"""Files that ONNX Runtime's optimisers have rewritten give its answers."""

import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from side_by_side import load_both, run_both
from test_trained_models import assert_embeddings_match, patterns
from trained_models import exported

from redshank._bench.worker import import_engine


@pytest.fixture(scope="module")
def minilm():
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def save_extended(source, path):
    oracle = import_engine("onnxruntime")
    options = oracle.SessionOptions()
    options.graph_optimization_level = oracle.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    oracle.InferenceSession(str(source), options)


def save_as_bert(source, path, **choices):
    options = FusionOptions("bert")
    vars(options).update(choices)
    model = optimize_model(source, "bert", 12, 384, optimization_options=options, opt_level=0)
    model.save_model_to_file(str(path))


def fused_operators(path):
    return {node.op_type for node in onnx.load(path).graph.node if node.domain == "com.microsoft"}


def test_minilm_at_the_extended_level(minilm, tmp_path):
    path = tmp_path / "model.onnx"
    save_extended(minilm, path)
    assert fused_operators(path) >= {"BiasGelu", "FusedMatMul"}
    assert_embeddings_match(path)


@pytest.mark.parametrize(
    ("choices", "operators"),
    [
        ({}, {"Attention", "BiasGelu"}),
        ({"enable_gelu_approximation": True}, {"Attention", "FastGelu"}),
        ({"use_multi_head_attention": True}, {"MultiHeadAttention", "BiasGelu"}),
    ],
)
def test_minilm_from_the_transformer_optimizer(minilm, tmp_path, choices, operators):
    path = tmp_path / "model.onnx"
    save_as_bert(minilm, path, **choices)
    assert fused_operators(path) >= {
        "EmbedLayerNormalization",
        "SkipLayerNormalization",
        *operators,
    }
    assert_embeddings_match(path)


def test_resnet50_at_the_extended_level(tmp_path):
    path = tmp_path / "model.onnx"
    save_extended(exported("resnet50", "torchscript"), path)
    assert "FusedConv" in fused_operators(path)

    sessions = load_both(path)
    for image in patterns():
        run_both(sessions, {"pixel_values": image})
