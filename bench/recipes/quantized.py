"""Workloads of the float32 suite, put through ONNX Runtime's quantiser."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

from bench.cache import inputs_path, read_inputs
from redshank._bench.worker import Feed
from redshank._files import replacing, write_npz

CALIBRATION_FEEDS = 8


class Calibration(CalibrationDataReader):
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def _dynamic(original: Path, path: Path, _: Feed) -> None:
    quantize_dynamic(original, path)


def _qdq(original: Path, path: Path, sample: Feed) -> None:
    """With unsigned activations, on which ONNX Runtime is fastest, and with weights per channel,
    which use the codes' whole range and so are the harder to keep exact.
    """
    random = np.random.default_rng(0)
    feeds = (
        {name: random.standard_normal(array.shape, np.float32) for name, array in sample.items()}
        for _ in range(CALIBRATION_FEEDS)
    )
    quantize_static(
        original, path, Calibration(feeds), per_channel=True, activation_type=QuantType.QUInt8
    )


QUANTIZERS: dict[str, Callable[[Path, Path, Feed], None]] = {
    "minilm-int8": _dynamic,
    "resnet50-int8": _qdq,
    "mobilenetv2-int8": _qdq,
}


def export_quantized(workload: str, original: Path, path: Path) -> None:
    """Writes the original's sample inputs, and then the model."""
    sample = read_inputs(original)
    write_npz(inputs_path(path), sample)
    with replacing(path) as draft:
        QUANTIZERS[workload](original, draft, sample)
