"""Batch inference on Ray Data. It needs the extra: `pip install "redshank[ray]"`."""

from redshank._ray import Predictor, predict_parquet

__all__ = ["Predictor", "predict_parquet"]
