"""Workloads of the float32 suite, put through ONNX Runtime's converter to float16."""

from pathlib import Path

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

from redshank._files import replacing


def export_float16(original: Path, path: Path) -> None:
    """The inputs and outputs keep their types."""
    with replacing(path) as draft:
        model = convert_float_to_float16(onnx.load(original), keep_io_types=True)
        draft.write_bytes(model.SerializeToString())
