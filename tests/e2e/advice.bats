#!/usr/bin/env bats
# A recording says which setting cut its stacks. unit/advice_test.c has the other advice.
# bats file_tags=slow
# shellcheck disable=SC2154

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

@test "with whole and named stacks there is no advice" {
	record_faults -- "$FAULTS" a=9000
	holds '.advice == []'
}

@test "--frame-pointers is blamed in the summary, and by the capture" {
	run -0 record_faults --frame-pointers -- "$FAULTS" a=1000
	says 'cut where code keeps no frame pointer; record without --frame-pointers'
	holds '.advice[0] | endswith("record without --frame-pointers")'
}

@test "so is --unwind-memory" {
	serve app
	start_counting profile.tally --unwind-memory 48K -p "$pid" 2>log
	order app a=100
	eventually grep 'which has no unwind table' log
	stop_counting
	grep 'cut at .*libc.so.6, and not all unwind tables found room; record with more --unwind-memory' log
	holds '.unwind_tables.refused > 0'
}
