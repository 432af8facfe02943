"""Finds and loads the model that a command names."""

import sys
import warnings
from logging import ERROR
from pathlib import Path

from redshank import InferenceSession, SessionOptions
from redshank._cli.terminal import printable
from redshank._environment import PROVIDERS

_HUB_PREFIX = "hf:"


def locate_model(model: str) -> Path:
    if not model.startswith(_HUB_PREFIX):
        return Path(model)

    parts = model.removeprefix(_HUB_PREFIX).split("/", 2)
    if len(parts) != 3 or not all(parts):
        raise ValueError(f"'{model}' is not of the form hf:OWNER/REPO/FILE.")
    owner, repository, file = parts
    return _download(f"{owner}/{repository}", file)


def parse_provider(provider: str) -> tuple[str, dict[str, str]]:
    name, _, settings = provider.partition(":")
    known = {word.lower(): full for kind, full in PROVIDERS.items() for word in (kind, full)}
    if name.lower() not in known:
        raise ValueError(f"No provider is called '{name}'. Use {', '.join(PROVIDERS)}.")
    pairs = (setting.partition("=") for setting in settings.split(",") if setting)
    return known[name.lower()], {key: value for key, _, value in pairs}


def load_session(path: Path, threads: int | None, provider: str = "cpu") -> InferenceSession:
    options = SessionOptions()
    options.intra_op_num_threads = threads or 0
    with warnings.catch_warnings(record=True, action="always") as caught:
        session = InferenceSession(str(path), options, [parse_provider(provider)])
    for warning in caught:
        print(f"redshank: warning: {printable(str(warning.message))}", file=sys.stderr)
    return session


def describe_device(session: InferenceSession) -> str | None:
    """None for the CPU."""
    if (device := session._sess.device()) is None:
        return None
    remark = ", a software device" if device.is_software else ""
    return f"{printable(device.name)} ({device.kind}{remark})"


def _download(repository: str, file: str) -> Path:
    # Imported late: it is slow, and local files do not need it.
    from huggingface_hub import logging, snapshot_download  # noqa: PLC0415
    from huggingface_hub.utils.tqdm import disable_progress_bars  # noqa: PLC0415

    logging.set_verbosity(ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()

    # Exporters keep external data in model.onnx_data, model.onnx.data, model.data and the like.
    stem = file.removesuffix(".onnx")
    patterns = [file, f"{file}[._]data*", f"{stem}.data"]
    path = Path(snapshot_download(repository, allow_patterns=patterns), file)
    if not path.is_file():
        raise ValueError(f"{repository} has no file called '{file}'.")
    return path
