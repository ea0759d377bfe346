#!/usr/bin/env bats
# `export --for`, judged by the compiler that builds with the renamed profile.

load ../helpers
load ../ledger

# uniq_of BINARY FUNCTION: its whole names, one on each line.
uniq_of() {
	nm "$1" | grep -o "_ZL[0-9]*$2.*\.__uniq\.[0-9]*"
}

@test "clang applies all of a profile again after the source has moved, by line and by probe" {
	mkdir v1 v2
	edit none v1/ledger.c
	edit none v2/books.c
	for kind in "-fdebug-info-for-profiling -funique-internal-linkage-names" -fpseudo-probe-for-profiling; do
		read -ra flags <<<"-O2 -g $kind"
		clang-19 "${flags[@]}" -o old v1/ledger.c
		clang-19 "${flags[@]}" -o new v2/books.c
		profile_of old llvm
		all=$(clang_applies old.prof "${flags[@]}" -c v1/ledger.c)
		between 1 "$(clang_applies old.prof "${flags[@]}" -c v2/books.c)" $((all * 9 / 10))
		run -0 "$TALLYPROF" export -f llvm --for new -o new.prof old.tally
		says "--for renamed 2 functions"
		between "$all" "$(clang_applies new.prof "${flags[@]}" -c v2/books.c)" "$all"
		grep -E "^ [0-9.]+: [0-9]+ $(uniq_of new audit):" new.prof
		checks '.match == 1' new.prof new
	done
	clang-19 -O2 -fpseudo-probe-for-profiling -o bare v2/books.c
	"$TALLYPROF" export -f llvm --for bare old.tally | cmp - new.prof
}

@test "the suffix is added and taken off" {
	edit none
	clang-19 "${LINES_FLAGS[@]}" -o plain ledger.c
	clang-19 "${LINES_FLAGS[@]}" -funique-internal-linkage-names -o unique ledger.c
	profile_of plain llvm
	profile_of unique llvm
	run -1 cmp plain.prof unique.prof
	"$TALLYPROF" export -f llvm --for unique plain.tally | cmp - unique.prof
	"$TALLYPROF" export -f llvm --for plain unique.tally | cmp - plain.prof
	"$TALLYPROF" export -f gcc --gcc-version 16 --for plain -o unique.afdo unique.tally
	"$TALLYPROF" export -f gcc --gcc-version 16 plain.tally | cmp - unique.afdo
}

# helper FILE NAME FACTOR: a source file with a static function `helper`, which NAME calls.
helper() {
	mkdir -p "$(dirname "$1")"
	cat >"$1" <<-EOF
		static __attribute__((noinline)) int helper(int n) {
			for (int i = 0; i < $3; i++) n = n * n % (i + 7);
			return n;
		}
		int $2(int n) { return helper(n) + 1; }
	EOF
}

# library OUTPUT ARGUMENT...
library() {
	clang-19 "${LINES_FLAGS[@]}" -funique-internal-linkage-names -shared -fPIC -o "$@"
}

@test "static functions of one name are told apart by their files, and never joined by a guess" {
	for root in v1 v2; do
		helper $root/one/util.c first 3
		helper $root/two/util.c second 900
	done
	library old v1/{one,two}/util.c
	library new v2/{two,one}/util.c
	library just_one v2/one/util.c
	profile_of old llvm --binary old
	library old_one v1/one/util.c
	"$TALLYPROF" export -f llvm --binary old --for new -o renamed.prof old.tally
	[[ $(grep "^$(uniq_of old_one helper):" old.prof | cut -d: -f2-) == \
		"$(grep "^$(uniq_of just_one helper):" renamed.prof | cut -d: -f2-)" ]]
	checks '.match == 1' renamed.prof new

	# One of the two is left, and the other's counts must not go to it.
	run -0 "$TALLYPROF" export -f llvm --binary old --for just_one -o half.prof old.tally
	says "--for renamed 1 function,"
	says "could not rename 1 function"
	between 2 "$(grep -c '^_ZL6helper' half.prof)" 2

	# Without the suffix the compiler cannot tell them apart, and another file's helper is no match.
	library plain v2/{one,two}/util.c -fno-unique-internal-linkage-names
	helper v3/other.c third 3
	library unrelated v3/other.c
	profile_of old_one llvm --binary old_one
	for pair in "old plain" "old unrelated" "old_one unrelated" "old_one plain"; do
		read -r profiled next <<<"$pair"
		run -0 "$TALLYPROF" export -f llvm --binary "$profiled" --for "$next" -o same.prof "$profiled.tally"
		says "ambiguous which is which in the next build: helper"
		cmp same.prof "$profiled.prof"
	done
}

