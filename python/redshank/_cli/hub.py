"""Files on the Hugging Face Hub."""

import sys
from logging import ERROR
from pathlib import Path, PurePosixPath

_PREFIX = "hf:"


def locate(file: str) -> Path:
    """A local path is itself. hf:OWNER/REPO/FILE is downloaded, with the files that go with it."""
    if not file.startswith(_PREFIX):
        return Path(file)

    parts = file.removeprefix(_PREFIX).split("/", 2)
    if len(parts) != 3 or not all(parts):
        raise ValueError(f"'{file}' is not of the form hf:OWNER/REPO/FILE.")
    owner, repository, name = parts
    return _download(f"{owner}/{repository}", name)


def _download(repository: str, file: str) -> Path:
    # Imported late: it is slow, and local files do not need it.
    from huggingface_hub import logging, snapshot_download  # noqa: PLC0415
    from huggingface_hub.utils.tqdm import disable_progress_bars  # noqa: PLC0415

    logging.set_verbosity(ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()

    path = Path(snapshot_download(repository, allow_patterns=[file, *_companions(file)]), file)
    if not path.is_file():
        raise ValueError(f"{repository} has no file called '{file}'.")
    return path


def _companions(file: str) -> list[str]:
    suffix = PurePosixPath(file).suffix
    stem = file.removesuffix(suffix)
    if suffix in (".prototxt", ".caffemodel"):
        return [f"{stem}.prototxt", f"{stem}.caffemodel"]
    if suffix in (".json", ".params"):
        name = stem.rpartition("-")[0] or stem
        return [f"{name}-symbol.json", *[f"{name}-*.params"] * (suffix == ".json")]

    # Exporters keep external data in model.onnx_data, model.onnx.data, model.data and the like.
    return [f"{file}[._]data*", f"{stem}.data"]
