"""Writes each fuzzer's first inputs, in FOLDER/seeds-FUZZER.

python -m tests.fuzz.write_corpus FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from google.protobuf import proto
from onnx import numpy_helper

from tests.python.legacy import caffe_cases, mxnet_cases, tensorflow_cases
from tests.python.robustness.samples import FORMS, samples_by_subject

FEED_TAG = bytes([0xC2, 0x3E])  # kFeedField of fuzzer.h, as a field with a length
LEAST_FOR_EACH_SUBJECT = 10


def tensors_of(name, value):
    """What run.cpp needs to make a value like this one."""
    match value:
        case np.ndarray():
            return {name: value}
        case dict():
            return {name: np.float32([*value.values()]), f"{name} keys": np.array([*value])}
        case tuple([_, values, positions]):
            return {name: values, f"{name} keys": positions}
        case [first, *_]:
            return tensors_of(name, first)
    return {}


def write(sample, path):
    with path.open("wb") as file:
        file.write(sample.model.SerializeToString())
        for item in sample.feed.items():
            for name, array in tensors_of(*item).items():
                file.write(FEED_TAG)
                proto.serialize_length_prefixed(numpy_helper.from_array(array, name), file)


def write_onnx(folder):
    """Valid models that carry their own feeds."""
    folder.mkdir(parents=True, exist_ok=True)
    for subject, samples in enumerate(samples_by_subject()):
        for number, sample in enumerate(samples):
            has_few = len(samples) < LEAST_FOR_EACH_SUBJECT
            for form in FORMS if has_few else [FORMS[number % len(FORMS)]]:
                write(form(sample), folder / f"{subject}-{number}-{form.__name__}")


def write_legacy(folder):
    """In the form that legacy.cpp takes."""
    folder.mkdir(parents=True, exist_ok=True)
    for module in (caffe_cases, mxnet_cases, tensorflow_cases):
        for name, case in module.CASES.items():
            with tempfile.TemporaryDirectory() as scratch:
                network = case.write(Path(scratch))
                files = [network, *set(Path(scratch).iterdir()) - {network}]
                contents = b"\0".join(file.read_bytes() for file in files)
            (folder / f"{name}{network.suffix}").write_bytes(contents)


def main(folder):
    write_legacy(folder / "seeds-legacy")
    write_onnx(folder / "seeds-reader")
    shutil.copytree(folder / "seeds-reader", folder / "seeds-run", dirs_exist_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
