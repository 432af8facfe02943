import json
import os
import signal
import socket
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray import serve

from examples import serve_with_ray
from redshank.ray import Predictor, predict_parquet
from tests.python.models import Weight, floats, ints, make_model, node

FILES, ROWS, WIDTH = 8, 2000, 1024


@pytest.fixture
def slow_identity(tmp_path):
    """Its products only move elements about, so it is exact. It takes seconds for all the rows."""
    steps = 48
    nodes = [node("Tile", "x repeats", "h0")]
    nodes += [node("MatMul", f"h{i} shift", f"h{i + 1}") for i in range(steps)]
    nodes += [node("Gather", f"h{steps} first", "y", axis=1)]
    inputs = {
        "x": floats(1, 4),
        "repeats": ints(1, WIDTH // 4),
        "shift": Weight(np.roll(np.eye(WIDTH, dtype=np.float32), 4, 0)),
        "first": ints(0, 1, 2, 3),
    }
    onnx.save(make_model(nodes, inputs, dynamic=True), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def predictors_on(node_id):
    actors = ray._private.state.actors(actor_state_name="ALIVE").values()
    return [
        actor["Pid"]
        for actor in actors
        if "Predictor" in actor["ActorClassName"] and actor["Address"]["NodeID"] == node_id
    ]


@pytest.mark.parametrize("victim", ["actor", "node"])
def test_no_row_is_lost_or_repeated_when_a_worker_is_killed(
    victim, cluster, slow_identity, tmp_path
):
    x, source, destination = floats(FILES * ROWS, 4), tmp_path / "in", tmp_path / "out"
    table = pa.table({"id": np.arange(len(x)), "x": x.tolist()})
    pq.write_to_dataset(table, source, max_rows_per_file=ROWS, row_group_size=ROWS)
    (worker,) = cluster.worker_nodes

    with ThreadPoolExecutor() as pool:
        job = pool.submit(
            predict_parquet,
            slow_identity,
            source,
            destination,
            batch_size=32,
            actors=2,
            cpus_per_actor=2,
        )
        while not job.done() and not (any(destination.glob("*")) and predictors_on(worker.node_id)):
            time.sleep(0.1)
        written_before = len(list(destination.glob("*")))
        if victim == "node":
            cluster.remove_node(worker, allow_graceful=False)
        else:
            os.kill(predictors_on(worker.node_id)[0], signal.SIGKILL)
        job.result()

    assert 0 < written_before < len(list(destination.glob("*")))
    result = pq.read_table(destination).sort_by("id")
    assert result.to_pydict() == {"id": list(range(len(x))), "y": x.tolist()}

    with pytest.raises(ValueError, match="already exists"):
        predict_parquet(slow_identity, source, destination)


def test_threads_are_the_actors_cpus(cluster, slow_identity):
    class Probe(Predictor):
        def threads(self):
            return self._session.get_session_options().intra_op_num_threads

    for cpus, threads in [(0.5, 1), (1, 1), (3, 3)]:
        actor = ray.remote(num_cpus=cpus)(Probe).remote(slow_identity)
        assert ray.get(actor.threads.remote()) == threads
        ray.kill(actor)


def test_the_serve_example_batches_requests(cluster, tmp_path):
    nodes = [node("Neg", "x", "y"), node("Shape", "x", "n", end=1), node("Expand", "n n", "rows")]
    model = make_model(nodes, {"x": floats(1, 2)}, outputs=["y", "rows"])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, tmp_path / "model.onnx")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve.start(proxy_location="HeadOnly", http_options={"host": "127.0.0.1", "port": port})
    serve.run(serve_with_ray.build({"model": str(tmp_path / "model.onnx"), "replicas": "2"}))

    def post(row):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return json.load(opener.open(f"http://127.0.0.1:{port}", json.dumps(row).encode()))
        except urllib.error.HTTPError as error:
            return error.code

    with ThreadPoolExecutor(32) as pool:
        *replies, short, text = pool.map(post, [*([i, 0.5] for i in range(300)), [1], "a"])
    serve.shutdown()

    assert [reply["y"] for reply in replies] == [[-i, -0.5] for i in range(300)]
    assert max(reply["rows"] for reply in replies) > 1
    assert short == text == 400
