#!/usr/bin/env bats
# A service that is an executable and its libraries: --binary more than once, and --binary-dir.
# shellcheck disable=SC2034

load ../helpers

# unit FUNCTION: prints a source file.
unit() {
	echo "int $1(int n, char **words) { int x = 1;"
	echo "for (int i = 0; i < n; i++) x = x * 3 / (i | 1) + i;"
	echo "return x; }"
}

# sample BINARY FUNCTION COUNT: BINARY.tally has so many samples, in a process of ./app.
sample() {
	echo "$(nm "full/$1" | sed -n "s/ T $2\$//p") $3" |
		MADE_PROGRAM=${MADE_PROGRAM:-app} "$BUILD/tests/tools/make_capture" "$1" "$1.tally"
}

# The files in full/ have debug information. Stripped copies of them are sampled.
setup_file() {
	cd "$BATS_FILE_TMPDIR" && mkdir full || return
	for name in hot warm cold other c; do
		unit "in_$name" >$name.c
		clang-19 "${PROFILING_FLAGS[@]}" -shared -fPIC -Wl,--build-id -o full/lib$name.so $name.c
	done
	unit main >app.c
	clang-19 "${PROFILING_FLAGS[@]}" -Wl,--build-id -o full/app app.c
	for file in full/*; do strip -o "${file#full/}" "$file"; done
	sample app main 290
	sample libhot.so in_hot 400
	sample libwarm.so in_warm 100
	sample libcold.so in_cold 10
	sample libc.so in_c 200
	MADE_PROGRAM=another sample libother.so in_other 5000
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp -r "$BATS_FILE_TMPDIR"/. . || return
	started=()
}

export_as() {
	"$TALLYPROF" export -o out -f "$@" ./*.tally
}

functions() {
	grep -o '^[a-z_]*' out | sort | xargs
}

@test "one profile has the functions of every --binary, each as if it were alone" {
	for file in app libhot.so libwarm.so; do
		export_as llvm --binary full/$file
		cat out >>each
	done
	export_as llvm --binary full/app --binary full/libhot.so --binary full/libwarm.so
	diff <(line_counts each) <(line_counts out)
	[[ $(functions) == "in_hot in_warm main" ]]
	export_as gcc --gcc-version 12 --binary full/app --binary full/libhot.so
	grep -aq in_hot out
	grep -aq main out
}

@test "a build that is named twice counts once, and its debug file completes it" {
	export_as llvm --binary full/libhot.so
	mv out wanted
	objcopy --only-keep-debug full/libhot.so hot.debug
	mv libhot.so moved.so
	for files in "full/libhot.so full/libhot.so" "moved.so hot.debug" "hot.debug moved.so"; do
		export_as llvm --binary "${files% *}" --binary "${files#* }"
		cmp out wanted
	done
}

@test "among several, a binary without samples is named, and a wrong build is refused" {
	rm libwarm.so.tally
	run -0 export_as llvm --binary full/app --binary full/libwarm.so --binary libhot.so
	says "full/libwarm.so is not used, since no sample is of that build"
	says "left out the 400 samples of libhot.so: libhot.so has no debug information"
	[[ $(functions) == main ]]
	cp full/libwarm.so full/libhot.so
	run -1 export_as llvm --binary full/app --binary full/libhot.so
	says "full/libhot.so is another build than the one profiled"
}

@test "a format for one binary refuses two" {
	for format in bolt autofdo; do
		run -2 export_as $format --binary full/app --binary full/libhot.so
		says "-f $format describes one binary"
		[[ ! -e out ]]
	done
}

@test "an export names the hot libraries of its processes that it leaves out" {
	run -0 export_as llvm --binary full/app
	says "40.0% of the processes' samples are in libhot.so"
	says "10.0% of the processes' samples are in libwarm.so"
	says "give --binary once for the program and once for each library"
	says "20.0% of the processes' samples are in libc.so and the like"
	[[ $output != *libcold* && $output != *libother* ]]
	mkdir store
	cp full/{app,libwarm.so} store
	run -0 export_as llvm --binary-dir store
	says "libhot.so (build $(info '.binaries[0].build_id[:12]' libhot.so.tally)), which is not in store"
	[[ $(functions) == "in_warm main" ]]
	cp full/libhot.so store
	run -0 export_as llvm --binary-dir store
	[[ $output != *"not in store"* && $output != *"to include"* ]]
}

@test "views take names and lines from every --binary, and from --binary-dir" {
	with_lines='[.by.line[].name | select(test("\\.c:"))] | length'
	reports "$with_lines == 0" --by line ./*.tally
	reports "$with_lines == 2" --by line --binary full/app --binary full/libhot.so ./*.tally
	reports "$with_lines == 6" --by line --binary-dir full ./*.tally
	for format in folded flamegraph; do
		export_as $format --binary-dir full
		grep -q '\bmain\b' out
	done
	export_as pprof --binary-dir full
	zgrep -aq 'hot\.c' out
	rm full/app
	run -0 "$TALLYPROF" report --binary-dir full app.tally libhot.so.tally
	says "42.0% of the samples have no name, since app"
	run -0 "$TALLYPROF" report --binary-dir full app.tally
	says "full has none of the builds that were sampled"
}

@test "a comparison takes the binaries of both sides" {
	run -0 "$TALLYPROF" report --base app.tally --binary full/app --binary full/libhot.so libhot.so.tally
	says main
	says in_hot
	[[ $output != *"not used"* ]]
}
