#!/usr/bin/env bats
# Execution counts from timer samples, and the compilers and BOLT that use them.

load ../helpers

setup_file() {
	need_bpf
	cd "$BATS_FILE_TMPDIR" || return
	build_calls clang-19 app "${PROFILING_FLAGS[@]}" -Wl,--emit-relocs
	"$TALLYPROF" record -F 9973 -- ./app 40000000
	"$TALLYPROF" export -f llvm -o app.prof profile.tally
	line_counts app.prof >lines
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# count_of FUNCTION TEXT: of the line of calls.c that has this text.
count_of() {
	local first line
	first=$(grep -n "^KEEP void $1" "$TESTS/parts/calls.c" | cut -d: -f1)
	line=$(grep -nF "$2" "$TESTS/parts/calls.c" | cut -d: -f1)
	awk -v name="$1" -v offset=$((line - first)) '$1 == name && int($2) == offset && $3 > most { most = $3 }
		$1 == name && int($2) == offset { seen = 1 } END { print seen ? most + 0 : -1 }' lines
}

@test "a callee's time is not its call count: heads and indirect targets follow the calls" {
	fold
	# By samples alone, the ratio below would be less than 2.
	between 34 "$(share ';costly$' ';(costly|cheap)$')" 100
	between 2 $(($(head_of cheap app.prof) / $(head_of costly app.prof))) 60
	grep -E '^drive [0-9.]+: [0-9]+ cheap:[0-9]+ costly:[0-9]+$' lines
	grep -E '^drive [0-9.]+: [0-9]+ choose:[0-9]+$' lines
}

@test "counts follow the flow through a jump table, and only a case that never runs is 0" {
	entries=$(head_of choose app.prof)
	cases=$(($(count_of choose 'CASE(11)') + $(count_of choose 'CASE(21)') + $(count_of choose 'CASE(31)') + $(count_of choose 'CASE(41)')))
	between $((entries * 9 / 10)) $cases $((entries * 101 / 100))
	between $((entries / 4)) "$(count_of choose 'CASE(11)')" $((entries * 3 / 4))
	between $((entries / 40)) "$(count_of choose 'CASE(41)')" $((entries / 3))
	between 0 "$(count_of choose 'CASE(51)')" 0
}

@test "clang promotes the indirect call" {
	run -0 build_calls clang-19 tuned -fprofile-sample-use=app.prof -Rpass=pgo-icall-prom
	says "Promote indirect call to cheap"
}

@test "a capture cut to two frames gives the same calls and heads" {
	"$TALLYPROF" merge -o short.tally --max-depth 2 --drop pid,thread,load profile.tally
	"$TALLYPROF" export -f llvm -o short.prof short.tally
	head=$(head_of cheap app.prof)
	between $((head * 95 / 100)) "$(head_of cheap short.prof)" $((head * 105 / 100))
}

@test "loops of long and of short instructions that use equal CPU have equal totals" {
	cat >sizes.c <<-'EOF'
		void long_ones(void) { for (;;) __asm__ volatile(".rept 20\n add $1000000, %r8\n .endr"); }
		void short_ones(void) { for (;;) __asm__ volatile(".rept 20\n inc %ecx\n .endr"); }
		int main(void) {}
	EOF
	clang-19 "${PROFILING_FLAGS[@]}" -o sizes sizes.c
	llvm-objdump-19 -d --no-show-raw-insn sizes | awk '/addq.*f4240, %r8|incl.*%ecx$/ { print substr($1, 1, length($1) - 1), 50 }' |
		"$BUILD/tests/tools/make_capture" sizes sizes.tally
	for counts in raw estimate; do
		"$TALLYPROF" export -f llvm --counts $counts sizes.tally | grep '^[a-z]' | cut -d: -f2 >totals
		between 2 "$(wc -l <totals)" 2
		between 1 "$(sort -u totals | wc -l)" 1
	done
}

@test "samples on line 0 are counted apart, and keep off the offsets of real lines" {
	compile clang-19 sort inlined.c "${PROFILING_FLAGS[@]}"
	llvm-dwarfdump-19 --debug-line sort | awk '/^0x/ && $2 == 0 && !/end_seq/ { print substr($1, 3), 10 }' |
		"$BUILD/tests/tools/make_capture" sort zero.tally
	run -0 "$TALLYPROF" export -f llvm --counts raw -o zero.prof zero.tally
	says "100.0% of the program's samples are on instructions that the compiler gave no line"
	[[ ! $(line_counts zero.prof | awk '$NF > 0 && $(NF - 1) + 0 < 60000') ]]
}

@test "captures at 99 and 999 Hz and an idle one add up by CPU time, in pprof and in llvm-profdata" {
	"$TALLYPROF" record -F 99 -o slow.tally -- "$WORKLOADS/spin" 1000 a
	"$TALLYPROF" record -F 999 -o fast.tally -- "$WORKLOADS/spin" 1000 b
	"$TALLYPROF" record -F 1 -o idle.tally -- true
	"$TALLYPROF" export -f llvm --counts raw -o sum.prof slow.tally fast.tally idle.tally
	llvm-profdata-19 merge --sample --text sum.prof sum.prof >twice.prof
	# On a busy machine 99 Hz may see a second as a fifth more or less, so go by what each one saw.
	# Counts are rounded one by one, which can add a little.
	slow_ms=$(info '.samples * .period / 1e6 | round' slow.tally)
	fast_ms=$(info '.samples * .period / 1e6 | round' fast.tally)
	between $((slow_ms * 17 / 10)) "$(sed -n 's/^hot_a:\([0-9]*\):.*/\1/p' twice.prof)" $((slow_ms * 202 / 100))
	between $((fast_ms * 17 / 10)) "$(sed -n 's/^hot_b:\([0-9]*\):.*/\1/p' twice.prof)" $((fast_ms * 202 / 100))
	for name in slow fast; do "$TALLYPROF" export -f pprof -o $name.pb.gz $name.tally; done
	total=$(go_tool pprof -top -unit=ms slow.pb.gz fast.pb.gz | sed -n 's/.*of \([0-9]*\).*ms total/\1/p')
	between -2 $((total - slow_ms - fast_ms)) 2
}

@test "with only a debug file, the counts are plain samples, and a note says so" {
	objcopy --only-keep-debug app app.debug
	mv app away
	run "$TALLYPROF" export -f llvm --binary app.debug -o plain.prof profile.tally
	mv away app
	says "the counts are plain samples"
}

@test "gcc annotates its blocks from our .afdo file" {
	build_calls gcc by-gcc
	run -0 "$TALLYPROF" record -F 4999 -f gcc -o app.afdo -- ./by-gcc 20000000
	says "for GCC $(gcc -dumpversion)"
	build_calls gcc tuned.s -S -fauto-profile=app.afdo -fdump-ipa-afdo=dump
	grep -A30 '^void cheap' dump | grep -E '<bb 2> \[count: [1-9]'
	grep -q '\.text\.hot' tuned.s
	"$TALLYPROF" export -f gcc --gcc-version 16 -o new.afdo profile.tally
	[[ $(od -An -N16 -tx4 new.afdo) == " 67636461 00000003 00000000 a8000000" ]]
}

@test "GCC 16 matches inlined constructors, and counts each lane of a vectorized loop" {
	gxx=$BUILD/conda/bin/x86_64-conda-linux-gnu-g++
	[[ -x $gxx ]] || skip "GCC 16 is missing; with micromamba at hand, make test installs it"
	"$gxx" -O2 -g -pie -fPIE -o copies "$TESTS/parts/copies.cc"
	objdump -d --no-show-raw-insn --disassemble=add copies | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1:100/p' >addresses
	{ echo 0 && wc -l <addresses && cat addresses && echo 0; } >copies.txt
	run -0 "$TALLYPROF" export -f gcc --counts raw --binary copies -o copies.afdo copies.txt
	says "for GCC 16"
	"$gxx" -O2 -S -fauto-profile=copies.afdo -Werror=auto-profile -fdump-ipa-afdo_offline=dump "$TESTS/parts/copies.cc"
	grep _ZN5GuardC2Ev dump
	grep _ZN5GuardD2Ev dump
	grep -E '^ *5: 400$' dump
}

@test "llvm-bolt finds our branches, and our plain samples, valid" {
	for counts in estimate raw; do
		"$TALLYPROF" export -f bolt --counts $counts -o app.fdata profile.tally
		run -0 llvm-bolt-19 app -o bolted -data=app.fdata -reorder-blocks=ext-tsp
		[[ $output =~ [4-6]\ out\ of\ [0-9]+\ functions.*have\ non-empty\ execution\ profile ]]
		[[ $output != *invalid* ]]
		./bolted 1000
	done
}

@test "rustc applies a profile of a Rust program" {
	export RUSTC_BOOTSTRAP=1
	flags=(-O -g -Cmetadata=same)
	rustc "${flags[@]}" -o busy "$TESTS/parts/busy.rs"
	"$TALLYPROF" record -F 4999 -f llvm -o busy.prof -- ./busy 1000
	rustc "${flags[@]}" -Zprofile-sample-use=busy.prof --emit=llvm-ir -o busy.ll "$TESTS/parts/busy.rs"
	between 2 "$(grep -cE '"function_entry_count", i64 ([2-9]|[0-9]{2})' busy.ll)" 10000
}

@test "clang applies profiles of C++, and with flow-sensitive discriminators" {
	for flags in "" "-mllvm -enable-fs-discriminator"; do
		# shellcheck disable=SC2086
		compile clang++-19 shapes shapes.cc "${PROFILING_FLAGS[@]}" $flags
		"$TALLYPROF" record -F 4999 -f llvm -o shapes.prof -- ./shapes 500
		# shellcheck disable=SC2086
		run -0 compile clang++-19 shapes.o shapes.cc -c -O2 -g $flags -fprofile-sample-use=shapes.prof -Rpass=sample-profile
		says "'_ZNK8geometry7Polygon9perimeterEv' inlined into"
	done
}

@test "stripped releases are summed by source line, and the profile applies to the next version" {
	mkdir -p releases/{1,2}
	for version in 1 2 3 4; do
		{ seq $((version * 5)) | sed 's|^|// |'; cat "$TESTS/parts/calls.c"; echo "int version$version(void) { return 1; }"; } >v$version.c
		clang-19 "${PROFILING_FLAGS[@]}" -I"$TESTS/parts" -o full$version v$version.c
	done
	for version in 1 2 3; do
		strip -o service full$version
		"$TALLYPROF" record -F 4999 --label service=calls -o v$version.tally -- ./service 10000000
		((version == 1)) && cp service releases/1/ && objcopy --only-keep-debug full1 releases/1/symbols
	done
	cp full2 releases/2/any-name
	run -0 "$TALLYPROF" export -f llvm --label service=calls --binary-dir releases -o sum.prof v?.tally
	between 2 "$(grep -c 'used .* samples in build' <<<"$output")" 2
	says "samples of build $(info '.binaries[0].build_id' v3.tally) ($PWD/service): it is not in releases"
	for version in 1 2; do "$TALLYPROF" export -f llvm --binary-dir releases -o v$version.prof v$version.tally; done
	both=$(($(head_of cheap v1.prof) + $(head_of cheap v2.prof)))
	between $both "$(head_of cheap sum.prof)" $both
	run -0 clang-19 -O2 -I"$TESTS/parts" -fprofile-sample-use=sum.prof -Rpass=pgo-icall-prom -c v4.c
	says "Promote indirect call to cheap"
	run -1 "$TALLYPROF" export -f llvm --binary-dir releases --min-samples 1000000 -o few.prof v?.tally
	says "--min-samples asks for 1000000"
	[[ ! -e few.prof ]]
}
