"""Ranks sentences by their closeness in meaning to a query, with all-MiniLM-L6-v2."""

import time

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import redshank as ort

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUERY = "Which birds feed on the shore?"
SENTENCES = [
    "The compiler unrolls the innermost loop.",
    "Sandpipers probe the beach for worms at low tide.",
    "Knead the dough until it springs back.",
    "Gulls pick crabs out of the rock pools.",
    "The ferry leaves the harbour at noon.",
]


def tokenize(tokenizer: Tokenizer, texts: list[str]) -> dict[str, NDArray[np.int64]]:
    encodings = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([encoding.ids for encoding in encodings]),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
        "token_type_ids": np.array([encoding.type_ids for encoding in encodings]),
    }


def embed(session: ort.InferenceSession, feed: dict[str, NDArray[np.int64]]) -> NDArray[np.float64]:
    """One unit vector for each text: the direction of its tokens' mean, padding aside."""
    (tokens,) = session.run(["last_hidden_state"], feed)
    sums = np.einsum("btd,bt->bd", tokens, feed["attention_mask"])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()  # To the longest text, rather than to the file's fixed length.
    feed = tokenize(tokenizer, [QUERY, *SENTENCES])

    start = time.perf_counter()
    session = ort.InferenceSession(model)
    loaded = time.perf_counter()
    embeddings = embed(session, feed)
    finished = time.perf_counter()

    print(f"{QUERY}\n")
    similarities = embeddings[1:] @ embeddings[0]
    for index in np.argsort(-similarities):
        print(f"  {similarities[index]:5.2f}  {SENTENCES[index]}")
    print(
        f"\nLoaded {REPOSITORY} in {(loaded - start) * 1e3:.0f} ms, "
        f"and embedded {len(embeddings)} sentences in {(finished - loaded) * 1e3:.1f} ms."
    )


if __name__ == "__main__":
    main()
