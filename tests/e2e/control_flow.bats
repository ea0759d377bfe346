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

# The two functions share a head, and each line has the count of the busier.
work_has_its_true_counts() {
	ran 4 "$(head_of work app.prof)"
	ran 96 "$(line_of_work 'every turn')"
	ran 12 "$(line_of_work 'cold case')"
	ran 24 "$(line_of_work 'two cases')"
	ran 36 "$(line_of_work 'three cases')"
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
		# It runs 12 times. Its own samples, around a division, would say far less.
		between $((8 * ONCE)) "$(line_of_work 'short case')" $((13 * ONCE))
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
