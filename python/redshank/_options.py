"""The options of a session and of a run."""

from enum import IntEnum

from redshank import _core
from redshank._errors import invalid_argument

WINOGRAD_KEY = "redshank.winograd"

# Redshank's own config entries, and the values that each takes.
_OWN_PREFIX = "redshank."
_OWN_ENTRIES = {WINOGRAD_KEY: ("0", "1")}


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


class SessionOptions:
    """How to load a model.

    `intra_op_num_threads` (0 for every available core) and `graph_optimization_level` take effect,
    as does the config entry "redshank.winograd", which "0" turns off. The rest cannot change a
    result, and are accepted and ignored. Asking for a profile or an optimised model only warns.
    """

    # With slots, a misspelt option is an error.
    __slots__ = (
        "_config",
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
        self._config: dict[str, str] = {}

        self.enable_cpu_mem_arena = True
        self.enable_mem_pattern = True
        self.enable_mem_reuse = True
        self.enable_profiling = False
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.execution_order = ExecutionOrder.DEFAULT
        self.inter_op_num_threads = 0
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.optimized_model_filepath = ""
        self.profile_file_prefix = "onnxruntime_profile_"
        self.use_deterministic_compute = False
        self.use_per_session_threads = True

    def add_session_config_entry(self, key: str, value: str) -> None:
        if key.lower().startswith(_OWN_PREFIX):
            _check_own_entry(key, value)
        self._config[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up("SessionOptions", self._config, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Has no effect: Redshank specialises for the shapes that each run is given."""

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect: Redshank specialises for the shapes that each run is given."""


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
        if key.lower().startswith(_OWN_PREFIX):
            raise invalid_argument(f"Redshank has no run option called '{key}'.")
        self._config[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _look_up("RunOptions", self._config, key)


def _check_own_entry(key: str, value: str) -> None:
    if key not in _OWN_ENTRIES:
        known = ", ".join(map(repr, _OWN_ENTRIES))
        raise invalid_argument(f"Redshank has no option called '{key}'. It has {known}.")
    if value not in _OWN_ENTRIES[key]:
        allowed = " or ".join(map(repr, _OWN_ENTRIES[key]))
        raise invalid_argument(f"The option '{key}' must be {allowed}, not {value!r}.")


def _look_up(owner: str, config: dict[str, str], key: str) -> str:
    if key not in config:
        raise RuntimeError(f"{owner} does not have configuration with key: {key}")
    return config[key]
