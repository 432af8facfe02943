import inspect
import pickle
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from models import Weight, assert_same, floats, load, make_model, node
from onnx import TensorProto, helper

import redshank
from redshank.capi import onnxruntime_pybind11_state as errors

X = floats(2, 3)


@pytest.fixture
def model():
    model = make_model(
        [node("Neg", "x", "minus"), node("Abs", "x", "size")], {"x": X}, outputs=["minus", "size"]
    )
    return model.SerializeToString()


def slow_model():
    """Many steps, so that another thread has time to act during a run."""
    nodes = [node("MatMul", f"x{i} w", f"x{i + 1}") for i in range(100)]
    feed = {"x0": floats(256, 256)}
    return make_model(nodes, feed | {"w": Weight(np.eye(256, dtype=np.float32))}), feed


@pytest.mark.parametrize("convert", [str, Path, Path.read_bytes])
@pytest.mark.parametrize("name", ["model.onnx", "modèle.onnx", "\udcff.onnx"])
def test_loads_from_paths_and_bytes(tmp_path, model, convert, name):
    (tmp_path / name).write_bytes(model)
    session = redshank.InferenceSession(convert(tmp_path / name), unknown_keyword=1)

    assert_same(session.run(None, {"x": X}), [-X, abs(X)])


def test_anything_else_is_a_type_error():
    with pytest.raises(TypeError, match="Unable to load from type"):
        redshank.InferenceSession(3)


@pytest.mark.parametrize(
    ("names", "expected"),
    [([], [-X, abs(X)]), (["size"], [abs(X)]), (("size", "minus", "size"), [abs(X), -X, abs(X)])],
)
def test_returns_the_outputs_that_are_named(model, names, expected):
    session = redshank.InferenceSession(model)

    assert_same(session.run(output_names=names, input_feed={"x": X}), expected)


def test_describes_a_model_as_onnx_runtime_does():
    types = [
        TensorProto.FLOAT,
        TensorProto.DOUBLE,
        TensorProto.INT64,
        TensorProto.BOOL,
        TensorProto.FLOAT16,
    ]
    shapes = [["batch", 3], [None, -1, ""], [0], [], None]

    def declare(prefix):
        return [
            helper.make_tensor_value_info(f"{prefix}{i}", *declared)
            for i, declared in enumerate(zip(types, shapes, strict=True))
        ]

    nodes = [node("Identity", f"x{i}", f"y{i}") for i in range(len(types))]
    model = make_model(nodes, {})
    model.graph.CopyFrom(helper.make_graph(nodes, "name", declare("x"), declare("y"), [], "about"))
    model.MergeFrom(onnx.ModelProto(producer_name="maker", domain="org", doc_string="déjà vu"))
    helper.set_model_props(model, {"labels": "a,b", "blank": ""})

    def describe(engine):
        session = engine.InferenceSession(model.SerializeToString())
        metadata = session.get_modelmeta()
        return (
            [str(declared) for declared in session.get_inputs() + session.get_outputs()],
            {name: getattr(metadata, name) for name in dir(metadata) if name[0] != "_"},
            session.get_overridable_initializers(),
            session.get_providers(),
            session.get_provider_options(),
        )

    assert describe(redshank) == describe(onnxruntime)
    model.model_version = 3
    assert describe(redshank) == describe(onnxruntime)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_start_as_onnx_runtimes_do(name):
    ours, theirs = getattr(redshank, name)(), getattr(onnxruntime, name)()
    attributes = [key for key in dir(ours) if key[0] != "_" and not callable(getattr(ours, key))]

    assert attributes
    for attribute in attributes:
        value = getattr(theirs, attribute)
        assert getattr(ours, attribute) == getattr(value, "value", value), attribute
    with pytest.raises(AttributeError):
        ours.num_threads = 1


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enums_have_onnx_runtimes_values(name):
    for member in getattr(redshank, name):
        assert int(getattr(getattr(onnxruntime, name), member.name)) == member


def test_the_exceptions_are_onnx_runtimes_and_unrelated():
    def kinds_in(module):
        members = inspect.getmembers(module, inspect.isclass)
        return {name: kind for name, kind in members if Exception in kind.__bases__}

    assert kinds_in(errors).keys() == kinds_in(onnxruntime.capi.onnxruntime_pybind11_state).keys()
    for kind in kinds_in(errors).values():
        assert type(pickle.loads(pickle.dumps(kind("text")))) is kind


