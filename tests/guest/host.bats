#!/usr/bin/env bats
# What needs the machine itself to be changed.

load ../helpers

start_in_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	start bash -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs"; exec "$@"' "$@"
}

@test "--cgroup covers its subtree, later arrivals included, and nothing else" {
	start_in_cgroup chosen/below "$WORKLOADS/spin" 600000 a
	start_in_cgroup other "$WORKLOADS/threads" 2 600000
	start_recording profile.tally --cgroup /sys/fs/cgroup/chosen
	start_in_cgroup chosen "$WORKLOADS/spin" 500 b
	wait "$pid"
	kill -INT "$recorder"
	wait "$recorder"
	fold
	between 10 "$(count ';hot_a$')" 10000
	between 1 "$(count ';hot_b$')" 200
	between 0 "$(count '^threads')" 0
	# The chosen cgroup has two threads at most. With the other's, there would be three or four.
	holds '.expected > 0.8 * .taken and .cpu_time_ns < 2.3 * .duration_ns'
	record --cgroup /chosen/below -d 1
	holds '.samples > 3'
}

@test "-a samples the whole machine, but not idle time" {
	start "$WORKLOADS/spin" 600000 a
	record -a -d 3
	fold
	between 50 "$(share '^spin;')" 100
	between 0 "$(count '^swapper')" 0
}

@test "a module's functions are named, and so is a program on overlayfs" {
	insmod /overlay.ko
	mkdir lower other merged
	cp "$WORKLOADS/spin" lower
	mount -t overlay -o lowerdir=lower:other none merged
	record -- merged/spin 500
	fold
	between 90 "$(share ';_start;.*;spin_main;hot_[ab]$' ';hot_[ab]$')" 100
	record -d 1 -- bash -c 'while :; do read -rn 1 <merged/spin; done'
	umount merged
	fold
	between 1 "$(count ';ovl_[a-z_]*_\[k\]')" 100000
}

# agent_with CAPABILITIES: as an ordinary user, profiles another user's deleted program.
agent_with() {
	local set=-all,+${1// /,+}
	rm -rf /tmp/spool
	mkdir -m 777 /tmp/spool
	cp "$WORKLOADS/spin" /tmp/gone
	start_in_cgroup system.slice/calc.service setpriv --reuid 2000 /tmp/gone 600000
	eventually grep -q gone "/proc/$pid/comm"
	rm /tmp/gone
	start setpriv --reuid 1000 --regid 1000 --clear-groups --no-new-privs --inh-caps "$set" \
		--ambient-caps "$set" --bounding-set "$set" "$TALLYPROF" agent --dir /tmp/spool -F "$HZ" --window 1
	eventually compgen -G '/tmp/spool/*-000001.tally'
	kill "${started[@]: -2}"
	wait "$pid"
	fold /tmp/spool --label service=calc
	between 60 "$(share ';_start;.*;spin_main;hot_[ab]$')" 100
	fold /tmp/spool
	between 1 "$(count ';do_syscall_64_\[k\]')" 100000
}

@test "the systemd unit's capabilities are enough, and with perf_event_paranoid=2 all but CAP_SYS_ADMIN" {
	capabilities=$(sed -n 's/^AmbientCapabilities=//p' /deploy/tallyprof.service | tr '[:upper:]' '[:lower:]' | sed 's/cap_//g')
	agent_with "$capabilities"
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	agent_with "${capabilities/ sys_admin/}"
	echo 3 >/proc/sys/kernel/perf_event_paranoid
}
