#!/usr/bin/env bats
# Exactly the selected processes are sampled.

load ../helpers

setup_file() {
	need_bpf
}

@test "a command's descendants are sampled, through exec, and nothing else is" {
	start "$WORKLOADS/spin" 60000 b
	record -- bash -c '(exec "$0" 400 a) & wait' "$WORKLOADS/spin"
	fold
	between $((HZ / 20)) "$(count ';hot_a$')" "$HZ"
	between 0 "$(count hot_b)" 0
}

@test "-p takes in present children and future ones, and ends with its target" {
	mkfifo gate
	start bash -c '"$0" 60000 a & echo $! >child; read -r <gate; "$0" 400 b; :' "$WORKLOADS/spin"
	eventually test -s child
	started+=("$(cat child)")
	start_recording profile.tally -p "$pid"
	echo >gate
	wait "$recorder"
	fold
	between $((HZ / 20)) "$(count ';hot_a$')" $((HZ * 60))
	between $((HZ / 20)) "$(count ';hot_b$')" "$HZ"
	holds .complete
}

@test "-p takes in threads that start later" {
	mkfifo gate
	exec 5<>gate
	start "$WORKLOADS/threads" 2 600 w <gate
	start_recording profile.tally -p "$pid"
	echo >&5
	wait "$recorder"
	fold
	between $((HZ / 20)) "$(count ';work;thread_spin')" $((HZ * 2))
}

# bats test_tags=any-kernel
@test "-p takes a list, and never stops its targets" {
	start "$WORKLOADS/spin" 60000 a
	first=$pid
	start "$WORKLOADS/spin" 60000 b
	eventually grep -q spin "/proc/$pid/comm"
	sleep 0.5
	before=$(grep -h ^voluntary "/proc/$pid/status")
	record -p "$first,$pid" -d 1
	[[ $(grep -h ^voluntary "/proc/$pid/status") == "$before" ]]
	fold
	between 20 "$(share ';hot_a$')" 80
	between 20 "$(share ';hot_b$')" 80
	between 990 $(($(info .duration_ns) / 1000000)) 3000
}

# bats test_tags=any-kernel
@test "two recordings of one process at once are both whole" {
	start "$WORKLOADS/spin" 60000
	start_recording first.tally -p "$pid"
	record -p "$pid" -d 1 -o second.tally
	kill -TERM "$recorder"
	wait "$recorder"
	for capture in first.tally second.tally; do
		accounts_balance $capture
		holds '.samples > 0.5 * .expected and .samples > 50' $capture
	done
}

@test "-a covers its PID namespace and those below, and no other" {
	start "$WORKLOADS/threads" 1 60000
	unshare --pid --fork --mount-proc bash -c '
		"$0" 60000 a &
		unshare --pid --fork "$0" 60000 b &
		"$1" record -F "$2" -a -d 1' "$WORKLOADS/spin" "$TALLYPROF" "$HZ"
	fold
	between 20 "$(share ';hot_a$')" 80
	between 20 "$(share ';hot_b$')" 80
	between 0 "$(count '^threads')" 0
}

@test "load is counted from the first sample after an attach" {
	start "$WORKLOADS/threads" 4 60000 p >out
	eventually test -s out
	record -p "$pid" -d 500ms
	holds '(.load | length) == 1 and .load[0].running == 1 and .load[0].mean_runnable == 4'
	holds '.load[0].mean_busy_cpus >= 1'
}

# bats test_tags=any-kernel
@test "the scheduler hooks are attached for a capture, and not for a compiler format" {
	count_links='cat /proc/$PPID/fdinfo/* 2>/dev/null | grep -c "^link_type" >"$1"; exec "$0" 300'
	record -- bash -c "$count_links" "$WORKLOADS/spin" for-capture
	record -f llvm -o spin.prof --binary "$WORKLOADS/spin" -- \
		bash -c "$count_links" "$WORKLOADS/spin" for-compiler
	between 3 $(($(cat for-capture) - $(cat for-compiler))) 3
	grep -q '^hot_a:' spin.prof
}

# Another process can take a CPU from it for a while, so it has three tries. Alone, it uses 4.5 s.
# bats test_tags=any-kernel
@test "a serial phase is 33% of CPU time and 50% of real time, and --load 1 isolates it" {
	for _ in 1 2 3; do
		record -- nice -n -20 "$WORKLOADS/phases" 2 1500
		! phases_are_found 2 0.333 || return 0
		(($(info .cpu_time_ns) < 4300000000)) || had_both_cpus=1
	done
	[[ ! ${had_both_cpus:-} ]]
	skip "other processes kept it from having two CPUs"
}

# bats test_tags=any-kernel
@test "--skip-init leaves out what came before the first parallel phase, but not later serial ones" {
	record -- "$WORKLOADS/phases" 2 400 again
	fold profile.tally --skip-init
	between 0 "$(count ';serial$')" 0
	between 10 "$(count ';serial_again$')" 1000
	between 10 "$(count ';parallel$')" 1000
}
