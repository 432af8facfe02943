"""Loading and running a model."""

import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from redshank import _core
from redshank._descriptions import ModelMetadata, NodeArg
from redshank._environment import CPU_PROVIDER
from redshank._errors import InvalidArgument, text_of
from redshank._options import WINOGRAD_KEY, GraphOptimizationLevel, RunOptions, SessionOptions
from redshank._providers import ProviderOptions, Providers, check_providers


class InferenceSession:
    """A loaded model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        """Loads an ONNX file or its contents. Any provider but the CPU's gives a warning."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)

        options = SessionOptions() if sess_options is None else sess_options
        _check_options(options)
        check_providers(providers, provider_options)

        # Subclasses in other packages read these, by ONNX Runtime's names for them.
        self._model_path = model if isinstance(model, str) else None
        self._providers = [CPU_PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {CPU_PROVIDER: {}}
        self._sess_options = options
        self._sess = _core.Session(
            model,
            threads=max(operator.index(options.intra_op_num_threads), 0),
            optimize=GraphOptimizationLevel(options.graph_optimization_level)
            != GraphOptimizationLevel.ORT_DISABLE_ALL,
            winograd=options._config.get(WINOGRAD_KEY) != "0",
        )
        self._inputs_meta = [NodeArg(*declared) for declared in self._sess.inputs()]
        self._outputs_meta = [NodeArg(*declared) for declared in self._sess.outputs()]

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
            return self._sess.run(output_names, feed, run_options)
        except InvalidArgument as error:
            self._raise_if_incomplete(feed, error)
            raise

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The weights that a run may replace, by naming them in its feed."""
        return [NodeArg(*declared) for declared in self._sess.overridable_initializers()]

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
        """Checks the request. The session stays on the CPU."""
        check_providers(providers, provider_options)

    def enable_fallback(self) -> None:
        """Has no effect: there is no provider to fall back from."""

    def disable_fallback(self) -> None:
        """Has no effect: there is no provider to fall back from."""

    def _profile(self, input_feed: Mapping[str, Any], runs: int) -> _core.Profile:
        """Warms up, runs `runs` times, and returns the median run step by step."""
        return self._sess.profile(dict(input_feed), runs)

    def _raise_if_incomplete(self, feed: Mapping[str, Any], error: InvalidArgument) -> None:
        """ONNX Runtime reports a missing input before any other mistake, and as a ValueError."""
        required = [arg.name for arg in self._inputs_meta if not arg.type.startswith("optional")]
        if missing := [name for name in required if name not in feed]:
            message = f"Required inputs ({missing}) are missing from input feed ({list(feed)})."
            known = self._inputs_meta + self.get_overridable_initializers()
            if not feed.keys() <= {arg.name for arg in known}:
                message += f" {text_of(error)}"  # It says what a misspelt name should be.
            raise ValueError(message) from None


def _check_options(options: object) -> None:
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be a redshank.SessionOptions, not {type(options)}.")
    if options.enable_profiling:
        warnings.warn("enable_profiling is ignored. Use `redshank profile`.", stacklevel=3)
    if options.optimized_model_filepath:
        warnings.warn("optimized_model_filepath is ignored, so no file is written.", stacklevel=3)
