"""Python's callables as the operators of a model.

The engine refers to them weakly. They are kept alive here while they are registered, and by each
session that uses them.
"""

import _thread  # `threading` is slow to import.
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, overload

from redshank import _core
from redshank._errors import invalid_argument
from redshank._value_types import ValueType, type_named

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Operator:
    """What the engine calls."""

    def __init__(self, domain: str, name: str, function: Callable[..., Any], types: Any) -> None:
        if not callable(function):
            raise TypeError(f"The operator '{name}' needs a callable, not {function!r}.")
        self.domain, self.name, self._function = domain, name, function
        self._lists_outputs = isinstance(types, list | tuple)
        self._types = [
            None if described is None else type_named(described)
            for described in (types if self._lists_outputs else [types])
        ]

    def declare(self, count: int) -> list[ValueType | None]:
        """The types of the outputs of a node that has `count` of them."""
        if load := _loads.get(_thread.get_ident()):
            load.used.add(self)
        if not self._lists_outputs:
            return self._types * count
        if count > len(self._types):
            raise invalid_argument(
                f"A node of the operator '{self.name}' has {count} outputs, but its output_types "
                f"lists {len(self._types)}."
            )
        return self._types

    def run(
        self, node: str, inputs: list[Any], attributes: dict[str, Any], count: int
    ) -> tuple[Any, ...]:
        """At least `count` results. A node may leave out the last of the listed outputs."""
        try:
            returned = self._function(*inputs, **attributes)
        except Exception as error:
            error.add_note(f"Raised by {self._describe(node)}.")
            raise

        results = returned if isinstance(returned, tuple) else (returned,)
        if not count <= len(results) <= max(count, len(self._types)):
            raise invalid_argument(
                f"The number of results of {self._describe(node)} is {len(results)}, but must be "
                f"{count}. Several results are returned as a tuple."
            )
        return results

    def _describe(self, node: str) -> str:
        return f"the operator '{self.name}'" + (f" at the node '{node}'" if node else "")


class Load:
    """A block in which this thread loads a model. It adds the model's operators to `used`."""

    def __init__(self, used: set[Operator]) -> None:
        self.used = used
        self.retired: list[Operator] = []  # Unregistered since it began, so it may have read them.

    def __enter__(self) -> None:
        _loads[_thread.get_ident()] = self

    def __exit__(self, *exception: object) -> None:
        _loads.pop(_thread.get_ident(), None)


_registered: dict[tuple[str, str], Operator] = {}
_loads: dict[int, Load] = {}  # By thread.
_lock = _thread.RLock()  # Keeps `_registered` in step with the engine's registry.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@overload
def register_operator(
    domain: str, name: str, function: _Function, *, output_types: Any = None
) -> _Function: ...
@overload
def register_operator(
    domain: str, name: str, *, output_types: Any = None
) -> Callable[[_Function], _Function]: ...
def register_operator(
    domain: str, name: str, function: Callable[..., Any] | None = None, *, output_types: Any = None
) -> Any:
    """Makes `function` an operator of the sessions that load from now on, and returns it.

    Without `function`, this is a decorator. The operator takes the place of any other of its domain
    and name, Redshank's own included.

    The function takes the node's inputs by position, as read-only arrays that it may keep, with
    None for one that is left out. It takes the attributes by keyword. It returns one value, or a
    tuple of several. Concurrent runs call it concurrently.

    `output_types` is one type for every output, or a list with one for each. A type is a dtype,
    ONNX's spelling such as "seq(tensor(float))", or None for that of the first input.
    """
    if not isinstance(domain, str) or not isinstance(name, str):
        raise TypeError(f"An operator's domain and name are str, not {domain!r} and {name!r}.")
    if function is None:
        return lambda found: register_operator(domain, name, found, output_types=output_types)

    operator = Operator(domain, name, function, output_types)
    with _lock:
        _core.register_operator(operator)
        _retire(domain, name)
        _registered[_key(domain, name)] = operator
    return function


def unregister_operator(domain: str, name: str) -> None:
    """Undoes `register_operator`. Sessions that have the operator keep it."""
    with _lock:
        _core.unregister_operator(domain, name)
        _retire(domain, name)


@contextmanager
def holding(domain: str, name: str, held: set[Operator]) -> Iterator[None]:
    """A block in which the engine looks an operator up. If it is Python's, it joins `held`."""
    with _lock:
        yield
        if operator := _registered.get(_key(domain, name)):
            held.add(operator)


def _key(domain: str, name: str) -> tuple[str, str]:
    return "" if domain == "ai.onnx" else domain, name


def _retire(domain: str, name: str) -> None:
    if operator := _registered.pop(_key(domain, name), None):
        for load in list(_loads.values()):
            load.retired.append(operator)
