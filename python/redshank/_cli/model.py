"""Finds and loads the model that a command names."""

import sys
from logging import ERROR
from pathlib import Path

from redshank import InferenceSession, SessionOptions

_HUB_PREFIX = "hf:"


def locate_model(model: str) -> Path:
    if not model.startswith(_HUB_PREFIX):
        return Path(model)

    parts = model.removeprefix(_HUB_PREFIX).split("/", 2)
    if len(parts) != 3 or not all(parts):
        raise ValueError(f"'{model}' is not of the form hf:OWNER/REPO/FILE.")
    owner, repository, file = parts
    return _download(f"{owner}/{repository}", file)


def load_session(path: Path, threads: int | None) -> InferenceSession:
    options = SessionOptions()
    options.intra_op_num_threads = threads or 0
    return InferenceSession(str(path), options)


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
