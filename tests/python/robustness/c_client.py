"""Just enough of a client of the C ABI to load and run a model, and to see the status."""

import ctypes
import re
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

from onnx import helper

import redshank

_SLOTS = re.findall(
    r"^REDSHANK_SLOT\(\w+, (\w+),",
    (Path(__file__).parents[3] / "src/ort/slots.inc").read_text(),
    re.MULTILINE,
)
_VERSION = 32
_WARNINGS = 2


class StatusError(Exception):
    """Its text is the code and the message: "2 : Invalid input name: ..."."""


def _function(name, result=c_void_p):
    get_base = ctypes.CDLL(redshank.library_path()).OrtGetApiBase
    get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), ctypes.c_uint32))
    return ctypes.CFUNCTYPE(result)(get_base()[0](_VERSION)[_SLOTS.index(name)])


def _call(name, *arguments):
    if status := c_void_p(_function(name)(*arguments)):
        code = _function("GetErrorCode", ctypes.c_int)(status)
        message = _function("GetErrorMessage", c_char_p)(status).decode()
        _function("ReleaseStatus", None)(status)
        raise StatusError(f"{code} : {message}")


def _array(kind, items):
    return (kind * len(items))(*items)


class Session:
    """A context that releases all that it made."""

    def __init__(self, path, entries=None):
        self._made = ExitStack()
        with self._made:
            environment = self._make("Env", "CreateEnv", _WARNINGS, b"test")
            options = self._make("SessionOptions", "CreateSessionOptions")
            for key, value in (entries or {}).items():
                _call("AddSessionConfigEntry", options, key.encode(), value.encode())
            self._handle = self._make("Session", "CreateSession", environment, bytes(path), options)
            self._made = self._made.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._made.close()

    def run(self, output, feed):
        memory = self._make("MemoryInfo", "CreateCpuMemoryInfo", 0, 0)
        names = _array(c_char_p, [name.encode() for name in feed])
        values = _array(c_void_p, [self._tensor(memory, array) for array in feed.values()])
        inputs = names, values, c_size_t(len(feed))
        outputs = _array(c_char_p, [output.encode()]), c_size_t(1)
        self._make("Value", "Run", self._handle, None, *inputs, *outputs)

    def _tensor(self, memory, array):
        data = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        shape = _array(c_int64, array.shape), c_size_t(array.ndim)
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        return self._make("Value", "CreateTensorWithDataAsOrtValue", memory, *data, *shape, kind)

    def _make(self, kind, name, *arguments):
        handle = c_void_p()
        _call(name, *arguments, byref(handle))
        self._made.callback(_function(f"Release{kind}", None), handle)
        return handle
