"""The options of a session and of a run."""

import operator
import os
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

from redshank import _core
from redshank._amendments import Amendments
from redshank._errors import invalid_argument
from redshank._ort_value import OrtValue
from redshank._providers import Request, read_providers

_FOLDER_KEY = "session.model_external_initializers_file_folder_path"


class GraphOptimizationLevel(IntEnum):
    """Every level but ORT_DISABLE_ALL turns on all of Redshank's optimisations."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtExecutionProviderDevicePolicy(IntEnum):
    """Each of them chooses the CPU."""

    DEFAULT = 0
    PREFER_CPU = 1
    PREFER_NPU = 2
    PREFER_GPU = 3
    MAX_PERFORMANCE = 4
    MAX_EFFICIENCY = 5
    MIN_OVERALL_POWER = 6


class SessionOptions:
    """How to load a model.

    `intra_op_num_threads` (0 for every available core), `graph_optimization_level`,
    `optimized_model_filepath` and the two for profiling take effect, as do the config entries
    that start with "redshank.", which docs/usage.md lists. The other attributes cannot change a
    result, and are accepted and ignored.
    """

    # With slots, a misspelt option is an error.
    __slots__ = (
        "_amendments",
        "_config",
        "_has_providers",
        "_is_load_cancelled",
        "_providers",
        "enable_cpu_mem_arena",
        "enable_mem_pattern",
        "enable_mem_reuse",
        "enable_profiling",
        "execution_mode",
        "execution_order",
        "graph_optimization_level",
        "inter_op_num_threads",
        "intra_op_num_threads",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "optimized_model_filepath",
        "profile_file_prefix",
        "use_deterministic_compute",
        "use_per_session_threads",
    )

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self.optimized_model_filepath: str | os.PathLike[str] = ""
        self.enable_profiling = False
        self.profile_file_prefix = "onnxruntime_profile_"
        self._amendments = Amendments()
        self._config: dict[str, str] = {}
        self._has_providers = False
        self._is_load_cancelled = False
        self._providers: Request = []

        self.enable_cpu_mem_arena = True
        self.enable_mem_pattern = True
        self.enable_mem_reuse = True
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.execution_order = ExecutionOrder.DEFAULT
        self.inter_op_num_threads = 0
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.use_deterministic_compute = False
        self.use_per_session_threads = True

    def add_session_config_entry(self, key: str, value: str) -> None:
        _core.check_config_entry(key, value)
        if key == _FOLDER_KEY:
            self._amendments.folder = value
        self._config[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up("SessionOptions", self._config, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._amendments.sizes_by_name[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._amendments.sizes_by_denotation[denotation] = operator.index(size)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Replaces the model's initializer of that name, if it has one."""
        self._amendments.add_initializer(name, value, must_be_used=False)

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        """Replaces initializers that the model must have, so that their files are not needed."""
        for name, value in zip(names, values, strict=True):
            self._amendments.add_initializer(name, value, must_be_used=True)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives the contents of files of external data, by the locations that the model names."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._amendments.add_file(name, buffer, length)

    def register_custom_ops_library(self, path: str | os.PathLike[str]) -> None:
        """Loads a library of operators that was written for ONNX Runtime's C ABI."""
        self._amendments.add_library(os.fsdecode(path))

    def set_load_cancellation_flag(self, value: bool) -> None:
        """While it is set, a load fails. One that is under way does so when its work is done."""
        self._is_load_cancelled = value

    def add_provider(self, name: str, options: Mapping[str, str]) -> None:
        """It serves a session that is given no providers of its own."""
        self._providers += read_providers([name], [options])
        self._has_providers = True

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy) -> None:
        self._has_providers = True

    def has_providers(self) -> bool:
        return self._has_providers


class RunOptions(_core.RunOptions):
    """Setting `terminate`, from any thread, makes the runs that were given these options fail.

    The rest cannot change a result, and are accepted and ignored.
    """

    __slots__ = (
        "_config",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        super().__init__()
        self._config: dict[str, str] = {}
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        if key.lower().startswith("redshank."):
            raise invalid_argument(f"Redshank has no run option called '{key}'.")
        self._config[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _look_up("RunOptions", self._config, key)


def _look_up(owner: str, config: dict[str, str], key: str) -> str:
    if key not in config:
        raise RuntimeError(f"{owner} does not have configuration with key: {key}")
    return config[key]
