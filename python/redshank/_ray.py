"""The batch predictor, for `redshank.ray`."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from redshank._columns import to_column, to_input
from redshank._options import SessionOptions
from redshank._providers import Providers
from redshank._session import InferenceSession

_Path = str | os.PathLike[str]

# Ray deals out blocks, which it sizes by their bytes. One might otherwise hold hours of work.
_BATCHES_IN_A_BLOCK = 16


class Predictor:
    """For `Dataset.map_batches`, with `batch_format="pyarrow"`.

    Each input of the model reads the column of its name, or the one that `columns` gives for that
    name. The result has the columns in `keep`, by default those that no input reads, and then one
    for each output. Unless the options set a number of threads, it is that of the actor's CPUs.
    """

    def __init__(
        self,
        model: _Path | bytes,
        *,
        columns: Mapping[str, str] | None = None,
        keep: Sequence[str] | None = None,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
    ) -> None:
        options = copy.copy(sess_options) if sess_options else SessionOptions()
        options.intra_op_num_threads = options.intra_op_num_threads or _actor_cpus()
        self._session = InferenceSession(model, options, providers)
        self._keep = keep

        inputs = self._session.get_inputs()
        self._columns = {arg.name: arg.name for arg in inputs}
        if unknown := (columns or {}).keys() - self._columns.keys():
            raise ValueError(f"No input is called '{min(unknown)}'. They are {[*self._columns]}.")
        self._columns |= columns or {}

        sizes = (size for arg in inputs for size in arg.shape[:1] if isinstance(size, int))
        self._fixed_rows = next(sizes, None)

    def __call__(self, batch: pa.Table) -> pa.Table:
        read = self._columns.values()
        unread = [name for name in batch.column_names if name not in read]
        keep = unread if self._keep is None else self._keep
        if missing := {*read, *keep} - {*batch.column_names}:
            raise ValueError(
                f"No column is called '{min(missing)}'. They are {batch.column_names}."
            )
        outputs = [arg.name for arg in self._session.get_outputs()]
        if clashes := {*keep} & {*outputs}:
            raise ValueError(
                f"An output and a column are both called '{min(clashes)}'. Set `keep`."
            )

        if len(batch) == 0:
            return batch.select(keep)

        rows = self._fixed_rows or len(batch)
        parts = [self._run(batch.slice(start, rows), rows) for start in range(0, len(batch), rows)]
        results = map(pa.chunked_array, zip(*parts, strict=True))
        return pa.table([*map(batch.column, keep), *results], names=[*keep, *outputs])

    def _run(self, part: pa.Table, rows: int) -> list[pa.Array]:
        """A part that is short of `rows` is filled up with its last."""
        feed = {}
        for arg in self._session.get_inputs():
            name = self._columns[arg.name]
            array = to_input(name, part.column(name), arg)
            feed[arg.name] = array if len(part) == rows else array.take(range(rows), 0, mode="clip")

        results = self._session.run(None, feed)
        for arg, value in zip(self._session.get_outputs(), results, strict=True):
            is_tabular = arg.type.startswith(("tensor", "seq(map"))
            if not is_tabular or np.shape(value)[:1] != (rows,):
                raise ValueError(
                    f"Output '{arg.name}' does not have an entry for each of {rows} rows. Choose "
                    "others with the option redshank.outputs."
                )
        return [to_column(value[: len(part)]) for value in results]


def predict_parquet(
    model: _Path | bytes,
    source: _Path | Sequence[str],
    destination: _Path,
    *,
    batch_size: int = 256,
    cpus_per_actor: int = 1,
    actors: int | None = None,
    **predictor_options: Any,
) -> None:
    """Runs a model on each row of Parquet files, and writes a new folder of them, in any order.

    Every node must be able to reach the paths. A model's bytes are sent to them. Without `actors`,
    Ray starts as many as the cluster has room for. Other keywords are those of `Predictor`.
    """
    files = os.fspath(source) if isinstance(source, os.PathLike) else source
    rows = ray.data.read_parquet(files)
    blocks = rows.repartition(target_num_rows_per_block=_BATCHES_IN_A_BLOCK * batch_size)
    predictions = blocks.map_batches(
        Predictor,
        fn_constructor_args=[model],
        fn_constructor_kwargs=predictor_options,
        batch_format="pyarrow",
        batch_size=batch_size,
        num_cpus=cpus_per_actor,
        compute=ray.data.ActorPoolStrategy(size=actors),
    )
    predictions.write_parquet(os.fspath(destination), mode=ray.data.SaveMode.ERROR)


def _actor_cpus() -> int:
    """0, which stands for every core, outside Ray's workers."""
    if not ray.is_initialized() or ray.get_runtime_context().worker.mode != ray.WORKER_MODE:
        return 0
    return max(int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)), 1)
