"""A real cluster of two nodes, on loopback."""

import os
from pathlib import Path

import pytest

# Ray reads these when it is imported. Its workers import the examples and the tests by name.
os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which keeps it to 127.0.0.1
    "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
}

import ray
from ray.cluster_utils import Cluster

NODE = {"num_cpus": 3, "object_store_memory": 200_000_000}


@pytest.fixture
def cluster():
    nodes = Cluster(initialize_head=True, head_node_args=NODE | {"include_dashboard": False})
    nodes.add_node(**NODE)
    nodes.wait_for_nodes()
    ray.init(nodes.address)
    yield nodes
    ray.shutdown()
    nodes.shutdown()
