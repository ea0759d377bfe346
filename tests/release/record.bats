#!/usr/bin/env bats
# Not a test: freeze.sh runs this in a guest, whose kernel has modules and whose paths are nobody's.

load ../helpers

@test "record a capture with every kind of row, and a spool" {
	insmod /overlay.ko
	mkdir lower other merged frozen
	echo text >lower/file
	mount -t overlay -o lowerdir=lower:other none merged
	# shellcheck disable=SC2016
	work=(bash -c '"$0/threads" 2 500; "$0/in_bpf" 500; "$0/faults-static" generated=20000 from=merged/file kernel=5000' "$WORKLOADS")
	"$TALLYPROF" record -F 99 --timeline=100ms --drain-interval 100ms --label env=sample -o timed.tally -- "${work[@]}"
	"$BUILD/tests/tools/replay_branches" branches.tally "$WORKLOADS/faults-static" a=1 >/dev/null
	"$TALLYPROF" merge -o frozen/capture.tally timed.tally branches.tally
	start "$TALLYPROF" agent --dir frozen/spool -p $$ --window 2 2>log
	eventually grep -q ': sampling' log
	"${work[@]}"
	kill "$pid"
	wait "$pid"
	umount merged
	tar -c -C frozen . | base64 | sed 's/^/# capture /' >&3
}
