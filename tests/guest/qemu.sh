#!/usr/bin/env bash
# qemu.sh DIR: unpacks QEMU from Debian's backports into DIR, unless it is there already or the
# installed one is new enough. It uses the installed one's libraries, and installs nothing.
#
# Debian 12's own QEMU, 7.2, can run a stale breakpoint while the kernel patches its code. That panics
# the guest or hangs its boot.
set -euo pipefail

[[ -e $1 || $(qemu-system-x86_64 -version) =~ version\ [0-9]{2} ]] && exit 0
"$(dirname "$0")/../../tools/unpack.sh" --suite "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)-backports" \
	"$1" qemu-system-{x86,arm,data} seabios
