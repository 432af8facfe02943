"""Ctrl-C, other signals and `terminate`, in the middle of a run."""

import asyncio
import ctypes
import faulthandler
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import onnx
import pytest

import redshank
from tests.python.models import load, node
from tests.python.server import serving
from tests.python.server.serving import AT_ONCE, FOR_EVER
from tests.python.steps import weights

KINDS = ["steps", "no steps", "nested"]


def let_it_run():
    """Returns once the main thread has worked for longer than it takes to start a run."""
    enough = serving.main_thread_seconds() + 0.02
    serving.wait_until(lambda: serving.main_thread_seconds() > enough)


def meanwhile(*actions):
    """Does these on another thread, each after the run has gone on for a while."""

    def act():
        for action in actions:
            let_it_run()
            action()

    threading.Thread(target=act, daemon=True).start()


def send(number):
    return lambda: os.kill(os.getpid(), number)


def in_child(action):
    """Whatever started the tests may have had them ignore Ctrl-C."""
    serving.in_child(lambda: (signal.signal(signal.SIGINT, signal.default_int_handler), action()))


@pytest.mark.parametrize("kind", KINDS)
def test_terminate_stops_an_endless_loop(kind):
    def serve():
        session, options = load(serving.endless_loop(kind)), redshank.RunOptions()
        meanwhile(lambda: setattr(options, "terminate", True))
        with pytest.raises(Exception, match="terminate flag"):
            session.run(None, FOR_EVER, options)
        assert session.run(None, AT_ONCE) == [-1]

    in_child(serve)


@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_stops_an_endless_loop(kind):
    def serve():
        session = load(serving.endless_loop(kind))
        binding = session.io_binding()
        binding.bind_cpu_input("x", FOR_EVER["x"])
        binding.bind_output("y")

        for run in (
            lambda: session.run(None, FOR_EVER),
            lambda: session.run_with_iobinding(binding),
            lambda: session._profile(FOR_EVER, 1),
        ):
            meanwhile(send(signal.SIGINT))
            with pytest.raises(KeyboardInterrupt):
                run()
            assert session.run(None, AT_ONCE) == [-1]

    in_child(serve)


def test_ctrl_c_stops_a_long_run_that_has_no_loop():
    def serve():
        nodes = [node("MatMul", f"t{i} w" if i else "x w", f"t{i + 1}") for i in range(3000)]
        model = serving.open_model(nodes, {"w": weights(512, 512, depth=512)}, [None, 512])
        session, feed = load(model, threads=1), serving.rows(2000, 512)

        meanwhile(send(signal.SIGINT))
        start = serving.main_thread_seconds()
        with pytest.raises(KeyboardInterrupt):
            session.run(None, feed)
        # The whole run is three trillion operations.
        assert serving.main_thread_seconds() - start < 5

    in_child(serve)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGALRM])
def test_a_handler_runs_at_once_and_stops_the_run_only_by_raising(number):
    def serve():
        session, answers = load(serving.endless_loop()), []

        def first(*_):
            answers.append(session.run(None, AT_ONCE))
            signal.signal(number, second)

        def second(*_):
            raise TimeoutError

        signal.signal(number, first)
        meanwhile(send(number), lambda: serving.wait_until(lambda: answers), send(number))
        with pytest.raises(TimeoutError):
            session.run(None, FOR_EVER)
        assert answers == [[-1]]

    in_child(serve)


def test_handlers_are_left_as_they_were():
    def handlers():
        get = ctypes.pythonapi.PyOS_getsig
        get.restype = ctypes.c_void_p
        return [get(number) for number in range(1, 32)]

    def serve():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        before = handlers()
        meanwhile(send(signal.SIGTERM), send(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            load(serving.endless_loop()).run(None, FOR_EVER)
        assert handlers() == before

    in_child(serve)


@pytest.mark.parametrize("during_the_run", [False, True])
def test_another_librarys_handler_is_called_too(during_the_run):
    def serve():
        session = load(serving.endless_loop())
        with tempfile.TemporaryFile() as dump:

            def install():
                faulthandler.register(signal.SIGINT, dump, all_threads=False, chain=True)

            for earlier in [[install] if during_the_run else install() or [], []]:
                size = os.fstat(dump.fileno()).st_size
                meanwhile(*earlier, send(signal.SIGINT))
                with pytest.raises(KeyboardInterrupt):
                    session.run(None, FOR_EVER)
                assert os.fstat(dump.fileno()).st_size > size

    in_child(serve)


def test_an_event_loop_still_hears_of_a_signal():
    async def serve():
        heard, options = asyncio.Event(), redshank.RunOptions()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, heard.set)
        meanwhile(send(signal.SIGTERM), lambda: setattr(options, "terminate", True))
        with pytest.raises(Exception, match="terminate flag"):
            load(serving.endless_loop()).run(None, FOR_EVER, options)
        await heard.wait()

    in_child(lambda: asyncio.run(serve()))


def test_a_run_goes_on_while_another_thread_keeps_the_gil():
    def keep_the_gil():
        sys.setswitchinterval(10 * serving.PATIENCE)
        enough = serving.main_thread_seconds() + 0.2
        while serving.main_thread_seconds() < enough:
            pass

    def serve():
        session = load(serving.endless_loop())
        meanwhile(keep_the_gil, send(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            session.run(None, FOR_EVER)

    in_child(serve)


def test_the_command_line_exits_quietly(tmp_path):
    onnx.save(serving.endless_loop(), tmp_path / "model.onnx")
    os.mkfifo(tmp_path / "x.json")
    command = [sys.executable, "-m", "redshank", "run", "model.onnx", "-i", "x=x.json"]

    def ticks():
        return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13])

    with subprocess.Popen(
        [*command, "-o", "y.npz"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        try:
            (tmp_path / "x.json").write_text("1")  # It is read just before the run.
            enough = ticks() + 10
            serving.wait_until(lambda: ticks() > enough)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=serving.PATIENCE)[1]
        finally:
            process.kill()

    assert (process.returncode, errors.strip()) == (130, b"")
    assert not (tmp_path / "y.npz").exists()
