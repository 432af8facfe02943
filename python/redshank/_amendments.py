"""What a session's options change in a model as it is read."""

import operator
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redshank import _core
from redshank._errors import invalid_argument
from redshank._foreign_memory import plain_dtype
from redshank._ort_value import OrtValue


class _Library:
    """A loaded library of custom operators. It pickles as its path."""

    def __init__(self, path: str) -> None:
        self.loaded = _core.Library(path)
        # The system searches for a bare name.
        self._path = os.path.abspath(path) if os.sep in path else path

    def __reduce__(self) -> tuple[type["_Library"], tuple[str]]:
        return _Library, (self._path,)


class Amendments:
    """Refers to the caller's arrays and buffers, which are read when a session loads."""

    def __init__(self) -> None:
        self.sizes_by_name: dict[str, int] = {}
        self.sizes_by_denotation: dict[str, int] = {}
        self.folder = ""
        self._initializers: dict[str, tuple[NDArray[Any], bool]] = {}
        self._files: dict[str, NDArray[np.uint8]] = {}
        self._libraries: list[_Library] = []

    def add_initializer(self, name: str, value: OrtValue, *, must_be_used: bool) -> None:
        if not isinstance(value, OrtValue):
            raise TypeError(f"The initializer '{name}' must be an OrtValue, not {type(value)}.")
        if name in self._initializers:
            raise invalid_argument(f"The initializer '{name}' has already been added.")
        plain_dtype(value.element_type())
        self._initializers[name] = value.numpy(), must_be_used

    def add_file(self, location: str, buffer: Any, length: int) -> None:
        contents = np.frombuffer(buffer, np.uint8)
        if not 0 <= operator.index(length) <= contents.size:
            raise invalid_argument(
                f"The buffer for '{location}' has {contents.size} bytes, not {length}."
            )
        self._files[location] = contents[:length]

    def add_library(self, path: str) -> None:
        self._libraries.append(_Library(path))

    def snapshot(self) -> "Amendments":
        """A copy that later additions do not reach. It shares the arrays."""
        copy = Amendments()
        vars(copy).update({name: type(value)(value) for name, value in vars(self).items()})
        return copy

    def for_engine(self) -> _core.Amendments:
        amendments = _core.Amendments()
        amendments.sizes_by_name = self.sizes_by_name
        amendments.sizes_by_denotation = self.sizes_by_denotation
        amendments.folder = self.folder
        for name, (array, must_be_used) in self._initializers.items():
            amendments.add_initializer(name, array, must_be_used)
        for location, contents in self._files.items():
            amendments.add_file(location, contents)
        for library in self._libraries:
            amendments.add_library(library.loaded)
        return amendments
