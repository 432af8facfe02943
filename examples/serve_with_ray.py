"""Serves a model of one input over HTTP with Ray Serve, and runs waiting requests as one batch.

    pip install "redshank[ray]"
    serve run examples.serve_with_ray:build model=model.onnx replicas=2 cpus=1
    curl localhost:8000 -d '[0.5, 1.0, 1.5, 2.0]'

A request is one row of the input, which must be float32, as JSON. The reply has that row of each
output, by name.
"""

import asyncio
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ray import serve
from starlette.requests import Request
from starlette.responses import JSONResponse

import redshank

LARGEST_BATCH = 32


class Model:
    def __init__(self, path: str, threads: int) -> None:
        options = redshank.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = redshank.InferenceSession(path, options)
        (self.input,) = self.session.get_inputs()
        self.row_shape = self.input.shape[1:]
        if not all(isinstance(size, int) for size in self.row_shape):
            raise ValueError(f"Rows of {self.input} may differ in size, and so make no batch.")

    async def __call__(self, request: Request) -> JSONResponse:
        # Checked here, so that one bad request does not fail the others in its batch.
        try:
            row = np.array(await request.json(), np.float32)
            if list(row.shape) != self.row_shape or not np.isfinite(row).all():
                raise ValueError(f"expected finite numbers of shape {self.row_shape}")
        except (TypeError, ValueError) as error:
            return JSONResponse({"error": str(error)}, status_code=400)
        return JSONResponse(await self.predict(row))

    @serve.batch(max_batch_size=LARGEST_BATCH, batch_wait_timeout_s=0.005)
    async def predict(self, rows: list[NDArray[np.float32]]) -> list[dict[str, Any]]:
        # A run releases the GIL, so the next batch gathers meanwhile.
        results = await asyncio.to_thread(self.session.run, None, {self.input.name: np.stack(rows)})
        names = [output.name for output in self.session.get_outputs()]
        return [
            {name: result[row].tolist() for name, result in zip(names, results, strict=True)}
            for row in range(len(rows))
        ]


def build(arguments: dict[str, str]) -> Any:
    cpus = int(arguments.get("cpus", 1))
    deployment = serve.deployment(
        Model,
        num_replicas=int(arguments.get("replicas", 1)),
        ray_actor_options={"num_cpus": cpus},
        max_ongoing_requests=2 * LARGEST_BATCH,
    )
    return deployment.bind(str(Path(arguments["model"]).absolute()), cpus)
