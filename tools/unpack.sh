#!/usr/bin/env bash
# unpack.sh PACKAGE DIR: unpacks a Debian package into DIR, and installs nothing. For a kernel's
# metapackage, that is the kernel itself.
set -euo pipefail

download() {
	local package=$1
	if [[ $package == linux-image-* ]]; then
		package=$(apt-cache depends "$1" | awk '/Depends: linux-image/ { print $2; exit }')
	fi
	[[ $package ]] && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
}

rm -rf "$2"
mkdir -p "$2"
cd "$2"
# The package lists may be missing, or name a version that the archive has since replaced.
download "$1" 2>/dev/null || { apt-get -qq update && download "$1"; }
dpkg -x ./*.deb .
