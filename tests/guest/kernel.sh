#!/usr/bin/env bash
# kernel.sh SERIES DIR [SYSROOT]: puts Debian's current cloud kernel of that series into DIR, unless it
# is there already: the sysroot's, or else one that it downloads. It installs nothing.
set -euo pipefail

series=$1
folder=$2
unpacked=${3:-$folder/package}
[[ -e $folder/vmlinuz && -e $folder/overlay.ko ]] && exit 0

case $series in
6.1) from=("$unpacked" linux-image-cloud-amd64) ;;
6.12) from=("$unpacked" 'linux-image-6\.12-cloud-amd64') ;;
6.18) from=(--suite trixie-backports "$unpacked" 'linux-image-6\.18\..*-cloud-amd64') ;;
newest) from=(--suite trixie-backports "$unpacked" linux-image-cloud-amd64) ;;
*) echo "kernel.sh: the series are 6.1, 6.12, 6.18 and newest, and not $series" >&2 && exit 2 ;;
esac

mkdir -p "$folder"
[[ ${3:-} ]] || "$(dirname "$0")/../../tools/unpack.sh" "${from[@]}"
version="${series/newest/*}.*"
xz -dcf "$(find "$unpacked" -path "*/modules/$version" -name 'overlay.ko*')" >"$folder/overlay.ko"
cp "$(find "$unpacked" -type f \( -name "vmlinuz-$version" -o -path "*/modules/$version/vmlinuz" \) | head -n 1)" "$folder/vmlinuz"
rm -rf "$folder/package"
