#!/usr/bin/env bats
# The capture that the arm64 guest has sent out with its report, read on this machine.

load ../helpers

APP=$BUILD/arm64/tests/workloads/inlined

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	sed -n 's/^# capture //p' "$BUILD/arm64/guest/6.1/report.tap" | base64 -d >profile.tally
}

@test "a capture from arm64 has its names here" {
	holds '.kernel | test("arm64")'
	fold
	between 20 "$(share ';main;.*bubble_sort;order_pair$')" 100
}

@test "its counts are estimated from arm64 code, and clang applies them for arm64" {
	run -0 "$TALLYPROF" export -f llvm --binary "$APP" -o app.prof profile.tally
	# The inner loop of the sort runs 300 times for each turn of the outer, and half of its turns swap.
	line_counts app.prof >lines
	inner=$(sed -n 's/^bubble_sort 5.1: //p' lines)
	between 0 "$(awk '$1 $2 == "bubble_sort4.1:" { count = $3 } END { print count + 0 }' lines)" $((inner / 10))
	between $((inner / 20)) "$(sed -n 's/^bubble_sort .*swap 4: //p' lines)" $((inner - 1))
	between 1 "$(head_of bubble_sort app.prof)" $((inner / 10))
	run -0 compile clang-19 app.ll inlined.c --target=aarch64-linux-gnu --sysroot="$BUILD/arm64/sysroot" \
		-O2 -g -fprofile-sample-use=app.prof -S -emit-llvm -Rpass-analysis=sample-profile
	grep -E 'remark: Applied [1-9][0-9]* samples' <<<"$output"
	grep -q branch_weights app.ll
}
