"""The GPUs that tests run on. Without a driver its tests are skipped, unless they are demanded."""

import os
from pathlib import Path

import numpy as np
import pytest

import redshank
from redshank import gpu
from redshank.capi.onnxruntime_pybind11_state import Fail

KINDS = ["opencl", "gles"]
PROVIDERS = {"opencl": "OpenCLExecutionProvider", "gles": "GLESExecutionProvider"}

# The least that OpenGL ES 3.1 allows, but for the buffers, of which no known GPU has under eight.
SMALL_GPU = "threads=128,local_bytes=16384,buffers=8,buffer_bytes=134217728"

CACHE = Path(__file__).resolve().parents[3] / ".cache" / "gpu-tests"


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch):
    monkeypatch.setenv("REDSHANK_CACHE_DIR", str(CACHE))


def open_or_skip(kind):
    try:
        return gpu.Device(kind)
    except Fail as error:
        if os.environ.get("TESTS_NEED_GPU"):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=KINDS)
def device(request, _own_cache):
    return open_or_skip(request.param)


@pytest.fixture
def opencl(_own_cache):
    return open_or_skip("opencl")


def load_on(device, model, *, fallback=False, optimize=True, **provider_options):
    options = redshank.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(not fallback)))
    if not optimize:
        options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    name, own = device.provider
    source = model if isinstance(model, str | Path) else model.SerializeToString()
    session = redshank.InferenceSession(source, options, [(name, own | provider_options)])
    assert session.get_providers()[0] == name
    return session


def assert_close(actual, expected, tolerance=1e-5):
    """Relative to the largest of each output, since sums are in another order."""
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype == np.float32:
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(got, wanted)
