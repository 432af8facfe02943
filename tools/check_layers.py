"""Checks that each folder of the engine includes only itself and the layers beneath it, and that
only the folders for operating systems include those systems' headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The folders of src/, from the bottom up.
LAYERS = (
    "kernels",
    "base",
    "value",
    "graph",
    "compute",
    "vision",
    "ops",
    "formats",
    "passes",
    "runtime",
    "gpu",
    "session",
    "ort",
)

# The folder of include/. The kernels build freestanding, so they alone may not use it.
PUBLIC = "redshank"

# Each has its own implementation of headers in src/base.
SYSTEMS = ("base/linux/", "base/windows/")

# What the rest may include besides C++'s own headers, whose names have no extension.
_PORTABLE = re.compile(
    r"\w+|(CL|EGL|GLES3|fmt|nlohmann|protozero|re2|sanitizer|stb)/.+"
    r"|(\w+intrin|arm_\w+|cpuid|float|jpeglib|limits|stddef|stdint|utf8proc|xxhash)\.h"
)

_INCLUDE = re.compile(r'\s*#\s*include\s*(?P<delimiter>["<])(?P<header>[^">]+)[">]')


def find_violations(root: Path) -> Iterator[str]:
    for file in _sources(root / "include"):
        yield from _check_file(root, file, allowed={PUBLIC})

    for file in _sources(root / "src"):
        layer = file.relative_to(root / "src").parts[0]
        if layer in LAYERS:
            yield from _check_file(root, file, _allowed_in(layer))
        else:
            yield f"{file.relative_to(root)}: is in none of the layers"


def _sources(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.suffix in (".h", ".cpp", ".inc"))


def _allowed_in(layer: str) -> set[str]:
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    return allowed if layer == "kernels" else allowed | {PUBLIC}


def _check_file(root: Path, file: Path, allowed: set[str]) -> Iterator[str]:
    is_portable = not any(file.is_relative_to(root / "src" / system) for system in SYSTEMS)
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if not (include := _INCLUDE.match(line)):
            continue

        header = include["header"]
        parts = PurePosixPath(header).parts
        is_ours = parts[0] in (*LAYERS, PUBLIC)
        place = f"{file.relative_to(root)}:{number}"
        if ".." in parts or (include["delimiter"] == '"' and not is_ours):
            yield f"{place}: spell {header} relative to src/ or include/"
        elif is_ours and parts[0] not in allowed:
            yield f"{place}: may not include {header}"
        elif is_portable and (
            header.startswith(SYSTEMS) or not (is_ours or _PORTABLE.fullmatch(header))
        ):
            yield f"{place}: only {' and '.join(SYSTEMS)} may include {header}"


if __name__ == "__main__":
    violations = list(find_violations(Path(__file__).resolve().parent.parent))
    sys.exit("\n".join(violations) or 0)
