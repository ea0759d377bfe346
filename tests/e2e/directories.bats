#!/usr/bin/env bats
# Directories as people have them: compressed captures, clutter, and merges beside their inputs.

load ../helpers
load ../fleet

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_fleet 2 3
}

@test "a gzip-ed capture is read, in a directory, by name and from a pipe, and its copy counts once" {
	merge plain fleet
	gzip "$(window_path 1 0)"
	gzip --keep "$(window_path 1 1)"
	merge sum fleet
	cmp plain sum
	gzip <plain | merge sum -
	cmp plain sum
	gzip <plain >packed
	merge sum packed
	cmp plain sum
	truncate -s -9 packed
	run -1 merge sum packed
	says "packed: its gzip compression is damaged"
}

@test "what is left out is named, but for the agent's own marks" {
	mkdir fleet/h1/sent
	touch "fleet/h1/sent/$(basename "$(window_path 1 0)" .tally).push-all"
	run -0 merge sum fleet
	[[ $output != *"left out"* ]]
	xz "$(window_path 1 0)"
	touch fleet/perf.data fleet/note-{01..12}
	ln -s nowhere fleet/gone.tally
	mkfifo fleet/pipe.tally
	run -0 merge sum fleet
	says "$(window_path 1 0).xz, fleet/perf.data"
	says "fleet/gone.tally (a link that leads nowhere), fleet/pipe.tally (not a regular file)"
	says "fleet/note-10 and 2 more"
	holds '.samples == 55' sum
}

# Without the capabilities that let root read anything.
as_owner() {
	setpriv --bounding-set=-dac_override,-dac_read_search --inh-caps=-all "$TALLYPROF" "$@"
}

@test "a file system's clutter fails nothing, but a directory of captures that cannot be read does" {
	mkdir -m 000 fleet/lost+found fleet/.Trash-1000
	mkdir fleet/.snapshot fleet/named.tally
	cp -r fleet/h1 fleet/.snapshot
	printf '\0\5\26\7Mac OS X' >"fleet/h1/._$(basename "$(window_path 1 0)")"
	head -c 50 "$(window_path 2 0)" >"fleet/h2/.$(basename "$(window_path 2 3)").Xa81bZ"
	ln -s . fleet/again
	ln -s itself.tally fleet/itself.tally
	run -0 as_owner merge -o sum fleet
	says "fleet/lost+found (Permission denied)"
	says "skipped fleet/h1/._window"
	holds '.samples == 66' sum
	chmod 000 fleet/h2
	run -1 as_owner merge -o sum fleet
	says "read fleet/h2: Permission denied; --skip-damaged"
	as_owner merge -o sum --skip-damaged fleet
	holds '.samples == 33' sum
}

@test "captures in snapshots and trash come last, displace nothing, and are named if they count" {
	mkdir fleet/.snapshot 'fleet/#recycle'
	merge fleet/.snapshot/roll.tally fleet/h1
	rm "$(window_path 1 0)"
	mv "$(window_path 2 0)" 'fleet/#recycle'
	run -0 merge sum fleet
	says "skipped fleet/.snapshot/roll.tally, some of whose samples are in fleet/h1/"
	says "the sum includes fleet/#recycle/window-"
	holds '.samples == 55' sum
}

@test "a narrower selection does not pass for the one that it was made from" {
	merge wide --comm main --comm 'thread*' fleet
	merge narrow --comm main wide
	merge part --comm main --comm 'thread*' fleet/h1
	run -1 merge sum narrow part
	says "leave one of them out"
}

@test "a compiler export, which uses the outer frames too, prefers whole stacks" {
	two_units clang-19 app "${PROFILING_FLAGS[@]}"
	capture_everywhere app whole.tally
	mv "$(window_path 1 0)" window.tally
	merge b-whole whole.tally window.tally
	merge a-cut --max-depth 2 b-whole
	run -0 "$TALLYPROF" export -f llvm --binary app -o out a-cut b-whole
	says "skipped a-cut"
}

REDUCTIONS=("--drop pid" "--drop thread" "--drop load" "--drop cgroup" "--drop host" "--max-depth 2"
	"--load 1" "--label host=h1")

@test "a reduced merge gives way to its inputs" {
	merge plain fleet
	for reduction in "${REDUCTIONS[@]}"; do
		# shellcheck disable=SC2086
		merge small.tally $reduction fleet
		run -0 merge sum small.tally fleet
		says "skipped small.tally, whose samples are in fleet/"
		cmp plain sum
		merge sum - fleet <small.tally
		cmp plain sum
	done
}

@test "beside only some of its inputs it is refused, unless the command reduces as much" {
	for reduction in "${REDUCTIONS[@]}"; do
		# shellcheck disable=SC2086
		merge small.tally $reduction fleet
		run -1 merge sum small.tally fleet/h1
		says "small.tally: it is a reduced merge"
		# shellcheck disable=SC2086
		merge sum $reduction small.tally fleet/h1
		holds ".samples == $(info .samples small.tally)" sum
	done
}

@test "of two reduced merges the fuller is taken, and a merge of one stays reduced" {
	merge a.tally --max-depth 1 --drop pid fleet
	merge b.tally --max-depth 2 fleet
	merge sum a.tally b.tally
	cmp sum b.tally
	merge again.tally b.tally
	fold again.tally fleet
	between 0 "$(count too_deep)" 0
}

@test "a filter does not select from a merge that has dropped what it selects by" {
	merge fleet/small.tally --drop pid,host fleet
	for filter in --pid=1 --label=host=h1; do
		merge sum $filter --drop pid,host fleet
		holds '.samples == 33' sum
	done
}

@test "a release's reduced merge, which does not say that it is one, gives way too" {
	local sample=$TESTS/data/version-1
	fold "$sample/capture.tally"
	mv folded whole
	run -0 fold "$TESTS/data/format-1-reduced.tally" "$sample/capture.tally"
	says "skipped $TESTS/data/format-1-reduced.tally"
	cmp whole folded
}
