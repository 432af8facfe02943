"""Runs one engine on one model, in a process of its own.

This file runs as a script and imports nothing from its package, because importing `redshank`
would load the engine before the memory baseline is read. It takes pickled requests on standard
input, each a method of `Worker` with its arguments, and answers each with `(error, result)`.
"""

import ctypes
import importlib
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, Any]
Infer = Callable[[Feed], Any]

PR_SET_PDEATHSIG = 1


def load_session(
    engine: ModuleType,
    model: str,
    threads: int,
    providers: Any = ("CPUExecutionProvider",),
    entries: dict[str, str] | None = None,
) -> Infer:
    """Loads through ONNX Runtime's Python API, which is Redshank's too."""
    options = engine.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # A warning at every run would be timed.
    for entry in (entries or {}).items():
        options.add_session_config_entry(*entry)
    session = engine.InferenceSession(model, options, providers=providers)
    return lambda feed: session.run(None, feed)


def load_openvino(engine: ModuleType, model: str, threads: int) -> Infer:
    # Left alone, OpenVINO computes in bfloat16 or float16 where the CPU has them.
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    compiled = engine.Core().compile_model(model, "CPU", config)
    return lambda feed: compiled(feed).to_tuple()


LOADERS: dict[str, Callable[..., Infer]] = {
    "redshank": load_session,
    "onnxruntime": load_session,
    "openvino": load_openvino,
}


def import_engine(name: str) -> ModuleType:
    engine = importlib.import_module(name)
    if (
        name == "onnxruntime"
        and "redshank" in f"{engine.__version__} {engine.get_build_info()}".lower()
    ):
        raise ImportError("this is Redshank standing in for it. Install the real onnxruntime.")
    return engine


def peak_resident_bytes() -> int:
    # Unlike getrusage's figure, this one does not inherit the parent's across exec.
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmHWM"].removesuffix("kB")) * 1024


class Worker:
    def start(
        self, name: str, model: str, threads: int, feeds: list[Feed], settings: dict[str, Any]
    ) -> tuple[str, float]:
        """Returns the engine's version, and the seconds that loading and a first run took."""
        self._baseline_bytes = peak_resident_bytes()
        self._first_feed = feeds[0]
        self._feeds = cycle(feeds)
        engine = import_engine(name)

        start = time.perf_counter()
        self._infer = LOADERS[name](engine, model, threads, **settings)
        self._infer(self._first_feed)
        return engine.__version__, time.perf_counter() - start

    def outputs(self) -> list[Any]:
        return list(self._infer(self._first_feed))

    def burst(self, seconds: float) -> NDArray[np.float64]:
        """Runs for about `seconds`, and at least once. Returns the time of each run."""
        latencies = []
        deadline = time.perf_counter() + seconds
        while True:
            feed = next(self._feeds)
            start = time.perf_counter()
            self._infer(feed)
            end = time.perf_counter()
            latencies.append(end - start)
            if end >= deadline:
                return np.array(latencies)

    def peak_bytes(self) -> int:
        return peak_resident_bytes() - self._baseline_bytes


def serve() -> None:
    # A stopped process never sees its pipe close, so the kernel must end it if its parent dies.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    # Whatever an engine prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    worker = Worker()
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        reply: tuple[str | None, object]
        try:
            reply = None, getattr(worker, method)(*arguments)
        except Exception as error:
            reply = str(error), None
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve()
