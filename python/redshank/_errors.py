"""ONNX Runtime's exception classes, which share no base but `Exception`.

Redshank never raises those without a description. They are here for the programs that catch them.
"""

# ruff: noqa: N818


class Fail(Exception):
    """A failure of no other kind."""


class InvalidArgument(Exception):
    """An input, an output's name or an option is wrong."""


class NoSuchFile(Exception):
    """The model or its external data cannot be opened."""


class NoModel(Exception):
    pass


class EngineError(Exception):
    pass


class RuntimeException(Exception):
    """An operator failed while running."""


class InvalidProtobuf(Exception):
    """The bytes are not an ONNX model."""


class ModelLoaded(Exception):
    pass


class NotImplemented(Exception):
    """The model needs something that Redshank lacks."""


class InvalidGraph(Exception):
    """The model breaks the rules of ONNX."""


class EPFail(Exception):
    pass


class ModelLoadCanceled(Exception):
    """The options had their load cancellation flag set."""


class ModelRequiresCompilation(Exception):
    pass


class NotFound(Exception):
    pass


class DeviceReset(Exception):
    pass


_STATUSES: dict[int, tuple[str, type[Exception]]] = {
    1: ("FAIL", Fail),
    2: ("INVALID_ARGUMENT", InvalidArgument),
    3: ("NO_SUCHFILE", NoSuchFile),
    4: ("NO_MODEL", NoModel),
    5: ("ENGINE_ERROR", EngineError),
    6: ("RUNTIME_EXCEPTION", RuntimeException),
    7: ("INVALID_PROTOBUF", InvalidProtobuf),
    8: ("MODEL_LOADED", ModelLoaded),
    9: ("NOT_IMPLEMENTED", NotImplemented),
    10: ("INVALID_GRAPH", InvalidGraph),
    11: ("EP_FAIL", EPFail),
    12: ("MODEL_LOAD_CANCELED", ModelLoadCanceled),
    13: ("MODEL_REQUIRES_COMPILATION", ModelRequiresCompilation),
    14: ("NOT_FOUND", NotFound),
}

ENGINE_ERRORS = tuple(kind for _, kind in _STATUSES.values())


def status_error(code: int, text: str) -> Exception:
    """The exception for an error code. A library of custom operators may give any."""
    name, kind = _STATUSES.get(code, _STATUSES[1])
    return kind(f"[ONNXRuntimeError] : {code} : {name} : {text}")


def invalid_argument(text: str) -> Exception:
    return status_error(2, text)


def not_implemented(text: str) -> Exception:
    return status_error(9, text)


def load_cancelled() -> Exception:
    return status_error(12, "The options' load cancellation flag is set.")


def text_of(error: Exception) -> str:
    """The text that `status_error` was given."""
    return str(error).split(" : ", 3)[-1]
