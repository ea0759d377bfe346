#!/usr/bin/env bats
# A binary that cannot give a good profile gets a message that says why and names the flags.

load ../helpers

FLAGS="-g -fdebug-info-for-profiling"

build_and_capture() {
	compile "$1" app inlined.c -O2 "${@:2}"
	capture_everywhere app app.tally 'bubble_sort|fill|checksum'
}

export_llvm() {
	"$TALLYPROF" export -f llvm -o app.prof "$@" app.tally
}

@test "a fit binary: doctor agrees, and export reports the share used" {
	build_and_capture clang-19 -g -fdebug-info-for-profiling
	run -0 "$TALLYPROF" doctor app
	says "is fit for AutoFDO"
	run -0 export_llvm
	says "(100.0%)"
}

@test "no debug information" {
	build_and_capture clang-19
	run -1 export_llvm
	says "app has no debug information; build it with $FLAGS"
	[[ ! -e app.prof ]]
	run -1 "$TALLYPROF" doctor app
	says "$FLAGS"
}

@test "line tables without the lines where functions start" {
	build_and_capture clang-19 -gline-tables-only
	run -1 export_llvm
	says "could be used"
	says "$FLAGS"
	run -1 "$TALLYPROF" doctor app
	says "$FLAGS"
}

@test "plain -g gives a profile and a warning" {
	build_and_capture clang-19 -g
	run -0 export_llvm
	says "without discriminators"
	run -1 "$TALLYPROF" doctor app
	says "$FLAGS"
}

@test "a build by gcc gives a profile and a warning" {
	build_and_capture gcc -g
	run -0 export_llvm
	says "clang did not build"
}

@test "a missing binary, then a copy of it" {
	build_and_capture clang-19 -g -fdebug-info-for-profiling
	mv app copy
	run -1 export_llvm
	says "the profiled binary is missing"
	says "--binary FILE, or build with $FLAGS"
	export_llvm --binary copy
}

@test "another build ID" {
	build_and_capture clang-19 -g -fdebug-info-for-profiling
	recorded=$(info '.binaries[0].build_id' app.tally)
	compile clang-19 app inlined.c -O1 -g
	for choice in "" "--binary=app"; do
		run -1 export_llvm $choice
		says "another build than the one profiled"
		says "$recorded"
		says "$FLAGS"
	done
}

@test "a stripped binary is profiled, and its unstripped copy or debug file is exported" {
	compile clang-19 full inlined.c "${PROFILING_FLAGS[@]}" -fuse-ld=lld-19 -Wl,--build-id
	capture_everywhere full full.tally
	"$TALLYPROF" export -f llvm -o wanted.prof full.tally
	strip -o stripped full
	objcopy --only-keep-debug full full.debug
	"$BUILD/tests/tools/make_capture" stripped app.tally <full.tally.counts
	fold app.tally
	between 100 "$(share '^made;stripped\+0x[0-9a-f]+$')" 100
	for copy in full full.debug; do
		export_llvm --binary $copy
		cmp app.prof wanted.prof
		fold app.tally --binary $copy
		between 1 "$(count ';bubble_sort;order_pair;swap$')" 1000000
	done
}

@test "a capture keeps its names when the binary is gone" {
	compile clang++-19 app shapes.cc "${PROFILING_FLAGS[@]}"
	capture_everywhere app app.tally
	rm app
	fold app.tally
	between 1 "$(count ';geometry::rank;geometry::Polygon::perimeter$')" 1000000
}

@test "what is not a program is named as such" {
	echo text >notes.txt
	mkfifo pipe
	run -1 "$TALLYPROF" doctor notes.txt
	says "not an ELF file"
	run -1 "$TALLYPROF" doctor pipe
	says "not a regular file"
}
