#!/usr/bin/env bats
# A fleet's worth of inputs: what is read of them, on how many CPUs, and in how many parts.

load ../helpers
load ../fleet

setup_file() {
	cd "$BATS_FILE_TMPDIR" && make_fleet 4 24
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp -r "$BATS_FILE_TMPDIR/fleet" .
}

# Leaves a capture's first bytes, and spoils its last stacks and its checksum.
spoil_end() {
	truncate -s -12 "$1"
}

on_one_cpu() {
	taskset -c "$(awk '{ print $39 }' /proc/self/stat)" "$@"
}

@test "one CPU and all of them give the same bytes, also where inputs repeat or are damaged" {
	cp -r fleet/h2 fleet/copy
	merge fleet/hour.tally --since @6300 --until @6900 fleet/h3
	spoil_end "$(window_path 1 7)"
	for format in pprof folded; do
		on_one_cpu "$TALLYPROF" export -f $format --skip-damaged -o one fleet 2>one.said
		"$TALLYPROF" export -f $format --skip-damaged -o folded fleet 2>all.said
		cmp one folded
		cmp one.said all.said
	done
	between $((95 * 11)) "$(count .)" $((95 * 11))
	grep -F "skipped 33 more that other inputs contain" all.said
}

@test "a capture of another event is refused by name, wherever it stands" {
	need_bpf
	"$TALLYPROF" record -e page-faults -c 1 -o faults.tally -- true
	mv faults.tally "$(window_path 2 30)"
	run -1 merge sum fleet
	says "$(window_path 2 30): it counts page-faults"
}

@test "--since and --until do not open the windows that their names rule out" {
	for number in 0 1 8 12 23; do : >"$(window_path 1 $number)"; done
	run -0 merge sum --since @6601 --until @6720 fleet
	[[ $output != *skipped* ]]
	holds '[.windows[] | .first, .last] == [10, 11, 10, 11, 10, 11, 10, 11]' sum
}

@test "a damaged window that began before --since is named, and one after it fails" {
	: >"$(window_path 1 9)"
	run -0 merge sum --since @6570 fleet
	says "skipped $(window_path 1 9): it is empty"
	: >"$(window_path 1 10)"
	run -1 merge sum --since @6570 fleet
}

@test "time, label and build-ID filters go by the head of a capture, and count what they leave out" {
	merge whole --label host=h2 fleet
	for number in 3 23; do spoil_end "$(window_path 1 $number)"; done
	merge sum --label host=h2 fleet
	cmp whole sum
	holds '.samples == 24 * 11 and .filtered == 72 * 11 and .taken == 96 * 11' sum
	run -1 merge sum --label host=h1 fleet
	says "cut short"

	two_units gcc one
	capture_everywhere one one.tally
	merge sum --build-id "$(info '.binaries[0].build_id' one.tally)" one.tally fleet
	holds ".samples == $(info .samples one.tally)" sum

	mv "$(window_path 1 3)" renamed.tally
	merge sum --since @6240 renamed.tally fleet/h2
	holds '.samples == 20 * 11' sum
}

@test "a window that its head rules out may be damaged, also right after one that is needed" {
	# On one CPU, 47 windows go in batches of 11, so the two hosts meet inside a batch.
	rm "$(window_path 2 0)"
	spoil_end "$(window_path 3 0)"
	on_one_cpu "$TALLYPROF" merge -o sum --label host=h2 fleet/h2 fleet/h3
	holds '.samples == 23 * 11 and .filtered == 24 * 11' sum
}

# Prints "HOST NUMBER" for each window that went into ./folded.
chosen() {
	sed -n 's/.*only_\([0-9]*\)_\([0-9]*\) 1$/\1 \2/p' folded
}

@test "--max-samples reads the windows that it needs, evenly over hosts and time" {
	run -0 fold fleet --max-samples 170
	says "read 16 of 96 inputs"
	between 176 "$(count .)" 176
	[[ $(chosen | awk '{ n[$1]++ } END { print n[1], n[2], n[3], n[4] }') == "4 4 4 4" ]]
	# Every host has windows in both halves of the time, and every sixth of it has some.
	[[ $(chosen | awk '{ print $1, int($2 / 12) }' | sort -u | wc -l) == 8 ]]
	[[ $(chosen | awk '{ print int($2 / 4) }' | sort -u | wc -l) == 6 ]]
}

@test "--max-samples chooses the same windows from any paths, and needs none of the others" {
	fold fleet --max-samples 170
	mv folded first
	for host in 1 2 3 4; do
		for number in {0..23}; do
			grep -q "only_${host}_$number " first || : >"$(window_path $host "$number")"
		done
	done
	mv fleet/h1 moved
	fold fleet/h4 moved fleet/h2 fleet/h3 --max-samples 170
	cmp first folded
}

@test "--max-samples counts what the filters keep, and reads all if there are fewer" {
	fold fleet --max-samples 55 --label host=h3
	[[ $(chosen | cut -d ' ' -f 1 | xargs) == "3 3 3 3 3" ]]
	run -0 fold fleet --max-samples 100000
	[[ $output != *--max-samples* ]]
	between 1056 "$(count .)" 1056
}

@test "--max-samples takes an hour whole, though some of its windows lie beside it" {
	merge fleet/h1/hour.tally fleet/h1
	rm fleet/h1/window-*-00001?.tally
	run -0 fold fleet/h1 --max-samples 1000000
	says "skipped 13 more that other inputs contain"
	between 264 "$(count .)" 264
}

