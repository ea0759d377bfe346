#!/usr/bin/env bats
# Look-ahead never reads a device. The x86 guests have a card on which a read can be seen.

load ../helpers
load ../exact

# bats test_tags=gate-guest
@test "a register that clears when it is read keeps its value, and traces end before it" {
	card=$(dirname "$(grep -l 0x100e /sys/bus/pci/devices/*/device)")/resource0
	"$BUILD/tests/tools/replay_traces" 7 1000000 "$WORKLOADS/device-static" "$card" 10 >traces
	grep -qx stolen=0 traces
	grep -q ' wrong=0 ' traces
	between 10 "$(awk '/^device_memory: device/ { sum += $3 } END { print sum }' traces)" 5000
}