# The share that `check` finds lost, as `export` prints it.
share_lost() {
	printf '%.1f%%' "$("$TALLYPROF" check --json --min-match 0 "$@" | "$JQ" '100 - 100 * .match')"
}

@test "its shares are those of check, with what is inlined under a function" {
	for root in v1 v2; do
		helper $root/util.c first 900
		sed -i 's/n \* n % (i + 7)/mix(n, i)/; 1i int mix(int n, int i) {\n n ^= n >> i;\n n *= n;\n return n % (i + 7);\n}' $root/util.c
	done
	library old v1/util.c -fno-semantic-interposition
	library new v2/util.c -fno-semantic-interposition
	profile_of old llvm --binary old
	grep -E '^ [0-9.]+: mix:' old.prof
	run -0 "$TALLYPROF" export -f llvm --binary old --for new -o new.prof old.tally
	says "--for renamed 1 function, with $(share_lost old.prof new) of the counts"
	checks '.match == 1' new.prof new
	sed s/helper/aide/ v2/util.c >v2/aide.c
	library new v2/aide.c -fno-semantic-interposition
	run -0 "$TALLYPROF" export -f llvm --binary old --for new -o new.prof old.tally
	says "could not rename 1 function, with $(share_lost new.prof new) of the counts"
}

@test "it says if only one of the profile and the next build has probes" {
	edit none
	clang-19 "${LINES_FLAGS[@]}" -o lines ledger.c
	clang-19 "${PROBE_FLAGS[@]}" -o probes ledger.c
	for kind in lines probes; do
		capture_everywhere $kind $kind.tally
		run -0 "$TALLYPROF" export -f llvm --for $kind -o same.prof $kind.tally
		[[ $output != *"--for: the profile is by"* ]]
	done
	run -0 "$TALLYPROF" export -f llvm --for lines -o next.prof probes.tally
	says "--for: the profile is by pseudo-probe, and lines has no probes"
	run -0 "$TALLYPROF" export -f llvm --for probes -o next.prof lines.tally
	says "--for: the profile is by source line, and probes has pseudo-probes"
}

@test "builds that differ only in their hashes are summed under the new names" {
	mkdir store v1 v2 v3
	for version in v1 v2 v3; do
		edit none $version/ledger.c
		clang-19 "${PROBE_FLAGS[@]}" -Wl,--build-id -o $version/app $version/ledger.c
		profile_of $version/app llvm
		cp $version/app store/$version
	done
	"$TALLYPROF" export -f llvm --binary-dir store --for v3/app -o sum.prof v{1,2}/app.tally
	llvm-profdata-19 merge --sample --text -o twice.prof v3/app.prof v3/app.prof
	diff <(line_counts sum.prof) <(line_counts twice.prof)

	# Of two control flows, that of the next build is kept, though it has fewer counts.
	edit branch v2/ledger.c
	clang-19 "${PROBE_FLAGS[@]}" -Wl,--build-id -o store/v2 v2/ledger.c
	awk '{ print $1, 1 }' <(capture_everywhere store/v2 rare.tally && cat rare.tally.counts) |
		"$BUILD/tests/tools/make_capture" store/v2 rare.tally
	"$TALLYPROF" export -f llvm --binary-dir store --for store/v2 -o sum.prof v1/app.tally rare.tally
	checks '.match == 1' sum.prof store/v2
}

@test "a next build that says too little is refused" {
	edit none
	clang-19 "${LINES_FLAGS[@]}" -o old ledger.c
	strip -o stripped old
	capture_everywhere old old.tally
	run -1 "$TALLYPROF" export -f llvm --for stripped old.tally
	says "--for: stripped has no debug information"
	run -1 "$TALLYPROF" export -f llvm --for absent old.tally
	says "--for: open absent"
	run -2 "$TALLYPROF" export -f llvm --for stripped -o stripped old.tally
	says "would overwrite"
	run -2 "$TALLYPROF" export -f bolt --for old old.tally
	says "--for is for -f llvm or gcc"
}

# crate OUTPUT VERSION SCHEME FLAG...: builds parts/ledger.rs with cargo. Its remarks go to ./remarks.
crate() {
	mkdir -p src
	cp "$TESTS/parts/ledger.rs" src/main.rs
	printf '%s\n' '[package]' 'name = "ledger"' "version = \"$2\"" 'edition = "2021"' \
		'[profile.release]' 'debug = true' >Cargo.toml
	RUSTC_BOOTSTRAP=1 cargo rustc --quiet --offline --release --target-dir target -- \
		-Zunstable-options -Csymbol-mangling-version="$3" -Cremark=sample-profile-impl "${@:4}" 2>remarks
	cp target/release/ledger "$1"
}

