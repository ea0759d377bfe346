#!/usr/bin/env bash
# kernel.sh SERIES DIR: unpacks Debian's current cloud kernel of that series (6.1 or 6.12) into DIR,
# unless it is there already. It installs nothing.
set -euo pipefail

series=$1
folder=$2
[[ -e $folder/vmlinuz && -e $folder/overlay.ko ]] && exit 0

meta=linux-image-$series-cloud-amd64
[[ $series == 6.1 ]] && meta=linux-image-cloud-amd64

download() {
	local package
	package=$(apt-cache depends "$meta" | awk '/Depends: linux-image/ { print $2; exit }')
	[[ $package ]] && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
}

rm -rf "$folder"
mkdir -p "$folder/package"
cd "$folder/package"
# The package lists may be missing, or name a kernel that the archive has since replaced.
download 2>/dev/null || { apt-get -qq update && download; }
dpkg -x ./*.deb .
xz -dcf "$(find . -name 'overlay.ko*')" >../overlay.ko
mv boot/vmlinuz-* ../vmlinuz
cd ..
rm -rf package
