"""Ordinary uses of eight applications of ONNX Runtime. Nothing here knows of Redshank.

    python programs.py NAME RESULTS.npz SECONDS [INPUT]

Each function loads its application and returns the work, which gives arrays by name. The work is
done once for its results, and then repeated for that many seconds to time it.
"""

# Each environment has only one of the applications.
# ruff: noqa: PLC0415

import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

SENTENCES = [
    "The redshank is a wading bird with long red legs.",
    "It feeds on mudflats when the tide goes out.",
    "Compilers turn source code into machine instructions, one pass after another.",
    "Please close the door.",
]


def magika():
    from magika import Magika

    identifier = Magika()
    files = [
        b"import sys\n\n\ndef main():\n    for line in sys.stdin:\n        print(line.upper())\n",
        b'#include <stdio.h>\n\nint main(void) {\n  puts("hello");\n  return 0;\n}\n',
        b"<!DOCTYPE html>\n<html><head><title>Birds</title></head><body><p>Hi</p></body></html>",
        json.dumps({"sentences": SENTENCES}, indent=2).encode(),
    ]

    def work():
        results = [identifier.identify_bytes(contents) for contents in files]
        return {
            "labels": [str(result.output.label) for result in results],
            "scores": [result.score for result in results],
        }

    return work


def rapidocr():
    import rapidocr
    from PIL import Image, ImageDraw, ImageFont

    models = Path(rapidocr.__file__).with_name("models")
    reader = rapidocr.RapidOCR(
        params={
            f"{stage}.model_path": str(next(models.glob(f"*_{stage.lower()}_*.onnx")))
            for stage in ("Det", "Cls", "Rec")
        }
    )
    page = Image.new("RGB", (960, 320), "white")
    for row, sentence in enumerate(SENTENCES):
        ImageDraw.Draw(page).text(
            (20, 30 + 70 * row), sentence, "black", ImageFont.load_default(24)
        )

    def work():
        result = reader(np.asarray(page))
        return {"lines": result.txts, "boxes": result.boxes.astype(int), "scores": result.scores}

    return work


def piper(voice_file):
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(Path(voice_file))
    steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)

    def work():
        chunks = list(voice.synthesize(" ".join(SENTENCES[:2]), steady))
        audio = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return {"audio": audio, "rate": chunks[0].sample_rate}

    return work


def silero(speech_file):
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    detector, rate = load_silero_vad(onnx=True), 16000
    speech, silence = np.load(speech_file), np.zeros(rate)
    positions = np.arange(0, len(speech["audio"]), speech["rate"] / rate)
    resampled = np.interp(positions, np.arange(len(speech["audio"])), speech["audio"])
    audio = torch.tensor(np.concatenate([silence, resampled, silence]), dtype=torch.float32)

    def work():
        spans = get_speech_timestamps(audio, detector)
        return {
            "spans": [(span["start"], span["end"]) for span in spans],
            "probabilities": detector.audio_forward(audio, rate).numpy(),
        }

    return work


def fastembed(folder):
    from fastembed import TextEmbedding

    name = "sentence-transformers/all-MiniLM-L6-v2"
    encoder = TextEmbedding(name, cache_dir=".", specific_model_path=folder, local_files_only=True)
    return lambda: {"embeddings": list(encoder.embed(SENTENCES * 4))}


def sentence_transformers(folder):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(folder, backend="onnx", device="cpu", local_files_only=True)
    return lambda: {"embeddings": encoder.encode(SENTENCES * 4)}


def extensions():
    from onnx import TensorProto, helper
    from onnxruntime_extensions import OrtPyFunction, PyCustomOpDef, make_onnx_model, onnx_op

    @onnx_op(op_type="Reverse", inputs=[PyCustomOpDef.dt_string], outputs=[PyCustomOpDef.dt_string])
    def reverse(texts):
        return np.array([text[::-1] for text in texts])

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##shank", "##ing"]
    words += ["the", "red", "is", "a", "wad", "bird"]
    operator = OrtPyFunction.from_customop
    tokenize = operator("BertTokenizer", vocab="\n".join(words), do_lower_case=1)
    replace = operator("StringECMARegexReplace", global_replace=0)
    text, result = (
        helper.make_tensor_value_info(name, TensorProto.STRING, [None]) for name in "xy"
    )
    node = helper.make_node("Reverse", ["x"], ["y"], domain="ai.onnx.contrib")
    reverse_all = OrtPyFunction(make_onnx_model(helper.make_graph([node], "g", [text], [result])))

    def work():
        ids, _, mask, offsets = tokenize(SENTENCES[:1])
        return {
            "tokens": np.array(words)[ids],
            "mask": mask,
            "offsets": offsets,
            "replaced": replace(SENTENCES, ["[aeiou]"], ["é"]).astype(str),
            "reversed": reverse_all(SENTENCES).astype(str),
        }

    return work


def genai(folder):
    import onnxruntime_genai as og

    model = og.Model(folder)
    tokenizer = og.Tokenizer(model)
    messages = json.dumps([{"role": "user", "content": "Why does the tide go out?"}])
    prompt = tokenizer.encode(tokenizer.apply_chat_template(messages, add_generation_prompt=True))

    def work():
        parameters = og.GeneratorParams(model)
        parameters.set_search_options(max_length=len(prompt) + 32)
        generator = og.Generator(model, parameters)
        generator.append_tokens(prompt)
        while not generator.is_done():
            generator.generate_next_token()
        tokens = generator.get_sequence(0)[len(prompt) :]
        return {"tokens": tokens, "text": tokenizer.decode(tokens)}

    return work


def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"The application tried to use the network: {arguments}")


def main(name, results_file, seconds, *inputs):
    sys.addaudithook(refuse_the_network)
    work = globals()[name](*inputs)
    np.savez(results_file, **work())

    durations = []
    while sum(durations) < float(seconds):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)

    # genai opens the C library of whichever package has this name, and never imports it.
    engine = importlib.import_module("onnxruntime").get_build_info()
    print(json.dumps({"engine": engine, "seconds": statistics.median(durations or [0])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
