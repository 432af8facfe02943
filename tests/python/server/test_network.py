"""Nothing uses the network unless it is asked to download."""

import os
import re
import subprocess
import sys

import onnx
import pytest

from tests.python.server import serving

# Python imports this as it starts. It notes the process, and each use of a socket or of a client.
WITNESS = """
import os, sys

def note(text):
    with open(os.environ["WITNESS"], "a") as log:
        print(text, file=log)

note("started")
sys.addaudithook(lambda event, _: event.startswith(("socket.", "http.", "urllib.")) and note(event))
"""

PROGRAM = """
import numpy, {} as engine
assert "Redshank" in engine.get_build_info()
engine.InferenceSession("model.onnx").run(None, {{"x": numpy.ones((1, 8), "f")}})
"""

COMMAND_LINE = ["-m", "redshank"]


@pytest.fixture
def events_of(tmp_path):
    onnx.save(serving.perceptron(), tmp_path / "model.onnx")
    (tmp_path / "sitecustomize.py").write_text(WITNESS)
    log, path = tmp_path / "log", [str(tmp_path), os.environ.get("PYTHONPATH", "")]
    environment = {"WITNESS": str(log), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, path))

    def run(*arguments):
        # Capturing also waits for the process that `exec` leaves to watch.
        command = [sys.executable, *arguments]
        ran = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, check=False
        )
        assert ran.returncode == 0, ran.stderr
        return log.read_text().split()

    return run


def test_the_witness_sees_a_socket(events_of):
    assert "socket.__new__" in events_of("-c", "import socket; socket.socket().close()")


def test_importing_loading_and_running_use_none(events_of):
    assert events_of("-c", PROGRAM.format("redshank")) == ["started"]


def test_running_a_local_file_uses_none(events_of):
    assert events_of(*COMMAND_LINE, "run", "model.onnx", "--random") == ["started"]


def test_standing_in_uses_none(events_of):
    program = [sys.executable, "-c", PROGRAM.format("onnxruntime")]
    assert events_of(*COMMAND_LINE, "exec", "--", *program) == ["started", "started"]


@pytest.mark.parametrize("library", serving.LIBRARIES, ids=lambda path: path.name)
def test_the_libraries_import_no_way_to_connect_or_to_start_a_program(library):
    ways = r"socket|connect|bind|send(to|msg)?|getaddrinfo|gethostby.*"
    ways += r"|system|popen|exec.*|posix_spawn.*"
    assert not [name for name in serving.imports_of(library) if re.fullmatch(ways, name)]
