#!/usr/bin/env bats
# Running and runnable counts are exact, whatever else the machine is doing.
# shellcheck disable=SC2016,SC2086,SC2154

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

need_two_cpus() {
	(($(nproc) > 1)) || skip "this host has one CPU"
}

# bats test_tags=gate-guest
@test "4 threads on one CPU are 1 running and 4 runnable" {
	record_faults -- "$FAULTS" b=10 crowd=3 a=100
	reports 'function("hot_b").self | .samples == 10 and .running == 1 and .runnable == 1' --comm counted profile.tally
	reports 'function("hot_a").self | .samples == 100 and .running == 1 and .runnable == 4' --comm counted profile.tally
}

# With so many, most have not had the CPU since the attach, and the hooks have not seen them.
@test "runnable threads are counted from the first sample after an attach" {
	serve app
	order app crowd=59 a=0
	start_counting profile.tally -p "$pid"
	order app a=100
	stop_counting
	holds '[.load[] | .running, .samples, .mean_runnable] == [1, 102, 60] and .load[0].mean_busy_cpus >= 1'
}

@test "a sample beside a second running thread is half as much real time, and --load 1 leaves it out" {
	need_two_cpus
	rounds=$("${FAULTS_FOR_TIME[@]}" "$TALLYPROF" record --max-overhead 100 -F 1000 -- "$FAULTS" b=10 nudged=1 helpers=1 together=20)
	rounds_have_load 2 $rounds
	fold profile.tally --real-time
	counts_only 10000 '.*;hot_b'
	counts_only 10000 '.*;hot_a' "(${rounds// /|}none)"
	fold profile.tally --load 1
	counts_only 10 '.*;hot_b'
	counts 0 '.*' "(${rounds// /|}none)"
}

# bats test_tags=any-kernel
@test "--skip-init leaves out what came before the first parallel phase, but not what follows" {
	need_two_cpus
	record_faults -- "$FAULTS" a=300 nudged=1 helpers=1 together=1 b=100
	fold profile.tally --skip-init
	counts_a_and_b 0 100
}

@test "threads are counted as running even if the kernel does not report the switch to them" {
	need_two_cpus
	rounds=$("${ON_FIRST_CPU[@]}" "$BUILD/tests/tools/miss_switches" profile.tally "$FAULTS" nudged=1 helpers=1 together=5)
	rounds_have_load 2 $rounds
}

# bats test_tags=any-kernel
@test "the scheduler hooks are attached for a capture, and not for a compiler format" {
	count_links='cat /proc/$PPID/fdinfo/* 2>/dev/null | grep -c "^link_type" >"$1"; exec "$0" 300 a'
	record -- bash -c "$count_links" "$WORKLOADS/spin" for-capture
	record -f llvm -o spin.prof --binary "$WORKLOADS/spin" -- \
		bash -c "$count_links" "$WORKLOADS/spin" for-compiler
	between 3 $(($(cat for-capture) - $(cat for-compiler))) 3
	grep -q '^hot_a:' spin.prof
}