def test_config_entries_are_kept():
    options = redshank.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(RuntimeError, match="does not have configuration with key: other"):
        options.get_session_config_entry("other")


def test_a_runs_config_entries_are_kept_unless_they_claim_to_be_redshanks():
    options = redshank.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

    assert options.get_run_config_entry("memory.enable_memory_arena_shrinkage") == "cpu:0"
    with pytest.raises(errors.InvalidArgument, match=r"no run option called 'redshank\.precision'"):
        options.add_run_config_entry("redshank.precision", "fast")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (
            "redshank.speed",
            "0",
            "it takes 'companion', 'memory_limit', 'outputs', 'precision', 'winograd'.",
        ),
        ("Redshank.winograd", "0", "no option called"),
        ("redshank.winograd", "off", "must be '0' or '1', not 'off'"),
        ("redshank.memory_limit", "2GB", "a number of bytes, such as '500000000', not '2GB'"),
        ("redshank.memory_limit", "-1", "must be a number of bytes"),
        ("redshank.memory_limit", "", "must be a number of bytes"),
    ],
)
def test_redshanks_own_entries_are_checked(key, value, message):
    with pytest.raises(errors.InvalidArgument, match=re.escape(message)):
        redshank.SessionOptions().add_session_config_entry(key, value)


def test_winograd_can_be_turned_off():
    feed = {"x": floats(1, 64, 56, 56)}
    convolution = node("Conv", "x w", "y", pads=[1, 1, 1, 1])
    model = make_model([convolution], feed | {"w": Weight(floats(64, 64, 3, 3))})

    def uses_winograd(value):
        options = redshank.SessionOptions()
        options.add_session_config_entry("redshank.winograd", value)
        profile = redshank.InferenceSession(model.SerializeToString(), options)._profile(feed, 1)
        return any("winograd" in step.algorithm.lower() for step in profile.steps)

    assert uses_winograd("1")
    assert uses_winograd("True")
    assert not uses_winograd("False")
    assert not uses_winograd("0")


def test_optimisation_can_be_turned_off():
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    model = make_model(nodes, {"x": X, "w": Weight(floats(3, 5))})

    def step_count(optimize):
        return len(load(model, optimize=optimize)._profile({"x": X}, 3).steps)

    assert step_count(True) < step_count(False)


def test_a_library_that_cannot_be_loaded_is_named():
    with pytest.raises(errors.Fail, match=r"absent\.so"):
        redshank.SessionOptions().register_custom_ops_library("./absent.so")


@pytest.mark.parametrize("engine", [redshank, onnxruntime])
def test_a_load_can_be_cancelled(model, engine):
    options = engine.SessionOptions()
    options.set_load_cancellation_flag(True)

    with pytest.raises(engine.capi._pybind_state.ModelLoadCanceled, match="12 : MODEL_LOAD_CANC"):
        engine.InferenceSession(model, options)
    options.set_load_cancellation_flag(False)
    assert_same(engine.InferenceSession(model, options).run(["minus"], {"x": X}), [-X])


def test_a_seed_makes_random_operators_repeatable():
    def draw(seed):
        redshank.set_seed(seed)
        return load(make_model([node("RandomNormal", "", "y", shape=[8])], {})).run(None, {})[0]

    assert draw(1).tolist() == draw(1).tolist() != draw(2).tolist()


def test_questions_about_devices_have_onnx_runtimes_answers(model):
    def answers(engine):
        options = engine.SessionOptions()
        had_providers = options.has_providers()
        options.set_provider_selection_policy(engine.OrtExecutionProviderDevicePolicy.PREFER_CPU)
        session = engine.InferenceSession(model)
        infos = session.get_input_memory_infos() + session.get_output_memory_infos()
        fields = ["allocator_type", "device_id", "mem_type", "device_mem_type", "device_vendor_id"]
        return (
            (had_providers, options.has_providers(), session.get_tuning_results()),
            [(info.name, [int(getattr(info, field)) for field in fields]) for info in infos],
            session.create_ortvalue_from_shape_and_type([2], np.int32, "cpu").data_type(),
        )

    assert answers(redshank) == answers(onnxruntime)


