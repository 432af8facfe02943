"""Choosing a provider, placing operators, and keeping values on a device."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto

import redshank
from redshank import OrtValue, gpu
from redshank.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from tests.python.gpu.devices import KINDS, PROVIDERS, assert_close, load_on, open_or_skip
from tests.python.models import body, feed_of, floats, load, make_model, node, one_node
from tests.python.steps import spell, weights

CPU = "CPUExecutionProvider"
INPUTS = {"x": floats(8, 16), "w": weights(16, 16)}
FEED = feed_of(INPUTS)
MODEL = make_model(spell("MatMul x w p; Relu p y"), INPUTS)
EXPECTED = np.maximum(FEED["x"] @ INPUTS["w"].array, 0)


def placement(session, feed):
    return [
        step.algorithm
        if step.op_type == "Copy"
        else f"{step.op_type} on {'cpu' if step.device == 'cpu' else 'gpu'}"
        for step in session._profile(feed, 1).steps
    ]


def test_the_cpu_is_first_and_the_default():
    available = redshank.get_available_providers()

    assert available == [CPU, *PROVIDERS.values()]
    assert redshank.InferenceSession(
        MODEL.SerializeToString(), providers=available
    ).get_providers() == [CPU]


@pytest.mark.parametrize("kind", KINDS)
def test_an_absent_device_warns_says_why_and_falls_back(kind):
    absent = PROVIDERS[kind], {"device_id": 99}
    with pytest.warns(
        UserWarning, match="is not available.*(none is number 99|No driver)"
    ) as caught:
        session = redshank.InferenceSession(MODEL.SerializeToString(), providers=[absent])

    assert caught[0].filename == __file__
    assert session.get_providers() == [CPU]
    assert_close(session.run(None, FEED), [EXPECTED])
    with pytest.raises(Fail, match=r"none is number 99|No driver"):
        gpu.Device(kind, 99)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"float16": 1}, "no option called 'float16'. It takes 'device_id'"),
        ({"device_id": -1}, "'device_id' cannot be '-1'"),
        ({"float16_storage": "yes"}, "must be '0' or '1'"),
    ],
)
def test_a_mistake_in_the_options_is_an_error(options, message):
    with pytest.raises(InvalidArgument, match=message):
        redshank.InferenceSession(
            MODEL.SerializeToString(), providers=[(PROVIDERS["gles"], options)]
        )


def test_set_providers_moves_a_session_and_a_pickle_keeps_its_place(device):
    session = redshank.InferenceSession(MODEL.SerializeToString())
    session.set_providers([device.provider])
    restored = pickle.loads(pickle.dumps(session))

    assert restored.get_provider_options() == {device.provider[0]: {"device_id": "0"}, CPU: {}}
    assert placement(restored, FEED) == ["upload", "Linear on gpu"]
    session.set_providers([CPU])
    assert placement(session, FEED) == ["Linear on cpu"]


def test_the_cpu_runs_what_the_device_lacks_between_whole_regions(device):
    nodes = spell("MatMul x w a; Softmax a b; Sin b c; MatMul c w d; Add d a y")
    model = make_model(nodes, INPUTS)
    session = load_on(device, model, fallback=True)

    assert placement(session, FEED) == [
        "upload",
        "Linear on gpu",
        "Softmax on gpu",
        "download",
        "Sin on cpu",
        "upload",
        "Linear on gpu",
    ]
    assert_close(session.run(None, FEED), load(model).run(None, FEED))
    with pytest.raises(Fail, match=r"explicitly disabled.*: Sin\. The first is Sin"):
        load_on(device, model)


def test_a_region_that_would_not_pay_for_its_transfers_stays_on_the_cpu(device):
    session = load_on(device, make_model(spell("Sin x s; Relu s r; Cos r y"), FEED), fallback=True)

    assert placement(session, FEED) == ["Sin on cpu", "Relu on cpu", "Cos on cpu"]


def test_what_follows_from_shapes_is_uploaded_only_when_they_change(device):
    nodes = [
        node("Shape", "x", "shape"),
        node("ConstantOfShape", "shape", "zeros"),
        *spell("Cos zeros ones; Add x ones y"),
    ]
    session = load_on(device, make_model(nodes, FEED, dynamic=True))

    for rows in (8, 3, 0, 8):
        x = floats(rows, 16)
        assert_close(session.run(None, {"x": x}), [x + 1])
    assert placement(session, FEED) == ["upload", "Add on gpu"]


def test_values_cross_shapes_that_depend_on_data_and_bodies(device):
    step = body(spell("Identity go on; MatMul v w next"), "i go v", "on next")
    nodes = [
        node("MatMul", "x w", "p"),
        node("Loop", "trips _ p", "q", body=step),
        node("Unique", "picks", "rows"),
        node("Gather", "q rows", "g"),
        node("MatMul", "g w", "y"),
    ]
    inputs = INPUTS | {"trips": np.array(3), "picks": np.int64([5, 1, 5, 2])}
    model, feed = make_model(nodes, inputs), feed_of(inputs)
    session = load_on(device, model, fallback=True)

    assert_close(session.run(None, feed), load(model).run(None, feed))
    assert placement(session, feed).count("Linear on gpu") == 5


def test_bound_values_stay_on_the_device(device):
    kind = device.upload(FEED["x"]).device_name()
    session = load_on(device, MODEL)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", OrtValue.ortvalue_from_numpy(FEED["x"], kind))
    binding.bind_output("y", kind)

    session.run_with_iobinding(binding)
    binding.synchronize_outputs()
    [y] = binding.get_outputs()

    assert (y.device_name(), y.shape(), y.data_type()) == (kind, [8, 16], "tensor(float)")
    assert_close(binding.copy_outputs_to_cpu(), [EXPECTED])
    assert placement(session, {"x": y}) == ["Linear on gpu"]
    assert_close(load(MODEL).run(None, {"x": y}), session.run(None, {"x": y.numpy()}))


@pytest.mark.parametrize("overlaps", [False, True])
def test_an_output_is_written_to_an_address_on_the_device(device, overlaps):
    x = device.upload(FEED["x"])
    y = (
        x
        if overlaps
        else OrtValue.ortvalue_from_shape_and_type([8, 16], np.float32, x.device_name())
    )
    session = load_on(device, MODEL)
    binding = session.io_binding()
    binding.bind_input("x", x.device_name(), 0, np.float32, [8, 16], x.data_ptr())
    binding.bind_output("y", x.device_name(), 0, np.float32, [8, 16], y.data_ptr())

    session.run_with_iobinding(binding)

    assert_close([y.numpy()], [EXPECTED])
    with pytest.raises(InvalidArgument, match="cannot lie at byte 4 of a device's buffer of 512"):
        binding.bind_input("x", x.device_name(), 0, np.float32, [8, 16], x.data_ptr() + 4)


def test_a_value_on_a_device_is_updated_and_never_read_as_the_hosts(device):
    value = device.upload(np.zeros((2, 3), np.int16))
    value.update_inplace(np.arange(6, dtype=np.int16))

    np.testing.assert_array_equal(value.numpy(), [[0, 1, 2], [3, 4, 5]])
    with pytest.raises(RuntimeError, match="is on a device"):
        np.from_dlpack(value)


def test_a_value_passes_from_one_device_to_another():
    first, second = map(open_or_skip, KINDS)

    assert_close(load_on(first, MODEL).run(None, {"x": second.upload(FEED["x"])}), [EXPECTED])


def test_a_bad_index_fails_its_own_run_and_no_other(device):
    table = floats(9, 4)
    session = load_on(device, make_model(*one_node("Gather", table, np.int64([0]))))

    def attempt(index):
        try:
            return session.run(None, {"x0": table, "x1": np.int64([index])})[0].tolist()
        except InvalidArgument as error:
            return str(error)

    indices = [3, 9, -10, 2**32 + 1, -9] * 20
    with ThreadPoolExecutor(4) as pool:
        for index, outcome in zip(indices, pool.map(attempt, indices), strict=True):
            if -9 <= index < 9:
                assert outcome == table[[index]].tolist()
            else:
                assert "Gather" in outcome
                assert f"index {index}" in outcome


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (
            "buffer_bytes=65536",
            "buffer of 262144 bytes is needed, but the device's largest has 65536",
        ),
        ("memory_bytes=300000", "memory is exhausted"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_beyond_the_device_fails_and_the_next_works(kind, limits, message, monkeypatch):
    monkeypatch.setenv("REDSHANK_GPU_LIMITS", limits)
    session = load_on(
        open_or_skip(kind), make_model(spell("MatMul x w p; Relu p y"), INPUTS, dynamic=True)
    )

    with pytest.raises(Fail, match=message):
        session.run(None, {"x": floats(4096, 16)})
    assert_close(session.run(None, FEED), [EXPECTED])


def test_a_loop_that_the_device_cuts_short_is_an_error(device):
    depth = 400_000
    model = make_model(
        *one_node("MatMul", np.ones((1, depth), np.float32), np.ones((depth, 4), np.float32))
    )
    feed = {"x0": np.ones((1, depth), np.float32), "x1": np.ones((depth, 4), np.float32)}

    if "llvmpipe" in device.name:
        with pytest.raises(Fail, match="ended a kernel's loop early"):
            load_on(device, model).run(None, feed)
    else:
        np.testing.assert_array_equal(load_on(device, model).run(None, feed)[0], [[depth] * 4])


def test_more_groups_than_one_launch_takes(device):
    x = np.arange(4_300_000, dtype=np.int32)
    model = make_model(*one_node("Cast", x, to=TensorProto.FLOAT))

    np.testing.assert_array_equal(load_on(device, model).run(None, {"x0": x})[0], x)


FORKING = """
import os, sys, numpy, redshank
session = redshank.InferenceSession(sys.stdin.buffer.read(), providers=[sys.argv[1]])
feed = {"x": numpy.zeros((8, 16), numpy.float32)}
session.run(None, feed)
if os.fork() == 0:
    try:
        session.run(None, feed)
    except Exception as error:
        del session
        print(error, flush=True)
    os._exit(0)
os.wait()
session.run(None, feed)
"""


def test_a_forked_child_is_told_that_it_cannot_use_the_device(device):
    command = [sys.executable, "-c", FORKING, device.provider[0]]
    done = subprocess.run(
        command, input=MODEL.SerializeToString(), capture_output=True, check=True, timeout=60
    )

    assert b"A forked process cannot use a device" in done.stdout


def test_a_trace_names_the_provider(device, tmp_path):
    options = redshank.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, os.fspath(tmp_path / "trace")
    session = redshank.InferenceSession(MODEL.SerializeToString(), options, [device.provider])
    session.run(None, FEED)

    events = json.loads((tmp_path / session.end_profiling()).read_text())

    assert {event["args"]["provider"] for event in events if event["cat"] == "Node"} == {
        device.provider[0]
    }
