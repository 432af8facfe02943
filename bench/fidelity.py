"""How far each engine's run of a quantised model lies from the model that it was made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from redshank._bench.method import Trial
from redshank._bench.process import EngineProcess


def errors_from(original: Path, trial: Trial, engines: Iterable[str]) -> dict[str, float]:
    """As a root mean square over the original's, which ONNX Runtime runs.

    The greatest error would move by a tenth with one different rounding, in either engine.
    """

    def outputs(engine: str, model: Path) -> Any:
        with EngineProcess(engine) as process:
            process.call("start", engine, str(model), trial.threads, [trial.feed], {})
            return np.concatenate(process.call("outputs"), axis=None, dtype=np.float64)

    expected = outputs("onnxruntime", original)
    return {
        engine: float(
            np.linalg.norm(outputs(engine, trial.model) - expected) / np.linalg.norm(expected)
        )
        for engine in engines
    }
