"""A device, for `redshank.gpu`."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from redshank import _core
from redshank._environment import PROVIDERS
from redshank._foreign_memory import tensor_at
from redshank._ort_value import OrtValue, content_of, content_on


class Device:
    """Its work is queued, and runs in order. A tensor in its memory is an OrtValue."""

    def __init__(
        self, kind: Literal["opencl", "gles"], device_id: int = 0, *, queue: int | None = None
    ) -> None:
        """Raises, and says why, if there is none. `queue` is an in-order cl_command_queue."""
        if kind not in ("opencl", "gles"):
            raise ValueError(f"A device is 'opencl' or 'gles', not {kind!r}.")
        options = {"device_id": device_id} if queue is None else {"user_compute_stream": queue}
        self._provider = PROVIDERS[kind], {key: str(value) for key, value in options.items()}
        self._device = _core.Device(*self._provider)

    @property
    def provider(self) -> tuple[str, dict[str, str]]:
        """An entry for a session's `providers`, to which other options may be added."""
        name, options = self._provider
        return name, dict(options)

    @property
    def name(self) -> str:
        return self._device.name

    @property
    def is_software(self) -> bool:
        """Whether it is the CPU, behind a GPU's API."""
        return self._device.is_software

    def upload(self, array: ArrayLike) -> OrtValue:
        return OrtValue(content_on(self._device, np.asarray(array)))

    def wait(self) -> None:
        """Waits for all the work so far, and raises if any of it failed."""
        self._device.wait()

    # The rest is for OpenCL alone.

    @property
    def queue(self) -> int:
        """The cl_command_queue, which tells the context."""
        return self._device.queue()

    def borrow(
        self, buffer: int, shape: Sequence[int], dtype: DTypeLike, offset: int = 0
    ) -> OrtValue:
        """A dense tensor `offset` bytes into a cl_mem, which it retains."""
        return OrtValue(tensor_at(self._device, buffer, dtype, shape, offset))

    def place_of(self, value: OrtValue) -> tuple[int, int]:
        """The cl_mem and the offset in bytes. They are the value's for as long as that lives."""
        return self._device.place_of(_on_device(value))

    def wait_for(self, event: int) -> None:
        """Has all later work wait for a cl_event."""
        self._device.wait_for(event)

    def event(self) -> int:
        """A cl_event that completes with the work so far. The caller releases it."""
        return self._device.event()

    def map(self, value: OrtValue) -> NDArray[Any]:
        """Waits, and gives a view. The device may not use the value until the view is gone."""
        return self._device.map(_on_device(value))


def _on_device(value: OrtValue) -> _core.DeviceTensor:
    if not isinstance(tensor := content_of(value), _core.DeviceTensor):
        raise ValueError("The OrtValue is not on a device.")
    return tensor
