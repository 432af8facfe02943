#!/bin/sh
# Unpacks packages of a Debian release into a folder, without what they depend on.
#
#   fetch_debian.sh FOLDER RELEASE ARCHITECTURE PACKAGE...
#
# The architecture may be `source`, and a package may be one of apt-patterns(7). apt keeps its state
# in a temporary folder, so this works on Ubuntu too, and changes nothing on the machine.
set -eu
"$(dirname "$0")/install_packages.sh" debian-archive-keyring dpkg-dev
mkdir -p "$1"
folder=$(realpath "$1") release=$2 architecture=$3
shift 3

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod go+rx . # apt's downloader may run as another user.
mkdir -p lists/partial

list_sources() {
    keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "$1 [signed-by=$keyring] http://deb.debian.org/debian $release main" >sources.list
}

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work" \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "$@"
}

if [ "$architecture" = source ]; then
    architecture=amd64
    list_sources deb-src
    private_apt update
    private_apt source --download-only "$@"
    for package in "$@"; do
        rm -rf "${folder:?}/$package"
        dpkg-source --no-copy --extract "$package"_*.dsc "$folder/$package"
    done
else
    list_sources deb
    private_apt update
    private_apt download "$@"
    for package in *.deb; do dpkg-deb --extract "$package" "$folder"; done
fi
