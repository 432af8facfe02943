"""The extension module. It is private: the package builds ONNX Runtime's API on it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, final, overload

from numpy.typing import NDArray

from redshank._operators import Operator
from redshank._providers import Request
from redshank._sparse_tensor import SparseTensor
from redshank._value_types import ValueType

version: str

# The functions of redshank/vision.h. `redshank.vision` gives them their signatures.
vision: Any

# The name, the type as ONNX Runtime spells it, and the shape.
_Declaration = tuple[str, str, list[int | str | None]]

class RunOptions:
    terminate: bool
    def __init__(self) -> None: ...

@final
class Library:
    def __init__(self, path: str, /) -> None: ...

@final
class Amendments:
    sizes_by_name: dict[str, int]
    sizes_by_denotation: dict[str, int]
    folder: str | os.PathLike[str]
    def __init__(self) -> None: ...
    def empty(self) -> bool: ...
    def add_initializer(self, name: str, array: NDArray[Any], must_be_used: bool, /) -> None: ...
    def add_file(self, location: str, contents: NDArray[Any], /) -> None: ...
    def add_library(self, library: Library, /) -> None: ...
    def add_operator(self, operator: Operator, /) -> None: ...

@final
class Trace:
    def __init__(self, prefix: str, /) -> None: ...
    def start_nanoseconds(self) -> int: ...
    def note_load(self) -> None: ...
    def finish(self) -> str: ...

@final
class OperatorSpec:
    name: str
    domain: str
    opset: int | None
    outputs: int | None
    def __init__(self) -> None: ...
    def set_integer(self, name: str, value: int, /) -> None: ...
    def set_real(self, name: str, value: float, /) -> None: ...
    def set_string(self, name: str, value: str, /) -> None: ...
    def set_integers(self, name: str, value: list[int], /) -> None: ...
    def set_reals(self, name: str, value: list[float], /) -> None: ...
    def set_strings(self, name: str, value: list[str], /) -> None: ...
    def set_tensor(self, name: str, value: NDArray[Any], /) -> None: ...

@final
class Function:
    def call(self, arguments: tuple[Any, ...], /) -> Any: ...

@final
class GraphValue:
    def __init__(self) -> None: ...

@final
class GraphBuilder:
    def __init__(self) -> None: ...
    def input(
        self, name: str, type: ValueType, axes: list[int | str | None] | None
    ) -> GraphValue: ...
    def constant(self, value: Any) -> GraphValue: ...
    def node_outputs(self, spec: OperatorSpec, inputs: list[GraphValue], /) -> list[GraphValue]: ...
    def output(self, name: str, value: GraphValue, /) -> None: ...

@final
class DeviceTensor:
    shape: list[int]
    element_type: int
    address: int
    device: Device
    def download(self) -> NDArray[Any]: ...
    def overwrite(self, source: NDArray[Any] | DeviceTensor, /) -> None: ...

@final
class Device:
    kind: str
    name: str
    is_software: bool
    def __init__(self, provider: str, options: dict[str, str], /) -> None: ...
    def upload(self, source: NDArray[Any] | DeviceTensor, /) -> DeviceTensor: ...
    def wait(self) -> None: ...
    def tensor_at(
        self, address: int, element_type: int, shape: list[int], offset: int, /
    ) -> DeviceTensor: ...
    def queue(self) -> int: ...
    def event(self) -> int: ...
    def wait_for(self, event: int, /) -> None: ...
    def place_of(self, tensor: DeviceTensor, /) -> tuple[int, int]: ...
    def map(self, tensor: DeviceTensor, /) -> NDArray[Any]: ...

@final
class Session:
    @overload
    def __init__(
        self,
        graph: GraphBuilder,
        *,
        threads: int,
        optimize: bool,
        entries: dict[str, str],
        providers: Request,
    ) -> None: ...
    @overload
    def __init__(
        self,
        model: str | bytes,
        *,
        threads: int,
        optimize: bool,
        entries: dict[str, str],
        providers: Request,
        amendments: Amendments,
    ) -> None: ...
    def inputs(self) -> list[_Declaration]: ...
    def outputs(self) -> list[_Declaration]: ...
    def overridable_initializers(self) -> list[_Declaration]: ...
    def metadata(self) -> dict[str, Any]: ...
    def run(
        self,
        output_names: Iterable[str] | None,
        feed: dict[str, Any],
        options: RunOptions | None,
        trace: Trace | None,
    ) -> list[Any]: ...
    def run_into(
        self,
        destinations: dict[str, Any],
        feed: dict[str, Any],
        options: RunOptions | None,
        trace: Trace | None,
    ) -> list[Any]: ...
    def device(self) -> Device | None: ...
    def warnings(self) -> list[str]: ...
    def tune(
        self, feed: dict[str, Any], listener: Callable[[str, int, int, float, float], object]
    ) -> Path: ...
    def rewrites(self) -> dict[str, int]: ...
    def profile(self, feed: dict[str, Any], runs: int) -> Profile: ...

@final
class StepProfile:
    name: str
    op_type: str
    algorithm: str
    device: str
    input_shapes: list[list[int]]
    output_shapes: list[list[int]]
    start_seconds: float
    seconds: float
    flops: int
    bytes: int
    counters: dict[str, int]

@final
class Profile:
    bind_seconds: float
    arena_bytes: int
    steps: list[StepProfile]

def configure(
    spec: OperatorSpec,
    constants: dict[int, Any],
    *,
    threads: int,
    optimize: bool,
    entries: dict[str, str],
    providers: Request,
) -> Function: ...
def save_optimized(
    model: str | bytes,
    *,
    threads: int,
    optimize: bool,
    entries: dict[str, str],
    providers: Request,
    amendments: Amendments,
    path: str,
    external_data: str,
    least_external_bytes: int,
) -> None: ...
def register_operator(operator: Operator, /) -> None: ...
def unregister_operator(domain: str, name: str, /) -> None: ...
def check_config_entry(key: str, value: str, /) -> None: ...
def check_sparse_tensor(tensor: SparseTensor, element_type: int, /) -> None: ...
def set_seed(seed: int, /) -> None: ...
def read_tensor(path: str | os.PathLike[str]) -> tuple[str, NDArray[Any]]: ...
def element_types() -> list[tuple[int, str, str]]: ...
def instruction_set() -> str: ...
def default_thread_count() -> int: ...
def measure_peaks(threads: int) -> tuple[float, float]:
    """GFLOP/s and GB/s."""
