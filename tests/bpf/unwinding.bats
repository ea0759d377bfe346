#!/usr/bin/env bats
# Whole stacks without frame pointers, and no caller that was not there.

load ../helpers

setup_file() {
	need_bpf
}

# bats test_tags=oldest-kernel
@test "300 frames are whole, and 1,000 are cut and marked" {
	exactly deep burn "$ENTRY;deep(;descend){150}(;descend){150}"
	exactly too_deep burn '^frames;\[cut:too_deep\](;descend)+'
	holds ".cut.too_deep >= $(count ';burn$')"
}

# bats test_tags=oldest-kernel
@test "a signal handler on another stack leads back to the interrupted function" {
	exactly interrupted burn "$ENTRY;interrupted;[^;]*;handler"
}

# bats test_tags=oldest-kernel
@test "prologues, epilogues and realigned frames have their true callers" {
	exactly edges inner "$ENTRY;edges;outer"
	between 100 "$(share "$ENTRY;edges;outer\$" ';outer$')" 100
	exactly realigned burn "$ENTRY;realigned"
}

# bats test_tags=oldest-kernel
@test "so do PLT stubs and the vDSO" {
	for mode in plt vdso; do
		record -- "$WORKLOADS/frames" $mode 600
		fold
		between 20 "$(count "$ENTRY;$mode;")" 100000
		between 0 "$(count '^frames;\[cut.*(plt|vdso|strlen|clock_gettime)')" 0
		between 0 "$(count '^frames;\[cut:no_rule')" 0
	done
	holds '.binaries[] | select(.path == "[vdso]") | .samples > 0'
	collect 1 ';strlen@plt$' -- "$WORKLOADS/frames" plt 600
	between 100 "$(share "$ENTRY;plt;strlen@plt\$" ';strlen@plt$')" 100
}

@test "a 32-bit process has its right leaf, and its stack is marked" {
	record -d 1 -- "$WORKLOADS/narrow"
	fold
	between 10 "$(count '^narrow;\[cut:32_bit\];narrow_loop$')" 100000
	between 0 "$(count '_start;narrow_loop')" 0
}

# bats test_tags=any-kernel
@test "so do a qsort callback and a call that never returns" {
	exactly callback compare "$ENTRY;callback;[^[]*"
	exactly ends_in_call burn "$ENTRY;ends_in_call;never_returns"
}

@test "a thread's stack ends at its entry, and a forked child's at its parent's" {
	exactly thread burn '^frames;[^[]*;thread_main'
	exactly forked burn "$ENTRY;forked;never_returns"
}

# bats test_tags=any-kernel
@test "of 300 runs of a 5 ms program, 90% of stacks are whole" {
	record -- "$WORKLOADS/repeat" 300 "$WORKLOADS/spin" 5
	between 90 "$(whole_share)" 100
}

@test "a file that is met later gets its table, and until then its stacks are marked" {
	cp "$WORKLOADS/spin" late
	record -- env ./late 1500
	fold
	between 80 "$(share "$ENTRY;spin_main;hot_[ab]\$" ';hot_[ab]$')" 100
	echo "# without its table for $(($(count '^late;\[cut:no_table') * 1000 / HZ)) ms" >&3
	# The table may come before the first sample, unless the recorder is held up.
	# shellcheck disable=SC2016
	record -- bash -c 'kill -STOP $PPID; ./late 300; kill -CONT $PPID'
	fold
	between 5 "$(count '^late;\[cut:no_table\];')" 100000
	between 0 "$(count '^late;hot_')" 0
}

@test "with -p, the tables are there before the first sample" {
	start "$WORKLOADS/threads" 1 600000 >ready
	eventually test -s ready
	record -p "$pid" -d 500ms
	holds '.samples > 10 and ([.cut[]] | add) == 0'
}

# bats test_tags=oldest-kernel
@test "tables stay within their budget: one that does not fit is named, and idle ones make room" {
	# Past its start, where a sample in ld.so could take the room of the program's table for two drains.
	start "$WORKLOADS/threads" 1 600000 >ready
	eventually test -s ready
	run -0 record --unwind-memory 32K -p "$pid" -d 600ms
	kill "$pid"
	says "libc.so.6, which has no unwind table"
	says --unwind-memory
	fold
	between 70 "$(share '^threads;\[cut:no_table\];.*;work;thread_spin$' ';thread_spin$')" 100
	record -- "$WORKLOADS/spin-static" 1
	budget=$(($(info .unwind_tables.peak_bytes) * 3))
	for i in {1..8}; do cp "$WORKLOADS/spin-static" "copy$i"; done
	# shellcheck disable=SC2016
	record --unwind-memory $budget --drain-interval 50ms -- \
		bash -c 'for i in {1..8}; do ./copy$i 400; done'
	holds ".unwind_tables | .peak_bytes <= $budget and .built > 8"
	fold
	between 50 "$(share '^copy8;_start;' '^copy8;')" 100
}

# bats test_tags=oldest-kernel
@test "--frame-pointers builds no tables" {
	record --frame-pointers -- "$WORKLOADS/spin-framed" 600
	fold
	# In a function's first and last instructions, frame pointers skip its caller.
	between 95 "$(share ';main;spin_main;hot_[ab]$' ';hot_[ab]$')" 100
	holds '.unwind_tables.built == 0'
}

@test "generated code is named by the last complete line of its perf map, inside its namespaces" {
	record -- unshare --pid --fork --mount sh -c \
		'exec 3<"$0"; mount -t tmpfs tmpfs /tmp && exec /proc/self/fd/3 600' "$WORKLOADS/jit"
	fold
	between 20 "$(count ';main;run_code;generated loop$')" 1000
	between 0 "$(count 'outdated|unfini')" 0
}

# bats test_tags=any-kernel
@test "generated code without a frame pointer is cut, and gets no caller" {
	record -- unshare --mount sh -c \
		'exec 3<"$0"; mount -t tmpfs tmpfs /tmp && exec /proc/self/fd/3 400 careless' "$WORKLOADS/jit"
	fold
	between 99 "$(share '^[^;]*;\[cut:no_rule\];generated loop$' 'generated loop$')" 100
}

@test "a BPF program that is loaded meanwhile is named" {
	[[ $(</proc/sys/net/core/bpf_jit_kallsyms) == 1 ]] || skip "kallsyms does not list BPF programs here"
	start "$WORKLOADS/in_bpf" 600000
	record -p "$pid" -d 1
	fold
	between 50 "$(share ';bpf_prog_[0-9a-f]+_tally_busy_\[k\]$')" 100
}

@test "built by clang 14 or 19, the programs take under half of the verifier's limit" {
	# shellcheck disable=SC2034
	for TALLYPROF in "$BUILD/tallyprof" "$BUILD/clang14/tallyprof"; do
		rm -f profile.tally
		start "$WORKLOADS/spin" 600000
		start_recording profile.tally -p "$pid"
		most=$(cat /proc/"$recorder"/fdinfo/* 2>/dev/null | awk '/^verified_insns/ { print $2 }' | sort -n | tail -n 1)
		kill "$recorder" "$pid"
		wait "$recorder"
		echo "# verified instructions: $most" >&3
		between 1000 "$most" 500000
		fold
		between 80 "$(share "$ENTRY;spin_main;hot_[ab]\$")" 100
	done
}
