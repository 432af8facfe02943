"""Chats with a language model in the format of onnxruntime-genai's model builder.

    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
        -p int4 -e cpu -o smollm2 --extra_options hf_token=false
    python examples/chat.py smollm2

The keys and values are bound as both inputs and outputs, so each token adds to them in place.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import redshank as ort

LONGEST_CHAT = 8192
LONGEST_REPLY = 512
# A model gives logits for every token that it is fed, so a long prompt goes in parts.
LONGEST_FEED = 256


class Decoder:
    """A model, with the keys and values of the tokens that it has seen."""

    def __init__(self, folder: Path) -> None:
        model = json.loads((folder / "genai_config.json").read_bytes())["model"]
        config = model["decoder"]
        self.capacity = min(model["context_length"], LONGEST_CHAT)
        self.end_tokens = np.ravel(model["eos_token_id"]).tolist()
        self._seen: list[int] = []

        self._session = ort.InferenceSession(folder / config["filename"])
        self._types = {entry.name: entry.type for entry in self._session.get_inputs()}
        self._binding = self._session.io_binding()
        self._binding.bind_output("logits")

        shape = (1, config["num_key_value_heads"], self.capacity, config["head_size"])
        for name, kind in self._types.items():
            if name.startswith("past_key_values"):
                array = np.zeros(shape, np.float16 if kind == "tensor(float16)" else np.float32)
                cache = ort.OrtValue.ortvalue_from_numpy(array)
                self._binding.bind_ortvalue_input(name, cache)
                self._binding.bind_ortvalue_output(
                    name.replace("past_key_values", "present"), cache
                )

    def continue_from(self, prompt: list[int]) -> Iterator[int]:
        """Yields the likeliest tokens. What the prompt shares with the last is not read again."""
        while self._seen != prompt[:-1][: len(self._seen)]:
            self._seen.pop()
        while len(self._seen) < len(prompt):
            token = self._feed(prompt[len(self._seen) :][:LONGEST_FEED])

        for _ in range(min(LONGEST_REPLY, self.capacity - len(prompt))):
            if token in self.end_tokens:
                return
            yield token
            token = self._feed([token])

    def _feed(self, tokens: list[int]) -> int:
        positions = np.arange(len(self._seen) + len(tokens))[np.newaxis]
        self._binding.bind_cpu_input("input_ids", np.array([tokens]))
        self._binding.bind_cpu_input("attention_mask", np.ones_like(positions))
        if "position_ids" in self._types:
            self._binding.bind_cpu_input("position_ids", positions[:, len(self._seen) :])

        self._session.run_with_iobinding(self._binding)
        self._seen += tokens
        return int(self._binding.get_outputs()[0].numpy()[0, -1].argmax())


class Chat:
    def __init__(self, folder: Path) -> None:
        self._decoder = Decoder(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._messages: list[dict[str, str]] = []

        # A template is a program that came with the model, so it runs in a sandbox.
        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        source = settings.get("chat_template") or (folder / "chat_template.jinja").read_text(
            "utf-8"
        )
        sandbox = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = sandbox.from_string(source, globals=settings)

    def reply(self, message: str) -> Iterator[str]:
        """Yields the text of each token."""
        self._messages.append({"role": "user", "content": message})
        text = self._template.render(messages=self._messages, add_generation_prompt=True)
        prompt = self._tokenizer.encode(text, add_special_tokens=False).ids
        if len(prompt) >= self._decoder.capacity:
            sys.exit(f"This chat has outgrown its {self._decoder.capacity} tokens.")

        answer = {"role": "assistant", "content": ""}
        self._messages.append(answer)
        stream = DecodeStream(skip_special_tokens=True)
        for token in self._decoder.continue_from(prompt):
            piece = stream.step(self._tokenizer, token) or ""
            answer["content"] += piece
            yield piece


def find_folder(model: str, subfolder: str) -> Path:
    if not Path(model).is_dir():
        model = snapshot_download(model, allow_patterns=str(Path(subfolder, "*")))
    folder = Path(model, subfolder)
    if not (folder / "genai_config.json").exists():
        sys.exit(f"{folder} has no genai_config.json, so it is not from the model builder.")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a folder, or a repository on Hugging Face")
    parser.add_argument("--subfolder", default="", help="where genai_config.json is within it")
    arguments = parser.parse_args()
    chat = Chat(find_folder(arguments.model, arguments.subfolder))

    print("Say something. An empty line ends the chat.")
    while message := input("\n> ").strip():
        times = []
        for piece in chat.reply(message):
            print(piece, end="", flush=True)
            times.append(time.perf_counter())
        if len(times) > 1:
            print(f"\n[{(len(times) - 1) / (times[-1] - times[0]):.0f} tokens a second]")


if __name__ == "__main__":
    try:
        main()
    except (EOFError, KeyboardInterrupt):
        print()
