#!/usr/bin/env bats
# The look-ahead interpreter, compiled for user space, against the CPU itself.

load ../helpers

# agrees_with_cpu SEED COUNT
agrees_with_cpu() {
	grep -qw avx /proc/cpuinfo || skip "this CPU has no AVX"
	run -0 "$BUILD/tests/tools/random_instructions" "$@"
	[[ $output =~ ^checked=$2\ known=([0-9]+)\ wrong=0$ ]]
	between $(($2 / 3)) "${BASH_REMATCH[1]}" "$2"
}

@test "after each of 30,000 random instructions, all that the interpreter claims is what the CPU has" {
	agrees_with_cpu 1 30000
}

# bats test_tags=slow
@test "so it is after 300,000 more" {
	agrees_with_cpu 2 300000
}
