#!/usr/bin/env bats
# What only arm64 has. tests/bpf runs there too, on programs from clang that have no frame pointers.
# bats file_tags=arm64

load ../helpers

@test "this CPU signs return addresses" {
	grep -q '^Features.* paca' /proc/cpuinfo
}

@test "the table of arm64's libc agrees with libdw" {
	"$BUILD/tests/tools/unwind_test"
}

@test "gcc's frames are whole: one of 100 KB, prologues, and a signal" {
	FRAMES=frames-gcc exactly large burn "$ENTRY;large"
	FRAMES=frames-gcc exactly edges inner "$ENTRY;edges;outer"
	FRAMES=frames-gcc exactly interrupted burn "$ENTRY;interrupted;[^;]*;handler"
}

@test "a frame record leads from generated code to a caller whose rule needs the stack pointer" {
	record -- "$WORKLOADS/jit-gcc" 600
	fold
	between 10 "$(count 'generated loop$')" 100000
	between 100 "$(share "$ENTRY;run_code;generated loop\$" 'generated loop$')" 100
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
