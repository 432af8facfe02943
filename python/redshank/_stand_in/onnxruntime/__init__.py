"""Redshank, standing in for ONNX Runtime."""

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES

_ENGINE = os.path.join(os.path.dirname(__file__), "_engine")
if not os.path.exists(os.path.join(_ENGINE, "redshank", "_core" + EXTENSION_SUFFIXES[0])):
    raise ImportError(
        "Redshank is standing in for onnxruntime, but was built for another version of Python than "
        f"{sys.executable} ({sys.version.split()[0]}). Install Redshank with that version."
    )
if _ENGINE not in sys.path:
    sys.path.append(_ENGINE)

from redshank import *
from redshank._stand_in import ORT_VERSION, offline_tools

# This takes the name `capi` over from Redshank's package.
importlib.import_module(".capi", __name__)

__version__ = version = ORT_VERSION
package_name = "onnxruntime"

offline_tools.install()
del ORT_VERSION, offline_tools


def get_version_string() -> str:  # type: ignore[no-redef]
    return __version__


def __getattr__(name: str) -> object:
    raise AttributeError(f"Redshank is standing in for onnxruntime, and has no '{name}'.")
