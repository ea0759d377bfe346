# What the tests of `check` and of `export --for` share: parts/ledger.c, and edits of it.
# shellcheck shell=bash disable=SC2034

LINES_FLAGS=(-O2 -g -fdebug-info-for-profiling)
PROBE_FLAGS=(-O2 -g -fpseudo-probe-for-profiling)
RECIPE_FLAGS=(-mllvm -sample-profile-remove-probe -mllvm -sample-profile-use-profi=0)

# edit NAME [FILE]: writes the source with that edit, by default to ledger.c.
edit() {
	local script
	case $1 in
	none) script= ;;
	above) script='/^KEEP long settle/i //\n//\n//' ;;
	inside) script='/long balance = 0/a //\n//\n//' ;;
	late) script='/balance -= /a //' ;;
	inlined) script='/seed ^= seed << 13/i //\n//' ;;
	uncalled) script='s/seed = scramble(seed)/seed = seed * 77 + 1/; s/argc, round)/argc, scramble(round))/' ;;
	rename) script='s/settle/clear/' ;;
	delete) script='/^static KEEP long audit/,/^}/d; s/total += audit.*//' ;;
	branch) script='s/long balance = 0;/long balance = 0; if (count == 7) puts("seven");/' ;;
	esac
	sed "$script" "$TESTS/parts/ledger.c" >"${2:-ledger.c}"
}

# profile_of BINARY FORMAT [OPTION...]: writes BINARY.tally and BINARY.prof.
profile_of() {
	capture_everywhere "$1" "$1.tally"
	"$TALLYPROF" export -f "$2" -o "$1.prof" "${@:3}" "$1.tally"
}

# checks FILTER ARGUMENT...: asserts a jq condition on `check --json`. near(X; MARGIN) is defined,
# and `losses` lists "STATE NAME".
checks() {
	"$TALLYPROF" check --json --min-match 0 "${@:2}" >check.json
	"$JQ" -e 'def near(x; margin): (. - x | fabs) <= margin;
		def losses: [.functions[] | "\(.state) \(.name)"] | sort; '"$1" check.json >/dev/null && return
	echo "does not hold: $1"
	cat check.json
	return 1
}

# The sum of the counts that the compiler's remarks, on standard input, say that it has applied.
sum_applied() {
	sed -n 's/.*Applied \([0-9]*\) samples from profile.*/\1/p' | awk '{ sum += $1 } END { print sum + 0 }'
}

# clang_applies PROFILE ARGUMENT...: compiles with the profile, and prints that sum.
clang_applies() {
	clang-19 -fprofile-sample-use="$1" -Rpass-analysis=sample-profile "${@:2}" 2>remarks
	sum_applied <remarks
}
