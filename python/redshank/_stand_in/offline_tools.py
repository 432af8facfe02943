"""Finds ONNX Runtime's quantiser, optimiser and other tools, which are Python, in an installed one.

They are imported under the stand-in's name, so that any session they make is Redshank's.
"""

import os.path
import sys
from importlib.machinery import ModuleSpec, PathFinder

_PACKAGES = {"onnxruntime.datasets", "onnxruntime.quantization", "onnxruntime.tools"}


def install() -> None:
    """Adds a finder after all the others, which sees only what the stand-in lacks."""
    sys.meta_path.append(_Finder())


def expose_transformers(wanted: str) -> str:
    """Puts the folder of `onnxruntime.transformers` on the path, and returns it.

    The modules there import one another by their bare names.
    """
    folder = os.path.join(_installed_package(wanted), "transformers")
    if folder not in sys.path:
        sys.path.append(folder)
    return folder


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name in _PACKAGES:
            return PathFinder.find_spec(name, [_installed_package(name)])
        if name.rpartition(".")[0] == "onnxruntime.transformers":
            return PathFinder.find_spec(name, [expose_transformers(name)])
        return None


def _installed_package(wanted: str) -> str:
    for entry in sys.path:
        if os.path.isdir(os.path.join(entry, "onnxruntime", "quantization")):
            return os.path.join(entry, "onnxruntime")

    # `from onnxruntime import quantization` would drop the message of a ModuleNotFoundError.
    raise ImportError(
        f"Redshank is standing in for onnxruntime, and takes {wanted} from an installed ONNX "
        "Runtime, but there is none. Install it, and run the program with `redshank exec`."
    )
