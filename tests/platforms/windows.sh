#!/bin/sh
# Builds for Windows in build-windows/, and tests that under wine. It needs .venv to have onnx.
set -eu
cd "$(dirname "$0")/../.."

tools/build_dependencies.sh windows
tools/install_packages.sh wine wine64
cmake --preset windows -DREDSHANK_BUILD_TESTS=ON "$@"
cmake --build --preset windows --parallel "${JOBS:-$(nproc)}"

rm -rf build-windows/cases
.venv/bin/python -m tests.python.conformance.onnx_cases build-windows/cases
cd build-windows

# expect WHAT WANTED FOUND
expect() {
    [ "$2" = "$3" ] && return
    printf '%s should be "%s", but are "%s".\n' "$1" "$2" "$3" >&2
    exit 1
}

# found_in DLL OPTION PATTERN: what the pattern's group matches in objdump's output, on one line.
found_in() {
    x86_64-w64-mingw32-objdump "$2" "$1" >objdump.txt
    sed -En "s/$3/\1/p" objdump.txt | LC_ALL=C sort -u | xargs
}

expect "The imports of redshank.dll" "KERNEL32.dll msvcrt.dll" \
    "$(found_in redshank.dll -p '.*DLL Name: (.*)')"
expect "The imports of onnxruntime.dll" "KERNEL32.dll msvcrt.dll redshank.dll" \
    "$(found_in onnxruntime.dll -p '.*DLL Name: (.*)')"
expect "The exports of onnxruntime.dll" "OrtGetApiBase OrtSessionOptionsAppendExecutionProvider_CPU" \
    "$(found_in onnxruntime.dll -p '^\s*\[ *[0-9]+\].* (\w*Ort\w*|_Z\w*)$')"
expect "The aligned moves of wide vectors" "" \
    "$(found_in redshank.dll -d '.*\b(vmov(ap[sd]|dqa[0-9]*)) .*%[yz]mm.*')"

# wine names files in the locale's encoding. Its server lingers for seconds, unless it is told to go.
export LC_ALL=C.UTF-8 WINEPREFIX="$PWD/wine" WINEDEBUG=-all
trap 'wineserver --kill' EXIT
for suite in base ort kernel; do
    wine "redshank_${suite}_tests.exe" --gtest_brief=1
done
wine redshank_runner.exe cases
