#!/usr/bin/env bats
# A hardened host. Lockdown cannot be undone, so this runs after all else that records.
# bats file_tags=one-guest

load ../helpers

PARANOID=/proc/sys/kernel/perf_event_paranoid
LOCKDOWN=/sys/kernel/security/lockdown

setup_file() {
	mount -t securityfs securityfs /sys/kernel/security
}

as_ordinary_user() {
	local set=-all,+bpf,+perfmon
	setpriv --reuid 1000 --regid 1000 --clear-groups --no-new-privs --inh-caps $set --ambient-caps $set \
		--bounding-set $set "$@"
}

@test "perf_event_paranoid=3 is named, with the capability that overrides it" {
	echo 3 >$PARANOID
	run -1 as_ordinary_user "$TALLYPROF" doctor
	says "kernel.perf_event_paranoid=3 forbids perf events without CAP_SYS_ADMIN"
}

@test "CAP_BPF and CAP_PERFMON are enough, despite integrity lockdown, hidden symbols, no tracefs and no locked memory" {
	echo 2 >$PARANOID
	echo 2 >/proc/sys/kernel/kptr_restrict
	echo integrity >$LOCKDOWN
	echo '0000000000000000 T _text' >zeroed
	mount --bind zeroed /proc/kallsyms
	run -1 grep -E 'tracefs|debugfs' /proc/mounts
	limited=(as_ordinary_user prlimit --memlock=0:0 --nofile=12:4096 "$TALLYPROF" record -F "$HZ" -o -)
	"${limited[@]}" -- "$WORKLOADS/spin" 700 >profile.tally
	"${limited[@]}" -d 1 -- dd if=/dev/zero of=/dev/null bs=1M >kernel.tally
	umount /proc/kallsyms
	fold
	between 90 "$(share ';_start;.*;spin_main;hot_[ab]$' ';hot_[ab]$')" 100
	fold kernel.tally
	between 50 "$(share ';do_syscall_64_\[k\];.*vfs_read_\[k\]')" 100
}

@test "confidentiality lockdown gets one sentence, even where securityfs is not mounted" {
	echo confidentiality >$LOCKDOWN
	umount /sys/kernel/security
	run -1 record --frame-pointers --no-load -- true
	[[ $output == "tallyprof: cannot record: the kernel is locked down for confidentiality, "* && ${#lines[@]} == 1 ]] ||
		says "only the lockdown"
}
