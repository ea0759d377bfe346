#!/usr/bin/env bash
# boot.sh BUILD SERIES [BATS-ARGUMENT...]: runs the BPF tests and the guest-only tests in QEMU, on
# Debian's kernel of that series with 8 CPUs, and prints TAP. Paths count from tests/.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
series=$2
shift 2
(($#)) || set -- bpf guest

work=$build/guest/$series
root=$work/root
"$here/kernel.sh" "$series" "$work/kernel"

# Copies programs, and the libraries that they load, to the same paths in the guest.
add_programs() {
	cp --parents -L "$@" "$root"
	add_libraries_of "$@"
}

add_libraries_of() {
	{ ldd "$@" 2>/dev/null || true; } | grep -o '[[:space:]]/[^ ]*' | sort -u |
		xargs cp --parents -L -t "$root"
}

make_root() {
	rm -rf "$root"
	mkdir -p "$root"/{bin,busybox,proc,sys,dev,tmp,build/clang14,build/tests}
	cp /bin/busybox "$root/busybox/"
	/bin/busybox --list | grep -vx busybox | xargs -I{} ln -s busybox "$root/busybox/{}"
	add_programs /bin/bash /usr/bin/{env,jq,setpriv,unshare,prlimit,bats,nl,timeout}
	ln -s bash "$root/bin/sh"
	cp -r --parents /usr/libexec/bats-core /usr/lib/bats-core "$root"
	cp "$build/tallyprof" "$root/build/"
	cp "$build/clang14/tallyprof" "$root/build/clang14/"
	cp -r "$build"/tests/{workloads,tools} "$root/build/tests/"
	add_libraries_of "$build/tallyprof" "$build"/tests/{workloads,tools}/*
	cp -r "$here/.." "$root/tests"
	cp -r "$here/../../deploy" "$root"
	cp "$here/init.sh" "$root/init"
	cp "$work/kernel/overlay.ko" "$root"
	printf '%s\n' "$@" >"$root/tests-to-run"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
	rm -rf "$root"
}

boot() {
	timeout 900 qemu-system-x86_64 -accel tcg,thread=multi -cpu max,la57=off -smp 8 -m 2048 \
		-nic none -display none -no-reboot -kernel "$work/kernel/vmlinuz" \
		-initrd "$work/initramfs" -append 'console=ttyS0 panic=-1 mitigations=off tsc=reliable' \
		-serial "file:$work/console.log" -serial file:/dev/stdout </dev/null |
		sed -u 's/\r$//' >"$work/report.tap"
}

make_root "$@"
boot
if grep -q 'int3: 0000' "$work/console.log"; then
	echo "# the emulator tripped over the kernel's code patching (see init.sh); booting again"
	boot
fi
cat "$work/report.tap"
if ! grep -q '^# guest status' "$work/report.tap"; then
	tail -n 40 "$work/console.log" | sed 's/^/# /'
fi
grep -qx '# guest status 0' "$work/report.tap"
