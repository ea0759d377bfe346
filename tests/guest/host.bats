#!/usr/bin/env bats
# What needs the machine itself to be changed.
# shellcheck disable=SC2154

load ../helpers
load ../exact

start_in_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	start bash -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs"; exec "$@"' "$@"
}

# serve_in_cgroup NAME PATH
serve_in_cgroup() {
	serve "$1"
	mkdir -p "/sys/fs/cgroup/$2"
	echo "$pid" >"/sys/fs/cgroup/$2/cgroup.procs"
}

# bats test_tags=gate-guest
@test "--cgroup covers its subtree, later arrivals included, and nothing else" {
	serve_in_cgroup below chosen/below
	serve_in_cgroup other other
	start_counting profile.tally --cgroup /sys/fs/cgroup/chosen
	await_tables below
	serve_in_cgroup later chosen
	order below a=300
	order other a=7 b=7
	order later b=100
	stop_counting
	counts_a_and_b 300 100
}

@test "its CPU time is that of its own threads" {
	start_in_cgroup busy "$WORKLOADS/threads" 2 600000
	start_in_cgroup single "$WORKLOADS/spin" 600000
	eventually grep -q spin "/proc/$pid/comm"
	record --cgroup /single -d 1
	holds '.samples > 3 and .expected > 0.8 * .taken and .cpu_time_ns < 1.3 * .duration_ns'
}

@test "-a samples the whole machine, but not idle time" {
	start "$WORKLOADS/spin" 600000 a
	record -a -d 3
	fold
	between 50 "$(share '^spin;')" 100
	between 0 "$(count '^swapper')" 0
}

# bats test_tags=gate-guest
@test "a module's locations are named offsets under its build ID, and a program on overlayfs is found" {
	insmod /overlay.ko
	mkdir lower other merged
	cp "$FAULTS" lower
	mount -t overlay -o lowerdir=lower:other none merged
	record_faults -- merged/faults a=300 as=reading from=merged/faults kernel=50
	umount merged
	fold
	counts_a_and_b 300 0
	counts 50 '.*;vfs_read_\[k\];ovl_read_iter_\[k\];.*' reading
	kernel_offset_is_right ovl_read_iter '[overlay]' "$(awk '$1 == "overlay" { print $6 }' /proc/modules)" \
		/sys/module/overlay/notes/.note.gnu.build-id
	# Every function of the module's file, in each of its sections, is where the loader put it.
	base=$(awk '$1 == "overlay" { print $6 }' /proc/modules)
	"$BUILD/tests/tools/kernel_functions" /overlay.ko | sort >in_file
	grep ' [tT] .*\[overlay]' /proc/kallsyms | while read -r address _ name _; do
		echo "$((0x$address - base)) $name"
	done | sort >loaded
	between 200 "$(wc -l <loaded)" 2000
	[[ -z $(comm -13 in_file loaded) ]]
	run -0 "$TALLYPROF" report --binary /overlay.ko profile.tally
	[[ $output != *'gives no source lines'* ]]
}

@test "a kernel stack that perf_event_max_stack cuts is marked, and gets no false callers" {
	# The kernel refuses while a sampler is loaded, and frees one a moment after its process has gone.
	set_max_stack() { echo "$1" >/proc/sys/kernel/perf_event_max_stack; }
	usual=$(</proc/sys/kernel/perf_event_max_stack)
	eventually set_max_stack 3
	run record_faults -- "$FAULTS" a=20 as=reading kernel=50
	eventually set_max_stack "$usual"
	((status == 0))
	fold
	counts_a_and_b 20 0
	counts_only 50 '\[cut:too_deep\](;[^;]*_\[k\]){3}' reading
}

has_its_tables() {
	compgen -G '/tmp/spool/*.tally' && fold /tmp/spool && grep -q '^gone;_start;' folded
}

# agent_with CAPABILITIES: as an ordinary user, profiles another user's deleted program.
agent_with() {
	local set=-all,+${1// /,+} next
	rm -rf /tmp/spool
	mkdir -m 777 /tmp/spool
	cp "$WORKLOADS/spin" /tmp/gone
	start_in_cgroup system.slice/calc.service setpriv --reuid 2000 /tmp/gone 600000
	eventually grep -q gone "/proc/$pid/comm"
	rm /tmp/gone
	start setpriv --reuid 1000 --regid 1000 --clear-groups --no-new-privs --inh-caps "$set" \
		--ambient-caps "$set" --bounding-set "$set" "$TALLYPROF" agent --dir /tmp/spool -F "$HZ" --window 1
	eventually has_its_tables
	printf -v next '/tmp/spool/*-%06d.tally' "$(compgen -G '/tmp/spool/*.tally' | wc -l)"
	eventually compgen -G "$next"
	kill "${started[@]: -2}"
	wait "$pid"
	fold "$(compgen -G "$next")" --label service=calc
	between 0 "$(count ';\[cut:no_table\];.*hot_[ab]$')" 0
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
