"""Loading and running a model."""

import operator
import os
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from redshank import _background, _core, _operators, _trace
from redshank._descriptions import ModelMetadata, NodeArg
from redshank._devices import OrtMemoryInfo, cpu_memory_info, find_device
from redshank._environment import CPU_PROVIDER, PROVIDERS
from redshank._errors import ENGINE_ERRORS, InvalidArgument, load_cancelled, text_of
from redshank._io_binding import IOBinding
from redshank._optimized_model import destination_of
from redshank._options import GraphOptimizationLevel, RunOptions, SessionOptions
from redshank._ort_value import OrtValue, content_of, zeros_on
from redshank._providers import ProviderOptions, Providers, Request, read_providers

_Model = str | bytes | _core.GraphBuilder


class InferenceSession:
    """A loaded model. Any number of threads may run it at once.

    It pickles as its options, the Python operators that it uses and the path or bytes that it was
    given, and is then loaded again.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        """Loads a model's file or its contents, for the first of the providers that is there."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)

        options = checked_options(sess_options)
        destination = destination_of(options)
        self._open(model, options, destination, read_providers(providers, provider_options))

    def _open(
        self,
        model: _Model,
        options: SessionOptions,
        destination: dict[str, Any] | None = None,
        request: Request | None = None,
    ) -> None:
        # Subclasses in other packages read these, by ONNX Runtime's names for them.
        self._model_path = model if isinstance(model, str) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        self._sess_options = options

        # The options and the working directory may have changed by the time of a pickle.
        self._engine_options = engine_options(options, request)
        self._amendments = options._amendments.snapshot()
        self._profile_prefix = (
            os.fsdecode(options.profile_file_prefix) if options.enable_profiling else None
        )
        self._operators: set[_operators.Operator] = set()
        self._load_engine(model, destination)
        checked_options(options)  # Another thread may have cancelled the load.
        self._origin = _absolute(model) if isinstance(model, str) else self._model_bytes
        self._inputs_meta = [NodeArg(*declared) for declared in self._sess.inputs()]
        self._outputs_meta = [NodeArg(*declared) for declared in self._sess.outputs()]

    def __getstate__(self) -> dict[str, Any]:
        if self._origin is None:
            raise TypeError("A session from a GraphBuilder cannot be pickled. Build another.")
        if any("user_compute_stream" in entry for _, entry in self._engine_options["providers"]):
            raise TypeError("A session on an application's own queue cannot be pickled.")
        return vars(self) | {"_sess": None, "_profiler": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load_engine(state["_origin"])

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them if none is named.

        A tensor is an array of the declared type, which is read in place, or nested lists. A
        sequence is a list and a map is a dict. An optional may be None, or be left out.
        """
        feed = input_feed if type(input_feed) is dict else dict(input_feed)
        try:
            return self._sess.run(output_names, feed, run_options, self._profiler)
        except InvalidArgument as error:
            self._raise_if_incomplete(feed, error)
            raise

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: content_of(value) for name, value in input_dict_ort_values.items()}
        results = InferenceSession.run(self, output_names, feed, run_options)
        types = {arg.name: arg.type for arg in self._outputs_meta}
        names = output_names or [arg.name for arg in self._outputs_meta]
        return [OrtValue(result, types[name]) for name, result in zip(names, results, strict=True)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(outputs, user_data, error)`.

        The error is empty if the run succeeded. The inputs are read in place, so they must not
        change until then.
        """
        feed = dict(input_feed)
        self._raise_if_incomplete(feed)

        def run_and_report() -> None:
            try:
                outputs = self._sess.run(output_names, feed, run_options, self._profiler)
            except ENGINE_ERRORS as error:
                callback([], user_data, text_of(error))
            except BaseException as error:  # A Python operator may raise anything.
                callback([], user_data, f"{type(error).__name__}: {error}")
            else:
                callback(outputs, user_data, "")

        _background.submit(run_and_report)

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """As in ONNX Runtime, every failure is a RuntimeError."""
        try:
            iobinding._run(self._sess, run_options, self._profiler)
        except ENGINE_ERRORS as error:
            raise RuntimeError(f"Error in execution: {text_of(error)}") from None

    def end_profiling(self) -> str:
        """Writes the profile and returns its path, which is empty if none is being recorded."""
        return self._profiler.finish() if self._profiler else ""

    def get_profiling_start_time_ns(self) -> int:
        """Since the Unix epoch, or 0 without `enable_profiling`."""
        return self._profiler.start_nanoseconds() if self._profiler else 0

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The weights that a run may replace, by naming them in its feed."""
        return [NodeArg(*declared) for declared in self._sess.overridable_initializers()]

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        return [cpu_memory_info() for _ in self._inputs_meta]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        return [cpu_memory_info() for _ in self._outputs_meta]

    def create_ortvalue_from_shape_and_type(
        self,
        shape: Sequence[int],
        element_type: Any,
        device_type: str,
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        device = find_device(device_type, device_id, self._sess)
        return OrtValue(zeros_on(device, shape, element_type))

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._sess.metadata())

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Loads the model again, unless it is on the CPU and is to stay there."""
        request = read_providers(providers, provider_options)
        if self._providers == [CPU_PROVIDER] and (not request or request[0][0] == CPU_PROVIDER):
            return
        if self._origin is None:
            raise TypeError("A session from a GraphBuilder keeps the providers of its options.")

        before = self._engine_options
        self._engine_options = before | {"providers": request}
        try:
            self._load_engine(self._origin)
        except BaseException:
            self._engine_options = before
            raise

    def enable_fallback(self) -> None:
        """Has no effect: a run that fails is never tried again on another provider."""

    def disable_fallback(self) -> None:
        """Has no effect: a run that fails is never tried again on another provider."""

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """Has no effect: no provider has any."""

    def get_tuning_results(self) -> list[Any]:
        return []

    def set_tuning_results(self, results: Sequence[Any], *, error_on_invalid: bool = False) -> None:
        """Has no effect: `redshank tune` keeps its results in a file."""

    def _load_engine(self, model: _Model, destination: dict[str, Any] | None = None) -> None:
        prefix, amendments = self._profile_prefix, self._amendments.for_engine()
        self._profiler = None if prefix is None else _core.Trace(prefix)
        for python_operator in self._operators:
            amendments.add_operator(python_operator)

        settings: dict[str, Any] = self._engine_options | {"amendments": amendments}
        with _operators.Load(self._operators):
            if isinstance(model, _core.GraphBuilder):
                self._sess = _core.Session(model, **self._engine_options)
            else:
                self._sess = _core.Session(model, **settings)
                if destination:
                    _core.save_optimized(model, **settings, **destination)
        self._note_providers()
        _trace.record_session()
        if self._profiler:
            self._profiler.note_load()
            weakref.finalize(self, self._profiler.finish)  # As in ONNX Runtime, none is lost.

    def _note_providers(self) -> None:
        device = self._sess.device()
        gpus = [PROVIDERS[device.kind]] if device else []
        given = dict(self._engine_options["providers"])
        self._providers = [*gpus, CPU_PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {name: given[name] for name in gpus} | {
            CPU_PROVIDER: {}
        }
        for warning in self._sess.warnings():
            warnings.warn(warning, stacklevel=5)

    def _profile(self, input_feed: Mapping[str, Any], runs: int) -> _core.Profile:
        """Warms up, runs `runs` times, and returns the median run step by step."""
        return self._sess.profile(dict(input_feed), runs)

    def _raise_if_incomplete(self, feed: Mapping[str, Any], error: Exception | None = None) -> None:
        """ONNX Runtime reports a missing input before any other mistake, and as a ValueError."""
        required = [arg.name for arg in self._inputs_meta if not arg.type.startswith("optional")]
        if missing := [name for name in required if name not in feed]:
            message = f"Required inputs ({missing}) are missing from input feed ({list(feed)})."
            known = self._inputs_meta + self.get_overridable_initializers()
            if error and not feed.keys() <= {arg.name for arg in known}:
                message += f" {text_of(error)}"  # It says what a misspelt name should be.
            raise ValueError(message) from None


def checked_options(options: object) -> SessionOptions:
    if options is None:
        return SessionOptions()
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be a redshank.SessionOptions, not {type(options)}.")
    if options._is_load_cancelled:
        raise load_cancelled()
    return options


def engine_options(options: SessionOptions, request: Request | None = None) -> dict[str, Any]:
    level = GraphOptimizationLevel(options.graph_optimization_level)
    return {
        "threads": max(operator.index(options.intra_op_num_threads), 0),
        "optimize": level != GraphOptimizationLevel.ORT_DISABLE_ALL,
        "entries": dict(options._config),
        "providers": list(request or options._providers),
    }


def _absolute(path: str) -> str:
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
