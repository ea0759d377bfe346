#!/bin/bash
# The guest's first process. Runs the tests that /tests-to-run names, reports on the second serial
# port, and powers off.
export PATH=/usr/bin:/bin:/busybox BUILD=/build IN_GUEST=1

/busybox/busybox --install -s /busybox
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

cd /tests || exit
mapfile -t arguments </tests-to-run
{
	echo "# Linux $(uname -r), $(nproc) CPUs"
	bats --timing --tap "${arguments[@]}"
	echo "# guest status $?"
} 2>&1 </dev/null | cat >"/dev/${REPORT_TO:-ttyS1}"
poweroff -f
