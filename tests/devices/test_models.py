"""Whole models of the benchmark, with nothing left to the CPU."""

import numpy as np
import pytest

import redshank
from bench import cache
from tests.python.gpu.devices import KINDS, SMALL_GPU, assert_close, load_on, open_or_skip

WORKLOADS = ["resnet50", "mobilenetv2", "vit-s16", "minilm-1x16"]


def compare(device, workload, tolerance, **options):
    cache.export_missing([workload])
    model = cache.model_path(workload)
    feed = dict(np.load(cache.inputs_path(model)))
    session = load_on(device, model, **options)

    assert_close(
        session.run(None, feed), redshank.InferenceSession(model).run(None, feed), tolerance
    )
    assert all(step.device != "cpu" for step in session._profile(feed, 1).steps)


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("limits", ["", SMALL_GPU], ids=["own limits", "small"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_matches_the_cpu(kind, limits, workload, monkeypatch):
    monkeypatch.setenv("REDSHANK_GPU_LIMITS", limits)
    compare(open_or_skip(kind), workload, 1e-4)


@pytest.mark.parametrize("workload", ["vit-s16", "minilm-1x16"])
def test_float16_storage_stays_close(device, workload):
    compare(device, workload, 1e-2, float16_storage=1)
