"""Finds and loads the model that a command names."""

import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from redshank import GraphOptimizationLevel, InferenceSession, SessionOptions, _core
from redshank._cli import hub
from redshank._cli.terminal import printable, warn
from redshank._environment import PROVIDERS


@dataclass(frozen=True)
class Model:
    path: Path
    companion: Path | None = None
    outputs: Sequence[str] = ()  # In place of its own.

    @classmethod
    def locate(cls, file: str, companion: str | None, outputs: Sequence[str] | None) -> Self:
        return cls(hub.locate(file), hub.locate(companion) if companion else None, outputs or ())

    def giving(self, outputs: Sequence[str]) -> Self:
        return replace(self, outputs=outputs)

    def entries(self) -> dict[str, str]:
        """The session's config entries."""
        entries = {
            "redshank.companion": str(self.companion or ""),
            "redshank.outputs": ",".join(re.sub(r"[\\, ]", r"\\\g<0>", x) for x in self.outputs),
        }
        return {key: value for key, value in entries.items() if value}

    def load(
        self, threads: int | None = None, provider: str = "cpu", *, optimize: bool = True
    ) -> InferenceSession:
        options = SessionOptions()
        options.intra_op_num_threads = threads or 0
        if not optimize:
            options.graph_optimization_level = GraphOptimizationLevel.ORT_DISABLE_ALL
        for entry in self.entries().items():
            options.add_session_config_entry(*entry)

        with warnings.catch_warnings(record=True, action="always") as caught:
            session = InferenceSession(str(self.path), options, [parse_provider(provider)])
        for warning in caught:
            warn(str(warning.message))
        return session

    def save(self, path: Path, *, optimize: bool = True) -> None:
        """Writes standard ONNX, whole or not at all."""
        _core.save_optimized(
            str(self.path),
            threads=0,
            optimize=optimize,
            entries=self.entries(),
            providers=[],
            amendments=_core.Amendments(),
            path=str(path),
            external_data="",
            least_external_bytes=1024,
        )

    @contextmanager
    def rewritten(self, *, optimize: bool) -> Iterator[Path]:
        """A temporary ONNX file of it."""
        with tempfile.TemporaryDirectory(prefix="redshank-") as folder:
            path = Path(folder, "model.onnx")
            self.save(path, optimize=optimize)
            yield path

    @contextmanager
    def for_peers(self, *, optimize: bool) -> Iterator[Path]:
        """A file that other engines can read: its own, wherever that will do."""
        if self.outputs or _core.survey(self.path, self.entries())["is_translated"]:
            with self.rewritten(optimize=optimize) as path:
                yield path
        else:
            yield self.path


def parse_provider(provider: str) -> tuple[str, dict[str, str]]:
    name, _, settings = provider.partition(":")
    known = {word.lower(): full for kind, full in PROVIDERS.items() for word in (kind, full)}
    if name.lower() not in known:
        raise ValueError(f"No provider is called '{name}'. Use {', '.join(PROVIDERS)}.")
    pairs = (setting.partition("=") for setting in settings.split(",") if setting)
    return known[name.lower()], {key: value for key, _, value in pairs}


def describe_device(session: InferenceSession) -> str | None:
    """None for the CPU."""
    if (device := session._sess.device()) is None:
        return None
    remark = ", a software device" if device.is_software else ""
    return f"{printable(device.name)} ({device.kind}{remark})"
