"""SmolLM2 with its trained weights, quantised to 4 bits by onnxruntime-genai's model builder."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

from bench.cache import inputs_path, model_path
from redshank._files import replacing, write_npz

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
BLOCK_SIZE = 32

Feed = dict[str, NDArray[Any]]


class Decoder(NamedTuple):
    # MatMulNBits' attribute. 0 is its default, and 4 allows activations in int8.
    accuracy_level: int
    tokens: int
    cached: int


DECODERS = {
    "smollm2-decode": Decoder(accuracy_level=0, tokens=1, cached=256),
    "smollm2-decode-level4": Decoder(accuracy_level=4, tokens=1, cached=256),
    "smollm2-prefill": Decoder(accuracy_level=0, tokens=128, cached=0),
    "smollm2-prefill-level4": Decoder(accuracy_level=4, tokens=128, cached=0),
}


def built_folder(accuracy_level: int) -> Path:
    """The builder's output, with the tokenizer and genai's configuration. It is built if absent."""
    folder = model_path(f"smollm2-int4-level{accuracy_level}").with_suffix("")
    if folder.exists():
        return folder

    source = snapshot_download(REPOSITORY, allow_patterns=["*.json", "model.safetensors"])
    options = [f"accuracy_level={accuracy_level}", f"block_size={BLOCK_SIZE}", "hf_token=false"]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as draft:
        command = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        command += ["--input", source, "--output", str(draft), "--cache_dir", str(draft)]
        command += ["--precision", "int4", "--execution_provider", "cpu"]
        subprocess.run([*command, "--extra_options", *options], check=True)
    return folder


def _sample_inputs(model: Path, tokens: int, cached: int) -> Feed:
    """Seeded tokens, and the cache that the model makes of those that came before."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    ids = np.random.default_rng(0).integers(1000, 30_000, (1, cached + tokens))
    pasts = [entry for entry in session.get_inputs() if entry.name.startswith("past_key_values")]
    config = json.loads(model.with_name("genai_config.json").read_text())["model"]["decoder"]
    empty = np.zeros((1, config["num_key_value_heads"], 0, config["head_size"]), np.float32)
    cache = {entry.name: empty for entry in pasts}

    def feed(first: int, last: int) -> Feed:
        mask = np.ones((1, last), np.int64)
        return {"input_ids": ids[:, first:last], "attention_mask": mask, **cache}

    if cached > 0:
        presents = [name.replace("past_key_values", "present") for name in cache]
        cache = dict(zip(cache, session.run(presents, feed(0, cached)), strict=True))
    return feed(cached, cached + tokens)


def export_decoder(workload: str, path: Path) -> None:
    """Writes the sample inputs, and then the model with its weights inside it."""
    accuracy_level, tokens, cached = DECODERS[workload]
    model = built_folder(accuracy_level) / "model.onnx"

    path.parent.mkdir(parents=True, exist_ok=True)
    write_npz(inputs_path(path), _sample_inputs(model, tokens, cached))
    with replacing(path) as draft:
        onnx.save(onnx.load(model), draft)
