#!/usr/bin/env bash
# run.sh BUILD host|guest|summary: runs the tests here or in QEMU, or sums up both. Each suite leaves
# a TAP file in BUILD/results. The last line is "N passed, N failed, N skipped".
set -uo pipefail

tests=$(dirname "$(realpath "$0")")
BUILD=$(realpath "$1")
export BUILD
results=$BUILD/results
mkdir -p "$results"

# suite NAME COMMAND...: a command that fails without a failed test, or runs none, counts as one.
suite() {
	local name=$1 tap=$results/$1.tap
	shift
	echo "# $name"
	"$@" 2>&1 </dev/null | tee "$tap"
	if { ((PIPESTATUS[0])) || ! grep -q '^ok' "$tap"; } && ! grep -q '^not ok' "$tap"; then
		echo "not ok - $name did not finish" | tee -a "$tap"
	fi
}

# Tests tagged any-kernel do not depend on its version, so the host's is enough for them. Those tagged
# one-guest do not either, but they change the machine. Those tagged oldest-kernel try the unwinder's
# own logic, for which the host and the 6.1 guests are enough.
run_in_guests() {
	local boot=$tests/guest/boot.sh
	suite guest-6.1 "$boot" "$BUILD" 6.1 --filter-tags '!any-kernel,!arm64,!one-guest' bpf guest
	suite guest-6.12 "$boot" "$BUILD" 6.12 --filter-tags '!any-kernel,!arm64,!oldest-kernel' bpf guest
	suite guest-arm64 "$boot" "$BUILD/arm64" 6.1 --filter-tags '!any-kernel' bpf guest/{arm64,zz_kernel_log}.bats
	suite guest-cross bats --timing --tap "$tests/cross"
}

run_on_host() {
	for source in "$tests"/unit/*_test.c; do
		name=$(basename "$source" .c)
		export CMOCKA_MESSAGE_OUTPUT=TAP TESTS=$tests
		suite "host-$name" "$BUILD/tests/unit/$name"
		suite "host-$name-sanitized" "$BUILD/sanitized/tests/unit/$name"
	done
	suite host-fuzz "$tests/fuzz/run.sh" "$BUILD" short
	export BATS_TEST_TIMEOUT=180
	suite host-e2e bats --timing --tap "$tests/e2e"
	suite host-bpf bats --timing --tap "$tests/bpf"
	if (($(grep '^ok' "$results/host-bpf.tap" | grep -civ '# skip') == 0)); then
		echo "# this host cannot load BPF, so those tests run in a guest"
		suite host-guest "$tests/guest/boot.sh" "$BUILD" 6.12 bpf
	fi
}

summarize() {
	cat "$@" | awk '
		/^not ok/ { failed++; print "FAILED: " $0 }
		/^ok/ { if (tolower($0) ~ /# skip/) skipped++; else passed++ }
		END {
			printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
			exit failed > 0 || passed == 0
		}'
}

case $2 in
host)
	rm -f "$results"/host-*.tap
	run_on_host
	summarize "$results"/host-*.tap
	;;
guest)
	rm -f "$results"/guest-*.tap
	run_in_guests
	summarize "$results"/guest-*.tap
	;;
summary) summarize "$results"/*.tap ;;
*) exit 2 ;;
esac
