#!/bin/sh
# Builds the kernels' tests for an architecture in build-kernels-ARCHITECTURE/, and runs each of its
# tables once. Further arguments go to CMake.
#
#   kernels.sh aarch64|armv7|x86
set -eu
cd "$(dirname "$0")/../.."

architecture=$1
shift
jobs=${JOBS:-$(nproc)}
folder=build-kernels-$architecture
tests=$folder/redshank_kernel_tests

build() {
    cmake -S tests/kernels -B "$folder" -G Ninja -DCMAKE_EXE_LINKER_FLAGS=-static "$@"
    cmake --build "$folder" --parallel "$jobs"
    ctest --test-dir "$folder" --output-on-failure --no-tests=error --tests-regex KernelObjects
}

# in_shards COMMAND...: runs a share of the tests on each core. {} in COMMAND is its number.
in_shards() {
    seq 0 $((jobs - 1)) |
        xargs -P "$jobs" -I {} env GTEST_TOTAL_SHARDS="$jobs" GTEST_SHARD_INDEX={} "$@"
}

# under_qemu EMULATOR PROCESSOR TABLES: checks that just those are dispatched, and tests the last.
under_qemu() {
    echo "$2: $3"
    in_shards REDSHANK_EXPECTED_TABLES="$3" "$1" -cpu "$2" "$tests" --gtest_brief=1 \
        --gtest_filter="KernelList.*:*/${3##*,}_guard_*"
}

# shellcheck disable=SC2046 # One word for each package.
tools/install_packages.sh $(cat packages.txt) qemu-user

case $architecture in
aarch64)
    tools/install_packages.sh g++-aarch64-linux-gnu
    build --toolchain "$PWD/cmake/toolchains/aarch64.cmake" "$@"
    under_qemu qemu-aarch64 cortex-a53 baseline
    under_qemu qemu-aarch64 neoverse-n1 baseline,dotprod
    under_qemu qemu-aarch64 max baseline,dotprod,i8mm
    ;;
armv7)
    tools/install_packages.sh g++-arm-linux-gnueabihf
    build --toolchain "$PWD/cmake/toolchains/armv7.cmake" "$@"
    under_qemu qemu-arm cortex-a15 baseline
    ;;
x86)
    build "$@"
    under_qemu qemu-x86_64 Nehalem baseline
    in_shards "$tests" --gtest_brief=1

    tables=baseline,avx2,avx_vnni,avx512,avx512_vnni,avx512_bf16,amx
    for table in $(echo $tables | tr , ' '); do
        "$tests" --gtest_list_tests | grep --quiet "/${table}_guard_" && continue
        echo "Bochs: $table"
        tests/platforms/build_bochs.sh
        in_shards tests/platforms/bochs.sh "$tests" REDSHANK_EXPECTED_TABLES=$tables \
            GTEST_TOTAL_SHARDS="$jobs" GTEST_SHARD_INDEX={} -- --gtest_brief=1 \
            --gtest_filter="KernelList.*:*/${table}_guard_*"
    done
    ;;
*)
    echo "Usage: $0 aarch64|armv7|x86" >&2
    exit 2
    ;;
esac