@test "for a compiler, --max-samples counts the samples in its program" {
	two_units clang-19 one "${PROFILING_FLAGS[@]}"
	for copy in 1 2 3; do capture_everywhere one "fleet/one-$copy.tally"; done
	local wanted=$(($(info .samples fleet/one-1.tally) * 2))
	mkdir store && cp one store
	for option in --binary=one --binary-dir=store; do
		run -0 "$TALLYPROF" export -f llvm $option --max-samples $wanted -o out fleet
		says "to have $wanted samples"
	done
	run -2 "$TALLYPROF" export -f llvm --max-samples 5 --min-samples 6 fleet
}

# sharded FIRST LAST N ARGUMENT...: merges shards FIRST to LAST of N into ./sum.
sharded() {
	local part
	rm -rf parts && mkdir parts
	for ((part = $1; part <= $2; part++)); do merge "parts/$part.tally" --shard "$part/$3" "${@:4}"; done
	merge sum parts
}

@test "shards sum to the plain merge, counted from 0 or from 1, with copies and hours among the inputs" {
	cp -r fleet/h2 fleet/copy
	for host in 1 3 4; do merge "fleet/h$host/hour.tally" --until @6600 "fleet/h$host"; done
	merge fleet/small.tally --max-depth 1 fleet/h2
	rm "$(window_path 3 0)"
	merge plain fleet
	holds '.samples == 96 * 11' plain
	sharded 1 5 5 fleet
	cmp plain sum
	sharded 0 2 3 fleet
	cmp plain sum
	for part in parts/*; do holds '.samples > 0 and .samples < 96 * 11' "$part"; done
}

# windows_in_call CALL ARGUMENT...: how many different windows a merge gives to that system call.
windows_in_call() {
	on_one_cpu strace -f -y -o calls -e "$1" "$TALLYPROF" merge -o sum "${@:2}"
	grep -o 'window-[^/]*\.tally' calls | sort -u | wc -l
}

@test "windows are read ahead, but not those of another shard, nor while the filter keeps none" {
	# All but the first of each of four batches.
	between 92 "$(windows_in_call /fadvise fleet)" 92
	between 32 "$(windows_in_call /^open --shard 1/3 fleet)" 32
	# A batch is one host here.
	between 23 "$(windows_in_call /fadvise --label host=h4 fleet)" 23
}

@test "a damaged hour that is skipped stands for its windows in no shard" {
	merge plain fleet
	merge fleet/hour.tally fleet/h1
	spoil_end fleet/hour.tally
	sharded 1 3 3 --skip-damaged fleet
	cmp plain sum
}

@test "a damaged window that an hour contains fails nothing, however soon a thread opens it" {
	merge plain fleet
	merge fleet/hour.tally fleet/h1
	for number in {0..23}; do spoil_end "$(window_path 1 "$number")"; done
	merge sum fleet
	cmp plain sum
}

@test "shards may be empty or filtered, but not all of them" {
	local options=(--label host=h2 --since @7320 --drop pid --max-depth 2 fleet)
	merge plain "${options[@]}"
	sharded 1 12 12 "${options[@]}"
	cmp plain sum
	run -1 sharded 1 2 2 --since @9000 fleet
	says "the inputs are empty"
	run -1 sharded 1 2 2 --label host=h9 fleet
	says "the filters leave none"
}

@test "a shard that is not a part of a whole is refused" {
	for shard in 3/2 1/0 2 a/b -1/4 1/2/3; do
		run -2 merge sum --shard "$shard" fleet
		says "write it like 3/16"
	done
}

# Once some sums are done, one call of this kills the worker that made it.
killing_tallyprof() {
	cat >killer <<-EOF
		#!/bin/sh
		echo >>"$PWD/calls"
		if [ \$(wc -l <"$PWD/calls") -ge 7 ] && mkdir "$PWD/killed" 2>/dev/null; then kill -KILL \$PPID; exit; fi
		exec "$TALLYPROF" "\$@"
	EOF
	chmod +x killer
}

@test "on Dask, with one of two workers killed midway, the tree equals the plain merge" {
	local dask=$BUILD/python/bin/dask quiet=(--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0)
	local workers=() address alive=0
	start "$dask" scheduler "${quiet[@]}" --port 0 --scheduler-file scheduler.json
	eventually test -s scheduler.json
	address=$(jq -r .address scheduler.json)
	for name in one two; do
		start "$dask" worker "$address" "${quiet[@]}" --no-nanny --nthreads 1 --local-directory $name 2>$name.log
		workers+=("$pid")
	done
	for name in one two; do eventually grep -q 'Registered to' $name.log; done
	on_dask() {
		"$BUILD/python/bin/python" "$TESTS/../deploy/dask_merge.py" --scheduler "$address" --shards 11 --fan-in 3 "$@"
	}

	killing_tallyprof
	touch fleet/notes.txt
	run -0 on_dask --tallyprof "$PWD/killer" -o sum -- --drop pid fleet
	says "left out other files: fleet/notes.txt"
	merge plain --drop pid fleet
	cmp plain sum
	for pid in "${workers[@]}"; do ! grep -qs '^State.*[RSD] ' "/proc/$pid/status" || ((++alive)); done
	[[ -d killed && $alive == 1 ]]

	spoil_end "$(window_path 2 2)"
	run -1 on_dask --tallyprof "$TALLYPROF" -o failed -- fleet
	says "$(window_path 2 2): the capture is cut short"
	[[ ! -e failed ]]
}