@pytest.mark.parametrize(
    ("providers", "options"),
    [
        (["CUDAExecutionProvider"], None),
        ([("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"], None),
        (("CUDAExecutionProvider", "CPUExecutionProvider"), [{}, {"arena_extend_strategy": "x"}]),
    ],
)
def test_another_provider_warns_and_gives_the_cpu(model, providers, options):
    with pytest.warns(UserWarning, match="'CUDAExecutionProvider' is not in available") as caught:
        session = redshank.InferenceSession(model, None, providers, options)

    assert [warning.filename for warning in caught] == [__file__]
    assert session.get_providers() == ["CPUExecutionProvider"]


@pytest.mark.parametrize(
    ("providers", "options"),
    [(3, None), ([3], None), (["CPUExecutionProvider"], []), (["CPUExecutionProvider"], [3])],
)
def test_malformed_providers_are_refused(model, providers, options):
    with pytest.raises(ValueError, match="'provider"):
        redshank.InferenceSession(model, providers=providers, provider_options=options)


def test_a_session_can_be_subclassed(model):
    class Counting(redshank.InferenceSession):
        runs = 0

        def run(self, *arguments):
            self.runs += 1
            return super().run(*arguments)

    session = Counting(model)

    assert_same(session.run(["minus"], {"x": X}), [-X])
    assert session.runs == 1


def test_text_that_is_not_utf8_breaks_nothing():
    model = make_model([node("Neg", "in@", "out@", name="node@")], {"in@": X})
    model.producer_name = "maker@"
    session = redshank.InferenceSession(model.SerializeToString().replace(b"@", b"\xff"))
    name = session.get_inputs()[0].name

    assert_same(session.run([session.get_outputs()[0].name], {name: X.tolist()}), [-X])
    assert session.get_modelmeta().producer_name == "maker\\xff"
    assert session._profile({name: X}, 1).steps[0].name == "node\\xff"
    with pytest.raises(errors.InvalidArgument, match=re.escape("Input 'in\\xff' is float64")):
        session.run(None, {name: X.astype(float)})


def test_terminate_stops_runs_until_it_is_cleared(model):
    session, options = redshank.InferenceSession(model), redshank.RunOptions()

    options.terminate = True
    with pytest.raises(errors.Fail, match="Exiting due to terminate flag being set to true"):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert_same(session.run(None, {"x": X}, options), [-X, abs(X)])


@pytest.fixture
def no_forced_switches():
    """Another thread now runs only when this one gives up the GIL of its own accord."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def once_the_gil_is_free(action):
    gate = threading.Lock()
    gate.acquire()
    thread = threading.Thread(target=lambda: gate.acquire() and action())
    thread.start()
    gate.release()
    return thread


@pytest.mark.usefixtures("no_forced_switches")
def test_another_thread_can_terminate_a_run():
    model, feed = slow_model()
    session, options = load(model, threads=1), redshank.RunOptions()

    thread = once_the_gil_is_free(lambda: setattr(options, "terminate", True))
    with pytest.raises(errors.Fail, match="terminate"):
        [session.run(None, feed, options) for _ in range(100)]
    thread.join()


@pytest.mark.usefixtures("no_forced_switches")
def test_other_threads_run_during_a_load():
    model, ran = slow_model()[0].SerializeToString(), threading.Event()

    thread = once_the_gil_is_free(ran.set)
    assert any(redshank.InferenceSession(model) and ran.is_set() for _ in range(10_000))
    thread.join()


def test_one_session_serves_many_threads_with_mixed_shapes():
    nodes = [node("MatMul", "x w", "p"), node("Relu", "p", "r"), node("Add", "r x", "y")]
    session = load(
        make_model(nodes, {"x": floats(1, 96), "w": Weight(floats(96, 96))}, dynamic=True)
    )
    feeds = [{"x": floats(rows, 96)} for rows in (1, 700, 3, 64, 0, 17, 400)]
    serial = [session.run(None, feed) for feed in feeds]

    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda feed: session.run(None, feed), feeds * 40)
        for result, expected in zip(results, serial * 40, strict=True):
            assert_same(result, expected)


def run_python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_loads_only_numpy():
    script = """
import sys, numpy
before = set(sys.modules)
import redshank
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""

    assert set(run_python(script).split()) - {"numpy"} == {"redshank"}


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_runs(tmp_path, model):
    (tmp_path / "model.onnx").write_bytes(model)
    script = """
import sys, threading, numpy, redshank
session, started = redshank.InferenceSession(sys.argv[1]), threading.Event()
def serve():
    while session.run(None, {"x": numpy.ones((2, 3), "f")}):
        started.set()
for _ in range(4):
    threading.Thread(target=serve, daemon=True).start()
print(started.wait())
"""

    assert run_python(script, tmp_path / "model.onnx") == "True\n"
