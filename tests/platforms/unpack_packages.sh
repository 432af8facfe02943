#!/bin/sh
# Unpacks Debian packages of any architecture into a new folder, without what they depend on.
#
#   unpack_packages.sh FOLDER ARCHITECTURE PACKAGE...
#
# A package is a name or one of apt-patterns(7). apt keeps its lists in a temporary folder, so this
# needs no privileges and changes nothing on the machine.
set -eu
folder=$(realpath --canonicalize-missing "$1") architecture=$2
shift 2

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod go+rx . # apt's downloader may run as another user.
mkdir -p lists/partial

private_apt() {
    apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work" "$@"
}
private_apt update
private_apt download "$@"

for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
mkdir -p "$(dirname "$folder")"
mv --no-target-directory unpacked "$folder"
