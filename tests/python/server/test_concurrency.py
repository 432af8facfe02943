"""Many threads on one session."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.python.models import assert_same, floats, load
from tests.python.server import serving

THREADS = 16
SHAPES = 24  # more than a workspace keeps schedules for

# A model, its input's shape for each size, and a step that it must have.
WORKLOADS = {
    "convolutions": (serving.convolutions, lambda n: (1, 32, 5 + n, 5 + 2 * n), "winograd"),
    "attention": (serving.attention, lambda n: (1, 4, 1 + 5 * n, 32), "attend"),
    "control flow": (serving.control_flow, lambda n: (1 + 5 * n, 128), "gemm"),
    "quantised product": (serving.quantised_product, lambda n: (1 + 5 * n, 256), "int"),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_threads_with_mixed_shapes_get_the_serial_answers(name):
    make, shape, step = WORKLOADS[name]
    model, feeds = make(), [{"x": floats(*shape(n))} for n in range(SHAPES)]
    serial = load(model, threads=1)
    expected = [serial.run(None, feed) for feed in feeds]
    steps = serial._profile(feeds[-1], 1).steps
    assert step in " ".join(f"{each.op_type} {each.algorithm}" for each in steps).lower()

    session, start = load(model, threads=3), threading.Barrier(THREADS)

    def serve(thread):
        start.wait()
        for turn in range(2 * SHAPES):
            n = (thread + 7 * turn) % SHAPES
            assert_same(session.run(None, feeds[n]), expected[n])

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(serve, range(THREADS)))
