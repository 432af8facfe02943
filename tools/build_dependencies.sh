#!/bin/sh
# Installs the cross compiler of a CMake preset, and fills build-PRESET/dependencies for it.
#
#   build_dependencies.sh windows|aarch64
set -eu
cd "$(dirname "$0")/.."

case ${1-} in
windows) package=g++-mingw-w64-x86-64-posix triplet=x86_64-w64-mingw32 compiler=g++-posix ;;
aarch64) package=g++-aarch64-linux-gnu triplet=aarch64-linux-gnu compiler=g++ ;;
*) echo "Usage: $0 windows|aarch64" >&2 && exit 2 ;;
esac

# shellcheck disable=SC2046 # One word for each package.
tools/install_packages.sh $(cat packages.txt) "$package" python3-six unicode-data

toolchain=$PWD/cmake/toolchains/$1.cmake
prefix=$PWD/build-$1/dependencies
[ ! -e "$prefix/complete" ] || exit 0

rm -rf "$prefix"
mkdir -p "$prefix/include"

# These are only headers. /usr/include itself cannot be searched, since it has this machine's libc.
for headers in CL EGL GLES3 KHR fmt nlohmann protozero stb xxhash.h; do
    ln -s "/usr/include/$headers" "$prefix/include/"
done

# Debian 12's sources, whatever the machine runs: later releases of RE2 need Abseil.
tools/fetch_debian.sh "$prefix/sources" bookworm source libjpeg-turbo re2 utf8proc
cd "$prefix/sources"

cmake -S utf8proc -B build -G Ninja --toolchain "$toolchain" --install-prefix "$prefix" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON
cmake --build build --target install

cmake -S libjpeg-turbo -B build-jpeg -G Ninja --toolchain "$toolchain" --install-prefix "$prefix" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DCMAKE_INSTALL_LIBDIR="$prefix/lib" -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF
cmake --build build-jpeg --target install

# Debian leaves out RE2's tables of Unicode, which only its Makefile can write.
make --silent --jobs "${JOBS:-$(nproc)}" --directory re2 static-install REBUILD_TABLES=1 \
    prefix="$prefix" CXX="$triplet-$compiler" AR="$triplet-ar" CXXFLAGS="-O2 -fPIC"

touch "$prefix/complete"
