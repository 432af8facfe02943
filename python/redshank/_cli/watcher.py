"""Warns when a command under `redshank exec` did not get Redshank.

There are two kinds of evidence. Every session of Redshank's adds a line to the trace file, so the
lack of one is certain. And the real ONNX Runtime shows among a process's mapped files, though only
to a look that falls within that process's life.
"""

import os
import re
import select
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import redshank
from redshank import _trace
from redshank._cli.terminal import warn

# Programs load their libraries early, so the looks grow rarer.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _GROWTH = 0.02, 5.0, 1.1

_ORT_FILE = re.compile(rb"/.*/(?:libonnxruntime\.so|onnxruntime_pybind11_state\.)[^/\n]*$", re.M)


@contextmanager
def watching() -> Iterator[dict[str, str]]:
    """Watches this process from another, if the block ends in an exec that succeeds.

    Yields the environment variables that the command needs for that.
    """
    with tempfile.TemporaryDirectory(prefix="redshank-exec-") as folder:
        trace = Path(os.environ.get(_trace.VARIABLE) or Path(folder, "trace")).absolute()
        trace.open("a").close()
        size = trace.stat().st_size
        pid, exit_notice = os.getpid(), os.pidfd_open(os.getpid())
        failure_notice, failure = os.pipe()  # An exec closes it.

        if _fork_detached():
            try:
                os.close(failure)
                if not os.read(failure_notice, 1):
                    _close_all_but(sys.stderr.fileno(), exit_notice)
                    _watch(pid, exit_notice, trace, size)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                os._exit(0)

        try:
            yield {_trace.VARIABLE: str(trace)}
        finally:
            os.write(failure, b"!")


def _fork_detached() -> bool:
    """Returns True in a new process that is neither this one's child nor in its process group."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's threads
        child = os.fork()
    if child:
        os.waitpid(child, 0)
        return False
    os.setsid()
    if os.fork():
        os._exit(0)
    return True


def _close_all_but(*kept: int) -> None:
    """A pipe, socket or lock that the command closes must not stay open here."""
    for descriptor in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - set(kept):
        with suppress(OSError):  # The listing's own is closed already.
            os.close(descriptor)


def _watch(pid: int, exit_notice: int, trace: Path, size: int) -> None:
    ours = Path(redshank.library_path()).resolve()
    libraries: set[Path] = set()
    pause = _FIRST_PAUSE_SECONDS
    while not select.select([exit_notice], [], [], pause)[0]:
        for path in set(_ort_files(pid)) - {ours}:
            if "pybind11" in path.name:
                warn(
                    f"the command imported the real ONNX Runtime, from {path.parents[1]}. Python "
                    "may have been started with -I or -E, or its path may have been changed."
                )
                select.select([exit_notice], [], [])  # The trace file is in use until then.
                return
            libraries.add(path)
        pause = min(pause * _GROWTH, _LONGEST_PAUSE_SECONDS)

    # A library proves nothing alone: it may be loaded for its name while ours takes the calls.
    if trace.stat().st_size > size:
        return
    if libraries:
        warn(
            f"the command made no session on Redshank, and loaded {min(libraries)}. If it opens "
            f"that by path, give it {ours} instead."
        )
    else:
        warn("the command made no session on Redshank. Any model that it ran, ran elsewhere.")


def _ort_files(pid: int) -> Iterator[Path]:
    """Those that a process and its descendants have mapped."""
    process = Path("/proc", str(pid))
    with suppress(OSError):  # It may have ended, or have become another user's.
        for match in _ORT_FILE.findall((process / "maps").read_bytes()):
            yield Path(os.fsdecode(match))
        for children in process.glob("task/*/children"):
            for child in children.read_text().split():
                yield from _ort_files(int(child))
