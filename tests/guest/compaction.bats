#!/usr/bin/env bats
# The exact tests stay exact while the kernel moves pages; see workloads/pin.h.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../exact

pages_moved() {
	sed -n 's/^pgmigrate_success //p' /proc/vmstat
}

# bats test_tags=one-guest
@test "compacting memory adds no page fault to those that were ordered, and cuts no stack" {
	before=$(pages_moved)
	for copy in copy{1..6}; do
		# Compaction moves pages into free memory, such as what this file will leave.
		fallocate -l 500M filler
		cp "$FAULTS" "$copy"
		serve_recorded "$copy" -- "./$copy" -
		rm filler
		start sh -c 'echo 1 >/proc/sys/vm/compact_memory; touch "$0"' "$copy.compacted"
		ordered=0
		until ((ordered)) && [[ -e $copy.compacted ]]; do
			order "$copy" a=5000
			((ordered += 5000))
		done
		finish_recorded "$copy"
		counts_a_and_b "$ordered" 0
	done
	(($(pages_moved) > before))
}