# rustc_applies PROFILE VERSION SCHEME: flags given to `cargo rustc` leave the crate's hash alone.
rustc_applies() {
	crate tuned "$2" "$3" -Zprofile-sample-use="$PWD/$1"
	sum_applied <remarks
}

# total_of BINARY PROFILE FUNCTION: the total of the function whose name in the source is that.
total_of() {
	local name
	name=$(llvm-dwarfdump-19 --name="$3" "$1" | sed -n 's/.*DW_AT_linkage_name.*("\(.*\)")/\1/p' | head -n 1)
	awk -F: -v name="$name" '$1 == name { print $2 }' "$2" | grep .
}

# applied_in_scheme SCHEME: what rustc applies of old.tally, when only the mangling changes.
applied_in_scheme() {
	crate other 1.0.0 "$1"
	"$TALLYPROF" export -f llvm --for other -o other.prof old.tally
	checks '.match == 1' other.prof other >&2
	rustc_applies other.prof 1.0.0 "$1"
}

# survives_version_bump OLD-SCHEME NEW-SCHEME
survives_version_bump() {
	crate old 1.0.0 "$1"
	capture_everywhere old old.tally 'settle|weigh'
	"$TALLYPROF" export -f llvm --binary old -o old.prof old.tally
	all=$(rustc_applies old.prof 1.0.0 "$1")
	[[ $1 == "$2" ]] || all=$(applied_in_scheme "$2")
	between 1000 "$all" $((1 << 60))
	between 0 "$(rustc_applies old.prof 1.0.1 "$2")" 0
	cp tuned new
	checks '.match == 0 and .lost.renamed == 1 and (.advice[0] | contains("--for"))' old.prof new
	"$TALLYPROF" export -f llvm --for new -o new.prof old.tally
	between "$all" "$(rustc_applies new.prof 1.0.1 "$2")" "$all"
	checks '.match == 1' new.prof new
	for function in 'settle<u8>' 'settle<u32>'; do
		total=$(total_of old old.prof "$function")
		between "$total" "$(total_of new new.prof "$function")" "$total"
	done
	for type in u8 u32; do
		total=$(c++filt <old.prof | grep -m 1 "^<$type as .*weigh" | grep -oE ':[0-9]+:[0-9]+$')
		c++filt <new.prof | grep "^<$type as .*weigh.*$total$"
	done
}

@test "rustc applies a profile again after a version bump in Cargo.toml" {
	survives_version_bump legacy legacy
}

# bats test_tags=slow
@test "and in the v0 mangling, and from each scheme to the other" {
	survives_version_bump v0 v0
	survives_version_bump legacy v0
	survives_version_bump v0 legacy
}

# bats test_tags=slow
@test "the share that rustc skips for the dots in legacy names is the one that is noted" {
	crate old 1.0.0 legacy
	capture_everywhere old old.tally 'settle|weigh'
	run -0 "$TALLYPROF" export -f llvm -o old.prof old.tally
	[[ $output =~ rustc\ skips\ ([0-9]+)\. ]]
	noted=${BASH_REMATCH[1]}
	run -0 "$TALLYPROF" check old.prof old
	says "rustc skips $noted."
	between $((noted - 5)) $((100 - 100 * $(rustc_applies old.prof 1.0.0 legacy) / $(applied_in_scheme v0))) $((noted + 5))
}

# bats test_tags=slow
@test "two versions of a crate go by their folders, or else keep their names" {
	# build OUTPUT SALT FOLDER FOLDER
	build() {
		for n in 1 2; do
			folder=${*:n + 2:1}
			mkdir -p "$folder/src"
			echo "#[inline(never)] pub fn mix(n: u64) -> u64 { (0..n).fold(n, |a, b| a % (b + $n)) }" >"$folder/src/lib.rs"
			rustc -O -g --crate-type rlib --crate-name dep -Cmetadata="$2$n" -o libdep$n.rlib "$folder/src/lib.rs"
		done
		echo 'fn main() { let n = std::env::args().count() as u64; println!("{}", one::mix(n) + two::mix(n)); }' >main.rs
		rustc -O -g --edition 2021 --extern one=libdep1.rlib --extern two=libdep2.rlib -o "$1" main.rs
	}
	build old a dep-1.0 dep-2.0
	build same b dep-1.0 dep-2.0
	build bumped c dep-1.1 dep-2.1
	capture_everywhere old old.tally 3dep3mix
	"$TALLYPROF" export -f llvm --for same -o same.prof old.tally
	checks '.match == 1' same.prof same
	between 2 "$(grep -c '^_' same.prof)" 2
	run -0 "$TALLYPROF" export -f llvm --for bumped -o bumped.prof old.tally
	says "ambiguous which is which in the next build"
	checks '.match == 0' bumped.prof bumped
}
