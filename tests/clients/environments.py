"""A virtual environment for each client, since their requirements conflict."""

import importlib.metadata
import subprocess
import sys
import sysconfig
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2] / ".cache" / "clients"

# What PyTorch imports. The rest of its requirements are libraries, which it finds beside itself.
_TORCH_NEEDS = ["filelock", "fsspec", "jinja2", "networkx", "sympy", "typing-extensions"]


def python_with(name, requirements, *, torch=False):
    """The Python of the environment called `name`, which is made unless it is up to date.

    With `torch` it shares this environment's PyTorch, which saves several gigabytes.
    """
    folder = ROOT / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    if torch:
        requirements = [*requirements, *_TORCH_NEEDS]
    wanted = "\n".join(
        [*requirements, f"# {sys.version}", f"# {torch and _torch().locate_file('')}"]
    )
    if stamp.exists() and stamp.read_text() == wanted:
        return python

    _uv("venv", "--clear", "--python", sys.executable, folder)
    excluded = folder / "excluded.txt"
    excluded.write_text("torch" if torch else "")
    _uv("pip", "install", "--python", python, "--excludes", excluded, *requirements)
    if torch:
        _link_torch(Path(sysconfig.get_path("purelib", "venv", {"base": folder})))
    stamp.write_text(wanted)
    return python


def _uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


def _torch():
    return importlib.metadata.distribution("torch")


def _link_torch(site):
    torch = _torch()
    for name in {file.parts[0] for file in torch.files} - {".."}:
        (site / name).symlink_to(torch.locate_file(name))
