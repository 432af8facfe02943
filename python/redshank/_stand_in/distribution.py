"""The files of the stand-in, as a folder of links or as a wheel."""

import base64
import hashlib
import sys
import sysconfig
import zipfile
from pathlib import Path

import redshank
from redshank._files import replacing
from redshank._stand_in import ORT_VERSION

# The folder in the distribution that holds the `redshank` package, and nothing else.
ENGINE = "onnxruntime/_engine"

_NAME = f"onnxruntime-{ORT_VERSION}+redshank"

_METADATA = f"""\
Metadata-Version: 2.1
Name: onnxruntime
Version: {ORT_VERSION}+redshank
Summary: Redshank {redshank.__version__}, standing in for ONNX Runtime
Requires-Dist: ml_dtypes>=0.5
Requires-Dist: numpy>=2.0
"""


def link_folder(parent: Path) -> Path:
    """A folder in `parent` for Python's path. It is made once, and named after what it holds."""
    files = _files()
    folder = parent / hashlib.sha256(repr((_METADATA, files)).encode()).hexdigest()[:16]
    if folder.is_dir():
        return folder

    parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(folder) as draft:
            for name, source in files.items():
                _with_parent(draft / name).symlink_to(source)
            _with_parent(draft / f"{_NAME}.dist-info/METADATA").write_text(_METADATA)
            _with_parent(draft / f"{_NAME}.dist-info/top_level.txt").write_text("onnxruntime\n")
    except OSError:
        if not folder.is_dir():  # Otherwise another process was making it too, and was first.
            raise
    return folder


def write_wheel(folder: Path) -> Path:
    """Writes a wheel that has its own copy of Redshank, and returns its path."""
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tag = f"{python}-{python}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"
    description = f"Wheel-Version: 1.0\nGenerator: redshank\nRoot-Is-Purelib: false\nTag: {tag}\n"

    members = {name: source.read_bytes() for name, source in _files().items()}
    members[f"{_NAME}.dist-info/METADATA"] = _METADATA.encode()
    members[f"{_NAME}.dist-info/WHEEL"] = description.encode()
    record = f"{_NAME}.dist-info/RECORD"
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in members.items()]
    members[record] = "".join([*rows, f"{record},,\n"]).encode()

    path = folder / f"{_NAME}-{tag}.whl"
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return path


def _files() -> dict[str, Path]:
    """The source of each file, by its path in the distribution."""
    library = Path(redshank.library_path()).resolve(strict=True)
    binaries = Path(redshank._core.__file__).resolve().parent
    sources = Path(redshank.__file__).resolve().parent  # Elsewhere, in an editable installation.
    modules = sources / "_stand_in" / "onnxruntime"

    files = {f"onnxruntime/{path.relative_to(modules)}": path for path in modules.rglob("*.py")}
    for root, pattern in [(sources, "*.py"), (binaries, "*.so"), (binaries, library.name)]:
        for path in root.rglob(pattern):
            if not path.is_relative_to(modules):
                files[f"{ENGINE}/redshank/{path.relative_to(root)}"] = path

    # The C library looks for the engine in the folder above its own.
    files[f"onnxruntime/capi/{library.name}"] = library
    files["onnxruntime/libredshank.so"] = binaries / "libredshank.so"

    # A repaired wheel has what the engine links to in a folder beside it.
    for path in binaries.glob("lib/*"):
        for folder in ("onnxruntime", f"{ENGINE}/redshank"):
            files[f"{folder}/lib/{path.name}"] = path
    return dict(sorted(files.items()))


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
