#!/usr/bin/env bats
# Execution counts from look-ahead traces, alone and beside samples that have none.

load ../helpers

# step_through [--traces] CAPTURE ARGUMENT...: of ./app.
step_through() {
	local traces=()
	[[ $1 != --traces ]] || { traces=(--traces) && shift; }
	"$BUILD/tests/tools/sample_steps" "${traces[@]}" "$1" ./app "${@:2}"
}

export_lines() {
	"$TALLYPROF" export -f llvm -o app.prof "$@"
	line_counts app.prof >lines
}

# in_ratio A B NUMERATOR DENOMINATOR PERCENT: asserts that A : B is as they are, within that much.
in_ratio() {
	between $((100 - $5)) $((100 * $1 * $4 / ($2 * $3))) $((100 + $5))
}

@test "where the samples mislead, traces give the counts of cases, loops, calls and targets" {
	build_calls clang-19 app "${PROFILING_FLAGS[@]}" -DEVEN_PACE -no-pie
	step_through --traces profile.tally 160
	export_lines profile.tally
	rounds=$(head_of choose app.prof)
	for case in 11:2 21:4 31:8 41:8; do
		in_ratio "$(line_count calls.c choose "CASE(${case%:*})")" "$rounds" 1 "${case#*:}" 4
	done
	between 0 "$(line_count calls.c choose 'CASE(51)')" 0
	in_ratio "$(head_of cheap app.prof)" "$rounds" 9 10 4
	in_ratio "$(head_of costly app.prof)" "$rounds" 1 10 10
	in_ratio "$(line_count calls.c costly 'STIR(i)')" "$(head_of costly app.prof)" 60 1 10
	[[ $(<lines) =~ drive\ [0-9.]+:\ [0-9]+\ cheap:([0-9]+)\ costly:([0-9]+) ]]
	in_ratio "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" 9 1 10
}

@test "captures of different work, with traces and without, are summed" {
	clang-19 "${PROFILING_FLAGS[@]}" -no-pie -o app "$TESTS/parts/two_jobs.c"
	step_through --traces first.tally 0
	step_through second.tally 1
	for capture in first second; do
		export_lines $capture.tally
		head_of shared app.prof
	done >alone
	{ read -r first && read -r second; } <alone
	# A sample counts 100 in an export without traces, and 10,000 in one that has any.
	second=$((second * 100))
	export_lines first.tally second.tally
	in_ratio "$(head_of shared app.prof)" $((first + second)) 1 1 20
	in_ratio "$(line_count two_jobs.c shared 'first way')" "$first" 1 1 20
	in_ratio "$(line_count two_jobs.c shared 'second way')" "$second" 1 1 20
	in_ratio "$(head_of second_only app.prof)" "$second" 1 1 20
	[[ $(<lines) =~ second_target:([0-9]+)\ first_target:([0-9]+) ]]
	in_ratio "${BASH_REMATCH[1]}" "$second" 1 1 30
	in_ratio "${BASH_REMATCH[2]}" "$first" 1 1 30
}

@test "from real traces, each indirect call lists its one true target, also behind tail calls" {
	need_bpf
	clang-19 -O2 -g -nostdlib -static -DROUNDS=10000000 -o app "$TESTS/parts/tail_calls.c"
	record --look-ahead -f llvm -o app.prof -- ./app
	line_counts app.prof >lines
	for name in outer_thunk base_method derived_method callback wrapper op_start; do
		grep -E "^via_$name [0-9.]+: [0-9]+ $name:[0-9]+\$" lines
	done
}

# bats test_tags=statistical
@test "from real traces, the cases of a switch run 4:2:1:1, and a call goes 9:1" {
	need_bpf
	build_calls clang-19 app "${PROFILING_FLAGS[@]}"
	"$TALLYPROF" record -F 4999 --look-ahead -f llvm -o app.prof -- ./app 100000000
	line_counts app.prof >lines
	for case in 11:2 21:4 31:8 41:8; do
		in_ratio "$(line_count calls.c choose "CASE(${case%:*})")" "$(head_of choose app.prof)" 1 "${case#*:}" 15
	done
	[[ $(<lines) =~ drive\ [0-9.]+:\ [0-9]+\ cheap:([0-9]+)\ costly:([0-9]+) ]]
	in_ratio "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" 9 1 25
}

@test "a filter by build ID keeps the traced calls that leave the binary" {
	need_bpf
	cat >leave.c <<-'EOF'
		#include <stdlib.h>
		static int local(int x) { return x + 1; }
		int (*volatile targets[])(int) = { local, abs, abs, abs };
		int main(void) { for (int i = 0; i < 100000000; i++) targets[i % 4](i); }
	EOF
	clang-19 "${PROFILING_FLAGS[@]}" -Wl,--build-id -o app leave.c
	record --look-ahead -- ./app
	id=$(info '.binaries[] | select(.path | endswith("/app")) | .build_id')
	diff <("$TALLYPROF" export -f llvm profile.tally) <("$TALLYPROF" export -f llvm --build-id "$id" profile.tally)
}

@test "with --real-time the traces are left out, and export says so" {
	need_bpf
	record --look-ahead -- "$WORKLOADS/spin" 200
	run -0 "$TALLYPROF" export -f llvm --real-time -o app.prof profile.tally
	says "0.0% of the program's samples have a look-ahead trace; --real-time"
}

# A store to a page that has only been read faults, and the trace goes on through it for far longer.
@test "traces take at most a quarter of a CPU, however fast the samples come" {
	need_bpf
	cat >stores.c <<-'EOF'
		static volatile char pages[2000][4096];
		int main(void) {
			for (int i = 0; i < 2000; i++) (void)pages[i][0];
			for (int i = 0; i < 2000; i++) for (int j = 0; j < 400; j++) pages[i][j] = 1;
		}
	EOF
	clang-19 -O1 -o stores stores.c
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	taskset -c "$cpu" "$TALLYPROF" record -e page-faults -c 1 --look-ahead=1024 -- ./stores
	# The CPU may owe a millisecond, and the last trace may overshoot that.
	holds '.traces.skipped > 0 and .traces.time_ns <= .duration_ns / 4 + 2000000'
}
