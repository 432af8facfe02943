import pytest

from tools.check_layers import find_violations


def check(root, file, line):
    (root / file).parent.mkdir(parents=True)
    (root / file).write_text(f"#pragma once\n{line}\n")
    return list(find_violations(root))


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("src/ops/math.cpp", '#include "ops/registry.h"'),
        ("src/ops/nn/conv.cpp", '#include "kernels/gemm.h"'),
        ("src/base/error.h", '#include "redshank/error.h"'),
        ("src/base/error.h", "#include <fmt/format.h>"),
        ("src/base/error.h", '// #include "ops/registry.h"'),
        ("src/base/linux/system.cpp", "#include <unistd.h>"),
        ("src/base/windows/system.cpp", '#include "base/windows/win32.h"'),
        ("src/kernels/vec.h", "#include <arm_neon.h>"),
        ("src/session/trace.cpp", "#include <ctime>"),
        ("include/redshank/session.h", "#include <redshank/tensor.h>"),
        ("python/module/module.cpp", '#include "session/compile.h"'),
    ],
)
def test_allowed_includes_pass(tmp_path, file, line):
    assert check(tmp_path, file, line) == []


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("src/graph/graph.h", '#include "ops/registry.h"', ":2: may not include ops/registry.h"),
        ("src/graph/graph.h", "#  include <ops/registry.h>", ":2: may not include"),
        ("src/kernels/gemm.cpp", '#include "redshank/tensor.h"', ":2: may not include"),
        ("include/redshank/session.h", '#include "base/error.h"', ":2: may not include"),
        ("src/base/error.cpp", '#include "error.h"', ":2: spell error.h relative to"),
        ("src/base/error.cpp", '#include "base/../ops/registry.h"', ":2: spell"),
        ("src/base/buffer.cpp", "#include <sys/mman.h>", ":2: only base/linux/ and base/windows/"),
        ("src/ort/session.cpp", "#include <windows.h>", ":2: only base/linux/"),
        ("src/ort/session.cpp", '#include "base/linux/quota.h"', ":2: only base/linux/"),
        ("src/extras/thing.cpp", "", ": is in none of the layers"),
    ],
)
def test_violations_name_their_place(tmp_path, file, line, complaint):
    (violation,) = check(tmp_path, file, line)

    assert violation.startswith(file + complaint)
