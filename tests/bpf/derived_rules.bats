#!/usr/bin/env bats
# Code without call frame information. These need no compiler, so they run on arm64 too.
# shellcheck disable=SC2154

load ../helpers
load ../exact
load ../derived

# glibc's CFI is itself wrong in a few routines, and the library has an entry point of its own.
# bats test_tags=one-guest
@test "with the C library's CFI hidden, the derived rules agree with it" {
	agrees_with_cfi 3 "$(library_of "$TALLYPROF" libc)"
}

# bats test_tags=one-guest
@test "so they do for other libraries, without exception" {
	agrees_with_cfi 0 "$(library_of "$TALLYPROF" libz)" "$(library_of "$TALLYPROF" liblzma)"
}

# Only the last routine, which has 5 instructions, moves the stack pointer by an unknown amount.
# bats test_tags=one-guest
@test "at every instruction of assembly without CFI or symbols, the walk is right or is cut" {
	need_bpf
	walks_with 'cut=[0-5] signals=0 deepest=[0-9]+' "$WORKLOADS/bare-static"
}

# A new thread spends time in the kernel before its first instruction, which its parent runs too.
# bats test_tags=slow,one-guest
@test "a thread that is starting has a whole stack, and not its parent's callers" {
	need_bpf
	starts_threads_wholly "$WORKLOADS/short_threads"
}
