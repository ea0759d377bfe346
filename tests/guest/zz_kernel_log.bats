#!/usr/bin/env bats
# Runs last.

load ../helpers

# bats test_tags=gate-guest
@test "the kernel's log holds no warning, bug or lock-up" {
	dmesg >log
	grep -q 'Linux version' log
	run -1 grep -E -A 20 'WARNING: CPU|BUG:|Oops|general protection|lockup|rcu.*stall' log
}
