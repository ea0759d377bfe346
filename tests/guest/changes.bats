#!/usr/bin/env bats
# The machine changes under a recording.
# shellcheck disable=SC2034,SC2154

load ../helpers
load ../exact

RATE_LIMIT=/proc/sys/kernel/perf_event_max_sample_rate
CPU_1=/sys/devices/system/cpu/cpu1/online

setup_file() {
	cat $RATE_LIMIT >"$BATS_FILE_TMPDIR/limit"
}

teardown_file() {
	cat "$BATS_FILE_TMPDIR/limit" >$RATE_LIMIT
	echo 1 >$CPU_1
}

# record_later COMMAND OPTION...: the command runs, and the recording ends, once `finish` is called.
record_later() {
	mkfifo go
	start "$TALLYPROF" record --frame-pointers --ready ready "${@:2}" -- bash -c "read -r <go; $1; :" 2>log
	eventually test -e ready
}

finish() {
	echo >go
	wait "$pid"
}

has_gaps() {
	(($(grep -c 'CPU 1 came online, and is sampled after a gap of' log) >= $1))
}

@test "a CPU that comes online, goes and comes back is sampled again, and its gaps are reported" {
	echo 0 >$CPU_1
	record_later "taskset -c 1 $WORKLOADS/threads 3 2000" -F "$HZ"
	echo 1 >$CPU_1
	eventually has_gaps 1
	echo 0 >$CPU_1
	echo 1 >$CPU_1
	eventually has_gaps 2
	finish
	cat log
	holds '.cpu_gaps.count == 2 and .cpu_gaps.duration_ns > 0 and .cpu_gaps.duration_ns < .duration_ns and
		(.load[0] | .running == 1 and .samples > 20 and .mean_runnable > 1.5 and .mean_runnable <= 4 and
		.mean_busy_cpus < 3)'
}

# bats test_tags=one-guest
@test "the rate follows the kernel's limit down, before and during a run" {
	echo 500 >$RATE_LIMIT
	record_later "$WORKLOADS/spin 2000" -F 999 --no-load
	grep 'sampling at 500 Hz, the limit set by kernel.perf_event_max_sample_rate' log
	echo 20 >$RATE_LIMIT
	eventually grep 'went from 500 to 20 Hz, after at most .* of throttling' log
	finish
	holds '.frequency == 500 and .lowest_frequency == 20 and .throttled_ns > 0 and
		.expected >= 40 and .expected < .cpu_time_ns / 2e6 - 900'
}

# bats test_tags=one-guest
@test "after that each sample weighs more, so totals still match CPU time" {
	echo 500 >$RATE_LIMIT
	serve app
	start "${FAULTS_FOR_TIME[@]}" "$TALLYPROF" record --max-overhead 100 -F 999 --ready ready -p "$pid" 2>log
	recorder=$pid
	eventually test -e ready
	order app a=100
	echo 20 >$RATE_LIMIT
	eventually grep 'went from 500 to 20 Hz' log
	finish_recorded app b=100
	reports 'function("hot_a").self.cpu_time_ns == 100 * 2e6 and function("hot_b").self.cpu_time_ns == 100 * 50e6' \
		--comm counted profile.tally
}
