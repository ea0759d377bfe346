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
	between 1 "$(head_of bubble_sort app.prof)" 4294967295
	run -0 compile clang-19 app.ll inlined.c --target=aarch64-linux-gnu --sysroot="$BUILD/arm64/sysroot" \
		-O2 -g -fprofile-sample-use=app.prof -S -emit-llvm -Rpass-analysis=sample-profile
	grep -E 'remark: Applied [1-9][0-9]* samples' <<<"$output"
	grep -q branch_weights app.ll
}
