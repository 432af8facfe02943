#!/bin/sh
# Builds examples/bare_metal for a Cortex-M4 in build-bare-metal/, and runs it under qemu.
set -eu
cd "$(dirname "$0")/../.."

tools/install_packages.sh cmake gcc-arm-none-eabi ninja-build qemu-system-arm
cmake -S examples/bare_metal -B build-bare-metal -G Ninja \
    --toolchain "$PWD/cmake/toolchains/cortex-m4.cmake" "$@"
cmake --build build-bare-metal --parallel "${JOBS:-$(nproc)}" --target run
