"""The names of a classifier's classes, and its best guesses."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank._cli.terminal import format_shape, print_table

_SHOWN = 5


def read_labels(path: Path) -> list[str]:
    """A text file with a name on each line, or JSON."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            return _labels_in(json.loads(text))
        if not text.strip():
            raise ValueError("it is empty")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
    except ValueError as error:
        raise ValueError(f"{path} is not a readable list of labels: {error}.") from error
    return [line.strip() for line in text.rstrip().split("\n")]


def _labels_in(document: Any) -> list[str]:
    """A list, an object whose keys count from 0, or a Transformers config that has one."""
    if isinstance(document, dict):
        names = document.get("id2label", document)
        if isinstance(names, dict):
            document = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(document, list) or not all(isinstance(name, str) for name in document):
        raise ValueError("it needs a list of names, or an object of them whose keys count from 0")
    return document


def top_classes(outputs: dict[str, Any], labels: list[str]) -> list[list[dict[str, Any]]]:
    """The likeliest few for each item of the batch."""
    return [
        [
            {"label": labels[index], "class": int(index), "probability": float(shares[index])}
            for index in np.argsort(-shares, kind="stable")[:_SHOWN]
        ]
        for shares in map(_probabilities, _find_scores(outputs, labels))
    ]


def _find_scores(outputs: dict[str, Any], labels: list[str]) -> NDArray[np.float64]:
    """The first output that has a score for each label, with a row for each item of its batch."""
    tensors = {name: value for name, value in outputs.items() if isinstance(value, np.ndarray)}
    for scores in tensors.values():
        sizes = [size for size in scores.shape if size != 1]
        if scores.dtype != object and len(sizes) <= 2 and sizes[-1:] == [len(labels)]:
            return scores.astype(np.float64).reshape(-1, len(labels))

    shapes = ", ".join(f"'{name}' {format_shape(value.shape)}" for name, value in tensors.items())
    raise ValueError(
        f"There are {len(labels)} labels, but no output has a score for each: {shapes}."
    )


def print_top_classes(batch: list[list[dict[str, Any]]]) -> None:
    for best in batch:
        print()
        rows = ([x["label"], str(x["class"]), f"{x['probability']:.1%}"] for x in best)
        print_table(["Label"], ["Class", "Probability"], rows)


def _probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scores if they are such already, and otherwise their softmax."""
    if scores.min() >= 0 and abs(scores.sum() - 1) < 0.01:
        return scores
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max())
    return np.asarray(powers / powers.sum())
