"""Tree ensembles, trained on seeded synthetic rows. All other settings are the defaults."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxmltools
import skl2onnx
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from bench.cache import inputs_path
from redshank._files import replacing, write_npz

TREES = 100
FEATURES = 30
TRAINING_ROWS = 10_000
# Too many for a branch predictor to learn their paths.
HELD_OUT_ROWS = 4_000

_INPUTS = [("input", FloatTensorType([None, FEATURES]))]


@cache
def _table() -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    rows, labels = make_classification(
        TRAINING_ROWS + HELD_OUT_ROWS, FEATURES, n_informative=20, random_state=0
    )
    return rows.astype(np.float32), labels


def _fit(estimator: Any) -> Any:
    rows, labels = _table()
    return estimator.fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])


@cache
def random_forest() -> Any:
    # An odd number cannot tie. ONNX Runtime's label for a tie changes with its number of threads.
    forest = _fit(RandomForestClassifier(TREES + 1, random_state=0, n_jobs=-1))
    return skl2onnx.to_onnx(forest, _table()[0][:1], name="forest")


@cache
def lightgbm() -> Any:
    booster = _fit(LGBMClassifier(n_estimators=TREES, random_state=0, verbose=-1))
    return onnxmltools.convert_lightgbm(booster, initial_types=_INPUTS)


@cache
def xgboost() -> Any:
    booster = _fit(XGBClassifier(n_estimators=TREES, random_state=0))
    return onnxmltools.convert_xgboost(booster, initial_types=_INPUTS)


# The model, and the rows in a batch.
ENSEMBLES: dict[str, tuple[Callable[[], Any], int]] = {
    "random-forest-1": (random_forest, 1),
    "random-forest-1000": (random_forest, 1000),
    "lightgbm-1": (lightgbm, 1),
    "lightgbm-1000": (lightgbm, 1000),
    "xgboost-1": (xgboost, 1),
    "xgboost-1000": (xgboost, 1000),
}


def export_ensemble(workload: str, path: Path) -> None:
    """Writes a stack of batches of held-out rows, and then the model."""
    train, batch = ENSEMBLES[workload]
    model = train()
    batches = _table()[0][TRAINING_ROWS:].reshape(-1, batch, FEATURES)

    path.parent.mkdir(parents=True, exist_ok=True)
    write_npz(inputs_path(path), {model.graph.input[0].name: batches})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
