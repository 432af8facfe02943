"""Operators as functions, and the graph builder, for `redshank.compute`."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

from redshank import _core, _operators
from redshank._core import GraphValue
from redshank._errors import invalid_argument
from redshank._operator_spec import natural, operator_spec
from redshank._options import SessionOptions
from redshank._session import InferenceSession, checked_options, engine_options
from redshank._value_types import type_named


class Function:
    """An operator, as `configure` gives it. Any number of threads may call it at once."""

    def __init__(self, function: _core.Function, held: set[_operators.Operator]) -> None:
        self._call = function.call
        self._held = held

    def __call__(self, *arguments: Any) -> Any:
        """Takes the inputs that are not constants, in order. Several results are a tuple.

        An array is read in place. Python's floats are float32 and its integers int64, alone or in
        nested lists. A list of arrays is a sequence, and None leaves an input out.
        """
        return self._call(arguments)


def configure(
    name: str,
    /,
    *,
    constants: Mapping[int, Any] | None = None,
    outputs: int | None = None,
    domain: str = "",
    opset: int | None = None,
    options: SessionOptions | None = None,
    attributes: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Function:
    """One of ONNX's operators, or one that was given to `register_operator`, as a function.

    Its attributes are keywords, or entries of `attributes`. `constants` are the inputs that never
    change, by position, and are copied. `outputs` is how many are wanted: by default, the fewest
    that the operator can give. The default opset will never change: it is 29 for the standard
    domain, 5 for "ai.onnx.ml" and 1 for any other.

    The first call with each combination of types and ranks compiles the operator and packs the
    constants. Sizes may change from call to call.
    """
    spec = operator_spec(name, domain, opset, outputs, dict(**attributes or {}, **keywords))
    if not isinstance(constants, Mapping | None):
        raise TypeError("constants must map positions to values, as in {1: weights}.")
    by_position = {
        natural(position, "A constant's position"): value
        for position, value in (constants or {}).items()
    }
    options = _options_without_file(options)
    if options.enable_profiling:
        raise invalid_argument("A function cannot be profiled. Build a session of one node.")

    held: set[_operators.Operator] = set()
    with _operators.holding(domain, name, held):
        function = _core.configure(spec, by_position, **engine_options(options))
    return Function(function, held)


class GraphBuilder:
    """Chains operators into a session, which is optimised as a model is."""

    def __init__(self) -> None:
        self._graph = _core.GraphBuilder()
        self._held: set[_operators.Operator] = set()
        self._lock = threading.RLock()  # `build` reads the graph without the GIL.

    def input(
        self, name: str, type: Any, shape: Iterable[int | str | None] | None = None
    ) -> GraphValue:
        """Adds an input, whose type is a dtype or ONNX's spelling, such as "seq(tensor(float))".

        Each entry of `shape` is a size, or a name or None for one that may vary. The more that is
        given, the more can be fused.
        """
        if type is None or isinstance(shape, str):
            raise TypeError(f"Input '{name}' needs a type, and a list or None as its shape.")
        axes = None if shape is None else [_axis(name, axis) for axis in shape]
        with self._lock:
            return self._graph.input(name, type_named(type), axes)

    def constant(self, value: Any) -> GraphValue:
        """Adds a copy of an array, a number or nested lists."""
        with self._lock:
            return self._graph.constant(value)

    def node(
        self,
        name: str,
        /,
        *inputs: Any,
        outputs: int | None = None,
        domain: str = "",
        opset: int | None = None,
        attributes: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> Any:
        """Adds a node of the operator `name`, and returns its output, or a tuple of several.

        An input is a value of this builder, None to leave it out, or else a constant. `build`
        checks them. The other parameters are those of `configure`.
        """
        spec = operator_spec(name, domain, opset, outputs, dict(**attributes or {}, **keywords))
        values = [self._value_of(given) for given in inputs]
        with self._lock, _operators.holding(domain, name, self._held):
            results = self._graph.node_outputs(spec, values)
        return results[0] if len(results) == 1 else tuple(results)

    def output(self, name: str, value: GraphValue) -> None:
        """Makes `value` the next of the session's outputs."""
        if not isinstance(value, GraphValue):
            raise TypeError(f"Output '{name}' must be one value of the builder, not {value!r:.80}.")
        with self._lock:
            self._graph.output(name, value)

    def build(self, options: SessionOptions | None = None) -> InferenceSession:
        """Compiles the graph as it stands. The builder may then be extended and built again."""
        session = InferenceSession.__new__(InferenceSession)
        with self._lock:
            session._open(self._graph, _options_without_file(options))
        return session

    def _value_of(self, given: Any) -> GraphValue:
        if isinstance(given, GraphValue):
            return given
        return GraphValue() if given is None else self.constant(given)


def _axis(name: str, axis: Any) -> int | str | None:
    if axis is None or isinstance(axis, str):
        return axis
    return natural(axis, f"An axis of input '{name}', unless it is None or a name,")


def _options_without_file(given: SessionOptions | None) -> SessionOptions:
    options = checked_options(given)
    if options.optimized_model_filepath or not options._amendments.for_engine().empty():
        raise invalid_argument(
            "The options save or amend a model file, and there is none. Leave out "
            "optimized_model_filepath, overrides, initializers and libraries of operators."
        )
    return options
