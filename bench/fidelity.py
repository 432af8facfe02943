"""How far each engine's run of a quantised model lies from the model that it was made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from redshank._bench.accuracy import relative_error
from redshank._bench.method import Trial
from redshank._bench.process import EngineProcess


def errors_from(original: Path, trial: Trial, engines: Iterable[str]) -> dict[str, float]:
    """The original is run by ONNX Runtime."""

    def outputs(engine: str, model: Path) -> Any:
        with EngineProcess(engine) as process:
            process.call("start", engine, str(model), trial.threads, [trial.feed])
            return process.call("outputs")

    expected = outputs("onnxruntime", original)
    return {engine: relative_error(outputs(engine, trial.model), expected) for engine in engines}
