#!/usr/bin/env bats
# The limit on the sampler's own time. Here each page fault is a tick of a timer with a period of 100 us.
# An emulated CPU takes longer than that for any sample.
# bats file_tags=any-kernel
# shellcheck disable=SC2154

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

# A stack of 300 frames takes any CPU over a microsecond.
record_deep_faults() {
	run -0 "${FAULTS_FOR_TIME[@]}" "$TALLYPROF" record -F 10000 "$@" -- "$FAULTS" levels=300 deep=30000
	fold
}

@test "over the limit, fewer samples are taken, they weigh more, and the recording says so" {
	record_deep_faults --max-overhead 1
	says 'samples took over 1% of the time that they stand for, so the rate was lowered'
	holds '.lowest_frequency < 10000 and .taken < 20000'
	accounts_balance
	# The first and the last sample may each stand for ticks of another thread's name.
	between 28500 "$(count '^counted;.*;descend;.*hot_a$')" 31500
	run -0 "$TALLYPROF" info
	says 'in part as low as'
}

@test "--max-overhead 100 keeps every sample, and so does a period in events" {
	record_deep_faults --max-overhead 100
	counts_only 30000 '.*;descend;.*hot_a'
	record_faults --max-overhead 1 -- "$FAULTS" levels=300 deep=30000
	fold
	counts_only 30000 '.*;descend;.*hot_a'
}
