#!/bin/sh
# Installs mingw-w64, and fills build-windows/dependencies with what the preset `windows` needs.
set -eu
cd "$(dirname "$0")/.."

# shellcheck disable=SC2046 # One word for each package.
tools/install_packages.sh $(cat packages.txt) debian-archive-keyring dpkg-dev \
    g++-mingw-w64-x86-64-posix python3-six unicode-data

toolchain=$PWD/cmake/toolchains/windows.cmake
prefix=$PWD/build-windows/dependencies
[ ! -e "$prefix/complete" ] || exit 0

rm -rf "$prefix"
mkdir -p "$prefix/include" "$prefix/sources/lists/partial"
cd "$prefix/sources"

# These are only headers. /usr/include itself cannot be searched, since it has Linux's C library.
for headers in fmt nlohmann protozero stb xxhash.h; do
    ln -s "/usr/include/$headers" "$prefix/include/"
done

# Debian 12's sources, whatever the machine runs: later releases of RE2 need Abseil. With a list and
# a state of its own, apt needs no privilege and changes nothing outside this folder.
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
echo "deb-src [signed-by=$keyring] http://deb.debian.org/debian bookworm main" >sources.list
private_apt() {
    apt-get --quiet -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}
private_apt update
private_apt source re2 utf8proc

cmake -S utf8proc-*/ -B build -G Ninja --toolchain "$toolchain" --install-prefix "$prefix" \
    -DCMAKE_BUILD_TYPE=Release
cmake --build build --target install

# Debian leaves out RE2's tables of Unicode, which only its Makefile can write.
make --silent --jobs "${JOBS:-$(nproc)}" --directory re2-*/ static-install REBUILD_TABLES=1 \
    prefix="$prefix" CXX=x86_64-w64-mingw32-g++-posix AR=x86_64-w64-mingw32-ar CXXFLAGS=-O2

touch "$prefix/complete"
