"""Where a session's options ask for the optimised model to be written."""

import os
from typing import Any

from redshank._errors import invalid_argument, not_implemented
from redshank._options import SessionOptions

_FORMAT_KEY = "session.save_model_format"
_FILE_KEY = "session.optimized_model_external_initializers_file_name"
_SIZE_KEY = "session.optimized_model_external_initializers_min_size_in_bytes"


def destination_of(options: SessionOptions) -> dict[str, Any] | None:
    """The arguments of `_core.save_optimized` that say where, or None if no file is wanted."""
    if not options.optimized_model_filepath:
        return None
    path, config = os.fsdecode(options.optimized_model_filepath), options._config

    by_suffix = "ORT" if path.lower().endswith(".ort") else "ONNX"
    if (config.get(_FORMAT_KEY) or by_suffix) == "ORT":
        raise not_implemented(
            f"Redshank cannot write {path} in the .ort format. Give optimized_model_filepath a "
            f"name that ends in .onnx, and leave '{_FORMAT_KEY}' unset."
        )

    size = config.get(_SIZE_KEY, "1024")
    if not size.isdecimal() or int(size) >= 2**64:
        raise invalid_argument(f"The option '{_SIZE_KEY}' must be a number of bytes, not {size!r}.")
    return {
        "path": path,
        "external_data": config.get(_FILE_KEY, ""),
        "least_external_bytes": int(size),
    }
