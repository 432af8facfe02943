"""Every name without an underscore is promised, so none may be there by accident."""

import importlib
from pathlib import Path

import pytest

import redshank

PACKAGE = Path(redshank.__file__).parent
EVERY_MODULE = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
]
MODULES = sorted(name for name in EVERY_MODULE if "._" not in name)


@pytest.mark.parametrize("name", MODULES)
def test_a_public_module_has_only_what_it_lists(name):
    if name == "redshank.ray":
        pytest.importorskip("ray")
    module = importlib.import_module(name)

    names = {key for key in vars(module) if key[0] != "_" and f"{name}.{key}" not in MODULES}
    assert names <= set(module.__all__)
