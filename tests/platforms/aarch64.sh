#!/bin/sh
# Builds for AArch64 in build-aarch64/, and runs ONNX's cases under qemu. It needs .venv to have onnx.
set -eu
cd "$(dirname "$0")/../.."

jobs=${JOBS:-$(nproc)}
tools/build_dependencies.sh aarch64
tools/install_packages.sh qemu-user
cmake --preset aarch64 -DREDSHANK_BUILD_TESTS=ON "$@"
cmake --build --preset aarch64 --parallel "$jobs" --target redshank_ort redshank_runner

rm -rf build-aarch64/cases
.venv/bin/python -m tests.python.conformance.onnx_cases build-aarch64/cases
cd build-aarch64

# Whole networks take long, and use only the float32 kernels that all three processors share.
xargs -P "$jobs" -L 1 --verbose qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu <<END
cortex-a53 tests/redshank_runner cases/real
cortex-a53 tests/redshank_runner cases/node cases/simple
neoverse-n1 tests/redshank_runner cases/node cases/simple
max tests/redshank_runner cases/node cases/simple
END
