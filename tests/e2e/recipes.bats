#!/usr/bin/env bats
# Runs the text of docs/recipes.md. Each time, the compiler says whether it applied the profile.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../agent

# The commands by the names that the page uses. clang notes what it compiled and applied in $REMARKS.
setup_file() {
	need_bpf
	mkdir "$BATS_FILE_TMPDIR/bin" && cd "$BATS_FILE_TMPDIR/bin" || return
	ln -s "$TALLYPROF" tallyprof
	printf '#!/bin/sh\nexec "$@"\n' >sudo
	cat >clang <<-'END'
		#!/bin/sh
		echo "clang $*" >>"$REMARKS"
		# clang writes a remark in pieces, which those of a parallel build would mix.
		clang-19 -Rpass-analysis=sample-profile -Wno-unused-command-line-argument "$@" 2>"$REMARKS.$$"
		status=$?
		flock "$REMARKS" cat "$REMARKS.$$" >>"$REMARKS"
		exit $status
	END
	chmod +x sudo clang
	export PATH=$PWD:$PATH
	unset MAKEFLAGS MAKELEVEL CFLAGS RUSTFLAGS CARGO_TARGET_DIR
}

# block HEADING NUMBER: prints that block of code of a section.
block() {
	awk -v heading="## $1" -v wanted="$2" '/^## / { inside = $0 == heading }
		inside && /^    / { if (!in_block) count++; if (count == wanted) { print substr($0, 5); found = 1 } }
		{ in_block = /^    / } END { exit !found }' "$TESTS/../docs/recipes.md"
}

# follow HEADING NUMBER: runs it.
follow() {
	block "$@" >recipe.sh
	bash -ex recipe.sh
}

# Each of the two functions takes half of the time.
write_c_sources() {
	export REMARKS=$PWD/remarks
	loop='unsigned x = 1; for (unsigned i = 0; i < 20000000; i++) x = x & 64 ? x * 3 + i : x / (i | 1) + 77;'
	echo "unsigned work(void) { $loop return x; }" >work.c
	echo "unsigned work(void); int main(void) { $loop return x + work() == 1; }" >app.c
}

is_applied() {
	for file in app.c work.c; do
		grep -q "$file:.*Applied [1-9][0-9]* samples" remarks || { cat remarks; return 1; }
	done
}

compilations() {
	grep -cE '^clang .*(app|work)\.c$' remarks || true
}

# follows_the_profile BUILD-COMMAND...: after a recipe has run.
follows_the_profile() {
	is_applied
	: >remarks
	"$@"
	between 0 "$(compilations)" 0

	sed -i -E 's/^( [0-9.]+: )[1-9][0-9]*/\1424242/' app.prof
	"$@"
	between 2 "$(compilations)" 2
	grep -q 'Applied 424242 samples' remarks

	: >remarks
	mv app.prof away.prof
	"$@"
	between 2 "$(compilations)" 2
	run -1 grep Applied remarks

	mv away.prof app.prof
	"$@"
	is_applied
}

@test "Make rebuilds when the profile appears, changes and goes" {
	write_c_sources
	{
		printf 'OBJECTS = app.o work.o\napp: $(OBJECTS)\n'
		block Make 1
	} >Makefile
	follow Make 2
	follows_the_profile make CC=clang
}

cmake_follows_the_profile() {
	mkdir 'a project' && cd 'a project' || return
	write_c_sources
	{
		printf 'cmake_minimum_required(VERSION 3.12)\nproject(app C)\n'
		block CMake 1
		printf 'add_library(work STATIC work.c)\nadd_executable(app app.c)\ntarget_link_libraries(app work)\n'
	} >CMakeLists.txt
	follow CMake 2
	sed -i 's/"$//' remarks
	follows_the_profile cmake --build build
}

@test "so does CMake" {
	CMAKE_GENERATOR='Unix Makefiles' cmake_follows_the_profile
}

# bats test_tags=slow
@test "so does CMake with Ninja" {
	CMAKE_GENERATOR=Ninja cmake_follows_the_profile
}

@test "an executable and its shared library get their counts from one profile" {
	write_c_sources
	follow "Shared libraries" 1
	is_applied
}

