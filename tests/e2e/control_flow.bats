#!/usr/bin/env bats
# Estimates of code whose control flow leaves its symbol: split functions, jump tables, tail calls.

load ../helpers

BARE_FLAGS=(-O2 -g -nostdlib -static "-Wl,--emit-relocs,--build-id")
ARM64=(--target=aarch64-linux-gnu -fuse-ld=lld -mno-outline-atomics)
# sample_steps takes 10 samples of each execution, and a sample counts 100.
ONCE=1000

# build_split COMPILER FLAG...: builds ./app from two copies of parts/split.c.
build_split() {
	"$@" "${BARE_FLAGS[@]}" -w -c -DFIRST -o first.o "$TESTS/parts/split.c"
	"$@" "${BARE_FLAGS[@]}" -w -o app first.o "$TESTS/parts/split.c"
}

# Writes app.prof, with its line counts in ./lines, and app.fdata.
export_both() {
	"$TALLYPROF" export -f llvm -o app.prof profile.tally
	"$TALLYPROF" export -f bolt -o app.fdata profile.tally
	line_counts app.prof >lines
}

step_through() {
	"$BUILD/tests/tools/sample_steps" profile.tally ./app
	export_both
}

# ran TIMES COUNT: within a tenth.
ran() {
	between $(($1 * ONCE * 9 / 10)) "$2" $(($1 * ONCE * 11 / 10))
}

# line_of_work TEXT: the count of the line of split.c that has this text.
line_of_work() {
	awk -v text="$1" 'FILENAME != "lines" { if (/void work/) first = FNR; if (index($0, text)) line = FNR; next }
		$1 == "work" && int($2) == line - first && $3 > most { most = $3 } END { print most + 0 }' "$TESTS/parts/split.c" lines
}

# edges FROM TO: the sum of app.fdata's edges between symbols that match these patterns.
edges() {
	awk -v from="^$1$" -v to="^$2$" '$2 ~ from && $5 ~ to { sum += $8 } END { print sum + 0 }' app.fdata
}

# The sum of app.fdata's edges from the jumps that have a target for each case of split.c's switch.
through_tables() {
	awk '$1 { flow[$2, $3] += $8; targets[$2, $3]++ }
		END { for (jump in flow) if (targets[jump] == 8) sum += flow[jump]; print sum + 0 }' app.fdata
}

# The two functions have one name, so their counts are summed.
work_has_its_true_counts() {
	ran 4 "$(head_of work app.prof)"
	ran 128 "$(line_of_work 'every turn')"
	ran 16 "$(line_of_work 'cold case')"
	ran 32 "$(line_of_work 'two cases')"
	ran 48 "$(line_of_work 'three cases')"
}

# Three cases are also entered from the one before, so only the table shows that it leads there.
jump_table_is_read() {
	capture_everywhere app profile.tally
	export_both
	between 7 "$(awk '$2 == "work/1" && ++targets[$3] > most { most++ } END { print most }' app.fdata)" 8
}

# The edges of llvm-bolt's graphs, a line for each block.
bolt_graph() {
	llvm-bolt-19 app -o bolted -data="$1" -print-cfg |
		awk '/^Binary Function/ { name = $3 } /Entry Point|Exec Count|Successors|Count: |CallProfile/ { gsub(/\.L[A-Za-z]*[0-9]*/, ""); print name, $0 }'
}

@test "a function with a symbol for each block is estimated as one, beside another of its name" {
	for code in -fPIE -fno-pic; do
		build_split clang-19 -fbasic-block-sections=all -fuse-ld=lld $code
		between 20 "$(nm app | grep -c ' work.__part')" 100
		step_through
		work_has_its_true_counts
		ran 128 "$(through_tables)"
		between 0 "$(edges '.unknown.' 'work.__part.*')" 0
	done
}

@test "a sampled part brings in its own function, though that has no sample" {
	build_split clang-19 -fbasic-block-sections=all -fuse-ld=lld
	llvm-objdump-19 -d --no-show-raw-insn app | awk '/xorl\t\$0x1,/ { print substr($1, 1, length($1) - 1), 1000 }' | tail -n 16 |
		"$BUILD/tests/tools/make_capture" app profile.tally
	export_both
	between 1 "$(edges '.unknown.' work/2)" $((100 * ONCE))
	run -1 grep /1 app.fdata
}

@test "GCC's cold parts get their flow from a jump table, each from its own function" {
	build_split gcc
	step_through
	work_has_its_true_counts
	for copy in 1 2; do
		turns=$((copy == 1 ? 32 : 96))
		ran $((turns / 8)) "$(edges work/$copy work.cold/$copy)"
		ran $((turns / 8)) "$(edges work.cold/$copy work/$copy)"
	done
	run -0 llvm-bolt-19 app -o bolted -data=app.fdata
	[[ $output != *invalid* ]]
}

@test "a function that BOLT has split is estimated as one" {
	build_split clang-19 -fno-pic
	step_through
	llvm-bolt-19 app -o bolted -data=app.fdata -split-functions -split-strategy=all -update-debug-sections
	mv bolted app
	nm app | grep ' work.cold.1$'
	step_through
	work_has_its_true_counts
	ran 128 "$(through_tables)"
}

@test "in llvm-bolt's graph, as much flows out of each block as into it" {
	build_split clang-19 -fno-pic
	step_through
	bolt_graph app.fdata | awk '$1 !~ /work/ { next } /Entry Point/ { is_entry = 1 } /Exec Count/ { count = $NF }
		/Successors/ && is_entry { is_entry = 0; next }
		/Successors/ { out = 0; for (i = 1; i < NF; i++) if ($i == "count:") out += $(i + 1)
			blocks++; if (out < count - 5 || out > count + 5) { print; exit 1 } } END { if (blocks < 20) exit 1 }'
}

