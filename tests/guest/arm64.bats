#!/usr/bin/env bats
# What only arm64 has. tests/bpf runs there too, on programs from clang that have no frame pointers.
# bats file_tags=arm64

load ../helpers
load ../exact

@test "this CPU signs return addresses" {
	grep -q '^Features.* paca' /proc/cpuinfo
}

@test "the table of arm64's libc agrees with libdw" {
	"$BUILD/tests/tools/unwind_test"
}

@test "at every instruction of gcc's frames, the walk equals a shadow stack" {
	walks_rightly "$WORKLOADS/steps-gcc"
}

@test "a frame record leads from generated code to a caller whose rule needs the stack pointer" {
	serve_recorded app -- "$FAULTS-gcc" -
	order app generated=0
	await_tables app
	finish_recorded app generated=50
	counts_only 50 "$TO_ORDER;take;in_generated;run_code;generated loop"
}

@test "Debian's jq and a stripped Go program have whole stacks" {
	record -d 3 -- jq -n 'reduce range(1e9) as $n (0; . + ($n | tostring | length))'
	fold
	between 99 "$(share '^jq;jq\+[^;]*;__libc_start_main;.*;jq_(next|compile)' ';jq_(next|compile)')" 100
	between 1 "$(count ';jq_(next|compile).*@plt$')" 100000
	record -- "$WORKLOADS/busy-go" 3000
	fold
	between 0 "$(share '^busy-go;\[cut' '^busy-go')" 2
	between 95 "$(share ';runtime.goexit;main.main.func1;(main.fib;)*main.fib$' ';main.fib$')" 100
}

# tests/cross reads the one that this sends out.
@test "a capture from x86-64 is exported here, and one from here is sent there" {
	fold "$TESTS/data/format-1.tally"
	cmp folded "$TESTS/data/format-1.folded"
	record -- "$WORKLOADS/inlined" 3000
	base64 profile.tally | sed 's/^/# capture /' >&3
}