@test "a program that only calls its library is told where its samples are" {
	write_c_sources
	echo 'unsigned work(void); int main(void) { return work() == 1; }' >app.c
	clang -O2 -g -fPIC -shared -o libwork.so work.c
	clang -O2 -g -o app app.c ./libwork.so
	run record -f llvm --binary app -o app.prof -- ./app
	says "of the processes' samples are in $PWD/libwork.so"
}

write_crates() {
	export CARGO_HOME=$PWD/home CARGO_NET_OFFLINE=true
	mkdir -p src work/src
	package() { printf '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n' "$1"; }
	package work >work/Cargo.toml
	{
		package app
		printf '[dependencies]\nwork = { path = "work" }\n'
		block Cargo 1
	} >Cargo.toml
	loop='for i in 0..20_000_000u32 { x = if x & 64 != 0 { x.wrapping_mul(3) ^ i } else { x / (i | 1) + 77 }; } x'
	printf '#[inline(never)]\npub fn churn(mut x: u32) -> u32 {\n%s\n}\n' "$loop" | tee work/src/lib.rs >src/main.rs
	echo 'fn main() { std::process::exit((churn(work::churn(std::env::args().count() as u32)) == 1) as i32) }' >>src/main.rs
	# Has rustc note what it applied, in a way that cargo does not see.
	cat >noting <<-END
		#!/bin/sh
		case "\$*" in *--crate-name\\ [aw]*) set -- "\$@" -Cllvm-args=-pass-remarks-analysis=sample-profile -Cremark=sample-profile ;; esac
		"\$@" 2>"$PWD/said.\$\$"; status=\$?
		tee -a "$PWD/remarks" <"$PWD/said.\$\$" >&2; exit \$status
	END
	chmod +x noting
	export RUSTC_WRAPPER=$PWD/noting
}

# The recipe's last step alone.
rebuild_with_profile() {
	block Cargo 2 | sed '/^RUSTFLAGS=$FLAGS/d; /tallyprof/d' | bash -e
}

# rustc_applied COUNT-PATTERN: in both crates.
rustc_applied() {
	for file in src/main.rs work/src/lib.rs; do
		grep -qE "[ /\"]$file:3:.*Applied $1 samples" remarks || { cat remarks; return 1; }
	done
}

@test "cargo applies the profile to every crate, and rebuilds when it changes" {
	write_crates
	follow Cargo 2
	rustc_applied '[1-9][0-9]*'
	run -0 tallyprof doctor target/release/app
	[[ $output =~ ok\ +discriminators ]]
	sed -i -E 's/^( +[0-9.]+: )[1-9][0-9]*/\1424242/' app.prof
	rebuild_with_profile
	rustc_applied 424242
}

# bats test_tags=slow
@test "after a version bump rustc applies nothing, until --for renames the profile" {
	write_crates
	follow Cargo 2
	mkdir captures releases
	cp target/release/app releases
	record -o captures/1.tally --look-ahead -- releases/app
	sed -i 's/1\.0\.0/1.1.0/' Cargo.toml work/Cargo.toml
	: >remarks
	rebuild_with_profile
	run -1 grep -E '(main|lib)\.rs:3:.*Applied' remarks
	run -1 tallyprof check app.prof target/release/app
	follow Cargo 3
	rustc_applied '[1-9][0-9]*'
}

# bats test_tags=slow
@test "Go devirtualizes and inlines by the agent's windows of a stripped program" {
	! go_is_old || skip "this Go is older than 1.21, and has no -pgo"
	export GOCACHE=$BUILD/go-cache GOTOOLCHAIN=local GOFLAGS=-gcflags=-m
	cp "$TESTS/parts/shapes.go" .
	printf 'module app\ngo 1.21\n' >go.mod
	run -0 go build -ldflags='-s -w' -o app .
	[[ $output != *devirtualizing* && $output != *"inlining call to box.area"* ]]
	start ./app
	target=$pid
	start_agent
	await_whole_window
	stop_agent
	kill "$target"
	mv spool windows
	mkdir releases
	mv app releases/1
	run -0 follow Go 1
	says "PGO devirtualizing interface call s.area to box.area"
	says "inlining call to box.area"
	[[ $output != *"no start lines"* ]]
}