@test "from branch records, llvm-bolt builds the graph that it builds from perf2bolt's file" {
	need_bpf
	for compiler in "clang-19 -fno-pic" gcc "clang-19 -fbasic-block-sections=all -fuse-ld=lld"; do
		# shellcheck disable=SC2086
		build_split $compiler
		"$BUILD/tests/tools/replay_branches" profile.tally ./app >perf.script
		"$TALLYPROF" export -f bolt --binary app -o app.fdata profile.tally
		objdump -d app | awk '/\tret/ { print "0x" substr($1, 1, length($1) - 1) }' >returns
		# B is a branch and F a range, or f if that begins with a return.
		awk 'FILENAME == "returns" { is_return[$1] = 1; next } { for (i = 2; i <= NF; i++) {
			split($i, ends, "/"); print "B", ends[1], ends[2], 1, 0
			if (i > 2) print ends[1] in is_return ? "f" : "F", ends[2], newer, 1
			newer = ends[1] } }' returns perf.script | sed 's/0x//g' >aggregated
		# It knows by its own name that it is to aggregate.
		(exec -a perf2bolt perf2bolt-19 app --pa -p aggregated -o theirs.fdata)
		bolt_graph app.fdata >ours
		diff ours <(bolt_graph theirs.fdata)
		between 20 "$(grep -c 'work.*[cC]ount *: [1-9]' ours)" 1000
	done
}

@test "clang's jump tables for arm64 are read" {
	build_split clang-19 "${ARM64[@]}" -mllvm -aarch64-min-jump-table-entries=4
	jump_table_is_read
}

# bats test_tags=slow
@test "so are GCC's" {
	build_split aarch64-linux-gnu-gcc -mno-outline-atomics --param case-values-threshold=4
	jump_table_is_read
}

# build_tail_calls FLAG...
build_tail_calls() {
	clang-19 -O2 -g -nostdlib -Wl,--build-id -o app "$TESTS/parts/tail_calls.c" "$@"
}

# The targets that the profile gives for the call in via_NAME.
targets_of() {
	awk -v name="via_$1" '$1 == name { for (i = 4; i <= NF; i++) { sub(/:[0-9]+$/, "", $i); printf "%s", sep $i; sep = " " } }' lines
}

# calls NAME TARGETS
calls() {
	[[ $(targets_of "$1") == "$2" ]] && return
	echo "via_$1 should call '$2', and not '$(targets_of "$1")'"
	return 1
}

# sample_under COUNT NAME:FUNCTION...: exports a capture with this many samples on each instruction
# of via_NAME, and of FUNCTION under the call that via_NAME makes.
sample_under() {
	llvm-objdump-19 -d --no-show-raw-insn app | awk -v count="$1" -v pairs="${*:2}" '
		/^[0-9a-f]+ </ { name = substr($2, 2, length($2) - 3) }
		/^ +[0-9a-f]+:/ && $2 !~ /^(int3|nop|udf)/ { sub(/:/, "", $1); code[name] = code[name] " " $1 }
		$2 ~ /^(callq|bl|blr)$/ { call[name] = $1 }
		END { for (p = split(pairs, pair); p; p--) {
			split(pair[p], names, ":"); via = "via_" names[1]
			for (i = split(code[names[2]], at); i; i--) print at[i], count, call[via]
			if (!done[via]++) for (i = split(code[via], at); i; i--) print at[i], count
		} }' | "$BUILD/tests/tools/make_capture" app profile.tally
	"$TALLYPROF" export -f llvm -o app.prof profile.tally
	line_counts app.prof >lines
}

@test "an indirect call lists the function that it called, and none that tail calls led on to" {
	build_tail_calls -static
	step_through
	for name in outer_thunk base_method derived_method callback wrapper; do
		calls $name $name
	done
	calls op_start ""
	ran 20 "$(head_of outer_thunk app.prof)"
	ran 40 "$(head_of base_method app.prof)"
}

@test "so it does when the thunks have no sample, wherever their addresses are kept, also on arm64" {
	for flags in "-static -fno-pic" "-pie -fPIE" "-pie -fPIE -fuse-ld=lld -rdynamic" "${ARM64[*]} -static" "${ARM64[*]} -pie -fPIE"; do
		# shellcheck disable=SC2086
		build_tail_calls $flags
		sample_under 200 outer_thunk:behind_thunks callback:behind_callback base_method:base_method \
			wrapper:{wrapper,wrapped} op_start:op_{start,step,stop}
		for name in outer_thunk base_method callback wrapper; do
			calls $name $name
		done
		calls op_start ""
		for thunk in outer_thunk inner_thunk callback; do
			between 15000 "$(head_of $thunk app.prof)" 21000
		done
	done
}

@test "a function that a thunk may have led to is not listed, if the thunk could have escaped the timer" {
	build_tail_calls -static
	sample_under 1 derived_method:base_method outer_thunk:behind_thunks
	calls derived_method ""
	calls outer_thunk outer_thunk
}

@test "it is listed if that thunk has samples under another call, and none under this one" {
	build_tail_calls -static
	sample_under 1 base_method:base_method derived_method:derived_method{,,,}
	calls base_method base_method
}

@test "a shared library's tail calls are followed through its stubs" {
	build_tail_calls -shared -fPIC
	sample_under 200 derived_method:{derived_method,base_method} base_method:base_method
	calls derived_method derived_method
	calls base_method base_method
}

@test "the calls to a thunk count as entries of the function that it leads to" {
	build_tail_calls -static
	sample_under 200 direct_thunk:divide
	ran 20 "$(head_of divide app.prof)"
	between 5000 "$(head_of direct_thunk app.prof)" 21000
}
