"""An application with its own context, queue, buffers and events."""

import ctypes
import pickle
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from redshank import gpu
from redshank.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from tests.python.gpu.devices import assert_close, load_on
from tests.python.gpu.test_sessions import EXPECTED, FEED, MODEL

QUEUE_DEVICE, EVENT_STATUS, READ_WRITE, COPY_HOST, OUT_OF_ORDER = 0x1091, 0x11D3, 1, 32, 1


class Application:
    def __init__(self, device):
        self.library = ctypes.CDLL("libOpenCL.so.1")
        self.device = c_void_p()
        self.call(
            "GetCommandQueueInfo",
            c_void_p(device.queue),
            QUEUE_DEVICE,
            c_size_t(8),
            byref(self.device),
            None,
        )
        self.context = self.create("Context", None, 1, byref(self.device), None, None)
        self.queue = self.new_queue(0)

    def call(self, name, *arguments):
        assert self.library[f"cl{name}"](*arguments) == 0

    def create(self, name, *arguments):
        function, status = self.library[f"clCreate{name}"], c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        assert status.value == 0
        return made

    def new_queue(self, properties):
        return self.create("CommandQueue", self.context, self.device, c_uint64(properties))

    def buffer_of(self, array):
        flags, size = c_uint64(READ_WRITE | COPY_HOST), c_size_t(array.nbytes)
        return self.create("Buffer", self.context, flags, size, c_void_p(array.ctypes.data))

    def read(self, buffer, offset):
        array = np.empty_like(EXPECTED)
        place = c_size_t(offset), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        self.call("EnqueueReadBuffer", self.queue, buffer, 1, *place, 0, None, None)
        return array

    def is_complete(self, event):
        status = c_int()
        self.call("GetEventInfo", event, EVENT_STATUS, c_size_t(4), byref(status), None)
        return status.value == 0


@pytest.fixture
def application(opencl):
    return Application(opencl)


def test_a_run_waits_for_an_event_and_writes_the_applications_buffer(application):
    device = gpu.Device("opencl", queue=application.queue.value)
    session = load_on(device, MODEL)
    both = application.buffer_of(np.stack([FEED["x"], np.zeros_like(EXPECTED)]))
    binding = session.io_binding()
    binding.bind_input("x", "opencl", 0, np.float32, [8, 16], both.value)
    binding.bind_ortvalue_output(
        "y", device.borrow(both.value, [8, 16], np.float32, EXPECTED.nbytes)
    )

    gate = application.create("UserEvent", application.context)
    device.wait_for(gate.value)
    session.run_with_iobinding(binding)
    done = c_void_p(device.event())
    time.sleep(0.05)
    was_held = not application.is_complete(done)
    application.call("SetUserEventStatus", gate, 0)
    application.call("WaitForEvents", 1, byref(done))

    assert was_held
    assert device.queue == application.queue.value
    assert_close([application.read(both, EXPECTED.nbytes)], [EXPECTED])
    with pytest.raises(TypeError, match="own queue cannot be pickled"):
        pickle.dumps(session)


def test_a_result_is_mapped_or_read_from_its_buffer(application):
    device = gpu.Device("opencl", queue=application.queue.value)
    session = load_on(device, MODEL)
    binding = session.io_binding()
    binding.bind_cpu_input("x", FEED["x"])
    binding.bind_output("y", "opencl")
    session.run_with_iobinding(binding)
    [y] = binding.get_outputs()

    buffer, offset = device.place_of(y)
    assert_close([application.read(c_void_p(buffer), offset)], [EXPECTED])
    view = device.map(y)
    assert_close([view], [EXPECTED])
    view[0, 0] = 42
    del view
    assert y.numpy()[0, 0] == 42


def test_what_cannot_be_shared_is_refused(application, opencl):
    device = gpu.Device("opencl", queue=application.queue.value)
    buffer = application.buffer_of(EXPECTED).value

    with pytest.raises(InvalidArgument, match="must run its commands in order"):
        gpu.Device("opencl", queue=application.new_queue(OUT_OF_ORDER).value)
    with pytest.raises(InvalidArgument, match="must be in the context of the queue"):
        opencl.borrow(buffer, [8, 16], np.float32)
    with pytest.raises(InvalidArgument, match="cannot lie at byte 0 of a device's buffer of 512"):
        device.borrow(buffer, [9, 16], np.float32)


def test_an_event_that_has_failed_is_not_waited_for(application):
    device = gpu.Device("opencl", queue=application.queue.value)
    gate = application.create("UserEvent", application.context)
    application.call("SetUserEventStatus", gate, -1)

    with pytest.raises(Fail, match="earlier work has failed"):
        device.wait_for(gate.value)
    np.testing.assert_array_equal(device.upload(EXPECTED).numpy(), EXPECTED)
