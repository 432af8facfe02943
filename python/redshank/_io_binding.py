"""Inputs and outputs that are named once and then serve many runs."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from redshank import _core
from redshank._devices import device_kind, find_device
from redshank._errors import invalid_argument
from redshank._foreign_memory import tensor_at
from redshank._ort_value import OrtValue, content_of

if TYPE_CHECKING:
    from redshank._session import InferenceSession


class IOBinding:
    """What `InferenceSession.run_with_iobinding` reads and writes. It serves one run at a time.

    Buffers are used where they lie, and one may be both an input and an output. A buffer that is
    bound by its address must last as long as it is bound, or `get_outputs` results refer to it.
    On a device, an address is a `data_ptr()`, or else a cl_mem.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session._sess
        inputs = session._sess.inputs() + session._sess.overridable_initializers()
        self._input_names = [name for name, _, _ in inputs]
        self._output_types = {name: kind for name, kind, _ in session._sess.outputs()}

        self._feed: dict[str, Any] = {}
        self._destinations: dict[str, Any] = {}  # Or whether a new one is wanted on the device.
        self._results: dict[str, Any] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Takes whatever `InferenceSession.run` does."""
        if name not in self._input_names:
            raise RuntimeError(f"No input is called {name!r}. The model has {self._input_names}.")
        self._feed[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, content_of(ortvalue))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        device = find_device(device_type, device_id, self._session)
        self.bind_cpu_input(name, tensor_at(device, buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_output(name, content_of(ortvalue))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, each run gives the output a new value, of whatever shape it needs."""
        if buffer_ptr is None:
            self._bind_output(name, None, on_device=device_kind(device_type) != "cpu")
        elif element_type is None or shape is None:
            raise ValueError(f"The buffer for output {name!r} needs an element_type and a shape.")
        else:
            device = find_device(device_type, device_id, self._session)
            self._bind_output(name, tensor_at(device, buffer_ptr, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        return [OrtValue(value, self._output_types[name]) for name, value in self._results.items()]

    def copy_outputs_to_cpu(self) -> list[Any]:
        import copy  # noqa: PLC0415 - It is slow to import, and few programs need it.

        return [
            value.download() if isinstance(value, _core.DeviceTensor) else copy.deepcopy(value)
            for value in self._results.values()
        ]

    def clear_binding_inputs(self) -> None:
        self._feed.clear()

    def clear_binding_outputs(self) -> None:
        self._destinations.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        _wait_for(self._feed.values())

    def synchronize_outputs(self) -> None:
        _wait_for(self._results.values())

    def _bind_output(self, name: str, destination: Any, *, on_device: bool = False) -> None:
        if name not in self._output_types:
            known = list(self._output_types)
            raise RuntimeError(f"No output is called {name!r}. The model has {known}.")
        self._destinations[name] = on_device if destination is None else destination
        self._results[name] = destination

    def _run(
        self, engine: _core.Session, options: _core.RunOptions | None, trace: _core.Trace | None
    ) -> None:
        if not self._destinations:
            raise invalid_argument("At least one output should be requested.")
        results = engine.run_into(self._destinations, self._feed, options, trace)
        self._results = dict(zip(self._destinations, results, strict=True))


def _wait_for(values: Iterable[Any]) -> None:
    for value in values:
        if isinstance(value, _core.DeviceTensor):
            value.device.wait()
