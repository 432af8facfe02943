"""Runs the programs in programs.py on either engine. As a script, it times them on both.

python -m tests.clients.applications [NAME...]
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from redshank._files import write_npz
from tests.clients.environments import ROOT, python_with

REQUIREMENTS = {
    "magika": ["magika~=1.0.3"],
    "rapidocr": ["rapidocr~=3.10.0", "onnxruntime"],
    "piper": ["piper-tts~=1.8.0"],
    "fastembed": ["fastembed~=0.10.0"],
    "silero": ["silero-vad~=6.3.0", "onnxruntime"],
    "sentence_transformers": ["sentence-transformers[onnx]~=5.7.0"],
    "extensions": ["onnxruntime-extensions~=0.15.2", "onnx", "onnxruntime"],
    "genai": ["onnxruntime-genai~=0.18.0"],
}
_USE_TORCH = {"silero", "sentence_transformers"}

# The applications are given local models, and have no reason to use the network.
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


@dataclass(frozen=True)
class Outcome:
    results: dict
    seconds: float


def run(name, *, on_redshank, seconds=0):
    """Runs an application, and checks that the intended engine was the one answering."""
    python = python_with(name, REQUIREMENTS[name], torch=name in _USE_TORCH)
    with tempfile.TemporaryDirectory() as scratch:
        results, trace = Path(scratch, "results.npz"), Path(scratch, "trace")
        command = [python, Path(__file__).with_name("programs.py"), name, results, str(seconds)]
        command += _inputs(name, Path(scratch))
        if on_redshank:
            command = [sys.executable, "-m", "redshank", "exec", "--", *command]
        variables = _OFFLINE | {"REDSHANK_TRACE": str(trace), "XDG_CACHE_HOME": str(ROOT / "cache")}
        finished = subprocess.run(
            command,
            cwd=scratch,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )

        assert finished.returncode == 0, finished.stderr
        assert "redshank: warning" not in finished.stderr
        report = json.loads(finished.stdout.splitlines()[-1])
        assert ("Redshank" in report["engine"]) == on_redshank
        assert (trace.exists() and trace.stat().st_size > 0) == on_redshank
        with np.load(results) as arrays:
            return Outcome(dict(arrays), report["seconds"])


def _inputs(name, scratch):
    if name == "piper":
        voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
        _fetch("rhasspy/piper-voices", [voice, f"{voice}.json"], scratch)
        return [scratch / Path(voice).name]
    if name == "silero":
        speech = ROOT / "speech.npz"
        if not speech.exists():
            write_npz(speech, run("piper", on_redshank=False).results)
        return [speech]
    if name in ("fastembed", "sentence_transformers"):
        settings = ["config", "special_tokens_map", "tokenizer", "tokenizer_config"]
        files = ["onnx/model.onnx", *(f"{stem}.json" for stem in settings)]
        _fetch("Xenova/all-MiniLM-L6-v2", files, scratch)
        return [scratch]
    if name == "genai":
        from bench.recipes.decoder import built_folder  # noqa: PLC0415 (it needs PyTorch)

        return [built_folder(accuracy_level=0)]
    return []


def _fetch(repository, files, folder):
    for file in files:
        (folder / Path(file).name).symlink_to(hf_hub_download(repository, file))


def main(names, rounds=2, seconds=1.5):
    """The engines take turns, and each is given the median of its best round."""
    for name in names or REQUIREMENTS:
        times = [
            [run(name, on_redshank=ours, seconds=seconds).seconds for ours in (False, True)]
            for _ in range(rounds)
        ]
        peer, ours = np.min(times, axis=0) * 1e3
        print(f"{name}: ONNX Runtime {peer:.1f} ms, Redshank {ours:.1f} ms, {peer / ours:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
