#!/usr/bin/env bash
# kernel.sh SERIES DIR: unpacks Debian's current cloud kernel of that series (6.1 or 6.12) into DIR,
# unless it is there already. It installs nothing.
set -euo pipefail

series=$1
folder=$2
[[ -e $folder/vmlinuz && -e $folder/overlay.ko ]] && exit 0

meta=linux-image-$series-cloud-amd64
[[ $series == 6.1 ]] && meta=linux-image-cloud-amd64

"$(dirname "$0")/../../tools/unpack.sh" "$meta" "$folder/package"
cd "$folder/package"
xz -dcf "$(find . -name 'overlay.ko*')" >../overlay.ko
mv boot/vmlinuz-* ../vmlinuz
cd ..
rm -rf package
