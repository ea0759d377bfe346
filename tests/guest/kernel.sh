#!/usr/bin/env bash
# kernel.sh SERIES DIR [SYSROOT]: puts Debian's current cloud kernel of that series (6.1 or 6.12) into
# DIR, unless it is there already: the sysroot's, or else one that it downloads. It installs nothing.
set -euo pipefail

series=$1
folder=$2
unpacked=${3:-$folder/package}
[[ -e $folder/vmlinuz && -e $folder/overlay.ko ]] && exit 0

meta=linux-image-$series-cloud-amd64
[[ $series == 6.1 ]] && meta=linux-image-cloud-amd64

[[ ${3:-} ]] || "$(dirname "$0")/../../tools/unpack.sh" "$meta" "$unpacked"
mkdir -p "$folder"
xz -dcf "$(find "$unpacked" -path "*/modules/$series.*" -name 'overlay.ko*')" >"$folder/overlay.ko"
cp "$unpacked/boot/vmlinuz-$series".* "$folder/vmlinuz"
rm -rf "$folder/package"
