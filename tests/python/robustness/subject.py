"""A child process that tries models, so that one which crashes or hangs can be named."""

import contextlib
import multiprocessing
import resource
import signal
import threading

import redshank
from redshank._errors import ENGINE_ERRORS

PROCESSOR_SECONDS = 5
PATIENCE_SECONDS = 120  # for a child that waits rather than works
LOOP_SECONDS = 0.05

# A model may honestly ask for any amount of memory, so sessions are capped. The child's own limits
# catch what escapes that cap.
RESIDENT_BYTES = 512 << 20
ADDRESS_BYTES = 4 << 30

RESULT, REFUSAL = "a result", "a refusal"


def _value_of(value):
    if not isinstance(value, tuple):
        return value
    sparse = redshank.SparseTensor.sparse_coo_from_numpy(*value, redshank.OrtDevice.make("cpu", 0))
    return redshank.OrtValue.ort_value_from_sparse_tensor(sparse)


@contextlib.contextmanager
def _watched(model):
    """Options that end a loop, which may honestly be endless."""
    options = redshank.RunOptions()
    watchdog = threading.Timer(LOOP_SECONDS, setattr, (options, "terminate", True))
    if b"Loop" in model:
        watchdog.start()
    try:
        yield options
    finally:
        watchdog.cancel()


def _outcome_of(model, feed, optimize):
    options = redshank.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL

    try:
        session = redshank.InferenceSession(model, options)
        # A changed byte may have renamed an input.
        names = [declared.name for declared in session.get_inputs()]
        if len(names) != len(feed):
            names = feed
        with _watched(model) as run_options:
            session.run(
                None, dict(zip(names, map(_value_of, feed.values()), strict=True)), run_options
            )
    except (*ENGINE_ERRORS, MemoryError):
        return REFUSAL
    except Exception as error:
        return repr(error)
    return RESULT


def _serve(connection):
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_BYTES, ADDRESS_BYTES))
    while case := connection.recv():
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)
        outcome = _outcome_of(*case)
        with open("/proc/self/status") as status:  # noqa: PTH123
            peak = next(int(line.split()[1]) for line in status if "VmHWM" in line) << 10
        connection.send(outcome if peak < RESIDENT_BYTES else f"{peak >> 20} MB of memory")


class Subject(contextlib.AbstractContextManager):
    def __init__(self):
        self._start()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs])
        self._process.start()
        theirs.close()

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()

    def outcome_of(self, model, feed, *, optimize=True):
        """RESULT, REFUSAL, or else what went wrong."""
        self._connection.send((model, feed, optimize))
        try:
            answered = self._connection.poll(PATIENCE_SECONDS)
            outcome = self._connection.recv() if answered else "a deadlock"
        except EOFError:
            self._process.join()
            code = self._process.exitcode
            outcome = "a hang" if code == -signal.SIGPROF else f"a crash, with status {code}"

        if outcome not in (RESULT, REFUSAL):
            self.__exit__()
            self._start()
        return outcome
