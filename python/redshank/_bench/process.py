"""The parent's handle on a worker, which is frozen except while it answers a request."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, cast

CACHE_VARIABLE = "REDSHANK_CACHE_DIR"

_WORKER_SCRIPT = Path(__file__).with_name("worker.py")
_WORKER_ENVIRONMENT = {
    # NumPy's own threads spin for a while after import, and would compete with a start-up.
    "OPENBLAS_NUM_THREADS": "1",
    # A benchmark should send no usage reports. OpenVINO sends none where CI is set.
    "ORT_DISABLE_TELEMETRY": "1",
    "CI": "true",
}


class EngineError(RuntimeError):
    """An engine could not be imported, refused a model, or crashed."""


class EngineProcess:
    """A context manager. Leaving it, for whatever reason, ends the process."""

    def __init__(self, engine: str, weight_cache: str | None = None) -> None:
        environment = os.environ | _WORKER_ENVIRONMENT
        environment.pop(CACHE_VARIABLE, None)
        if weight_cache is not None:
            environment[CACHE_VARIABLE] = weight_cache

        self._engine = engine
        # A group of its own keeps the terminal's Ctrl-C and `fg` from reaching the worker.
        self._process = subprocess.Popen(
            [sys.executable, "-P", _WORKER_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=0,
        )
        self._requests = cast("IO[bytes]", self._process.stdin)
        self._replies = cast("IO[bytes]", self._process.stdout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(BrokenPipeError):  # Closing flushes a request that was cut short.
            self._requests.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of `worker.Worker`."""
        self._process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            error, result = pickle.load(self._replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise EngineError(f"{self._engine} died: {self._cause_of_death()}.") from None

        if error is not None:
            raise EngineError(f"{self._engine} failed: {error}")
        self._freeze()
        return result

    def _freeze(self) -> None:
        """Returns once every thread has stopped. Idle engines spin, and would steal the cores."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        return signal.Signals(-status).name if status < 0 else f"exit status {status}"
