#!/usr/bin/env bats
# Look-ahead foresees what a thread then runs, and nothing else.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

# bats test_tags=gate-guest
@test "from a thousand states of a static program, every foreseen instruction is the one that runs" {
	foresees 1000 5 6000 "$WORKLOADS/steps-static"
}
