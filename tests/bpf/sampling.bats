#!/usr/bin/env bats
# The counts are right, and each sample is accounted for.

load ../helpers

setup_file() {
	need_bpf
}

@test "two functions that use CPU 3:1 get 3:1, under their callers" {
	record -- "$WORKLOADS/spin" $((1200000 / HZ))
	fold
	between 69 "$(share ';main;spin_main;hot_a$' ';hot_[ab]$')" 81
	between 19 "$(share ';main;spin_main;hot_b$' ';hot_[ab]$')" 31
	accounts_balance
}

# A virtual CPU that its host keeps waiting gains CPU time and misses periods, so a low count has three tries.
@test "samples match CPU time x rate within 5%, and so does the number expected" {
	for _ in 1 2 3; do
		"$TALLYPROF" record -F 99 -- "$WORKLOADS/spin" 3000
		fold
		(($(count ';spin_main') < 282)) || break
	done
	between 282 "$(count ';spin_main')" 312
	# In a guest, starting the program takes up to 2 s of CPU time more.
	between 282 "$(info .expected)" "$([[ ${IN_GUEST:-} ]] && echo 512 || echo 312)"
	holds '.event == "cpu-clock" and .frequency == 99 and .period == 10101010'
}

# Statically linked: on a virtual machine 7% of so short a life goes to the stripped ld.so.
# bats test_tags=any-kernel
@test "of the samples in 300 processes of 5 ms each, 95% have a named leaf" {
	record -- "$WORKLOADS/repeat" 300 "$WORKLOADS/spin-static" 5
	fold
	between $((HZ / 2)) "$(count '^spin')" $((HZ * 60))
	between 0 "$(share '^spin.*\+0x[0-9a-f]+(_\[k\])?$' '^spin')" 4
	holds '.expected > 0.8 * .taken'
}

@test "with a drain every 50 ms, taken = recorded and nothing is lost" {
	record --drain-interval 50ms -- "$WORKLOADS/threads" 2 2000
	accounts_balance
	holds '.lost.map_full == 0'
}

# bats test_tags=any-kernel
@test "with tiny maps, taken = recorded + lost, and the losses are shown" {
	# shellcheck disable=SC2016
	run -0 "$TALLYPROF" record -F $((HZ * 4)) --map-size 1K -- \
		bash -c 'kill -STOP $PPID; "$0" 300; kill -CONT $PPID; "$0" 300' "$WORKLOADS/paths"
	says "$(info .taken) taken = $(info .samples) recorded + $(info .lost.map_full) lost (map_full"
	says --map-size
	accounts_balance
	holds '.lost.map_full > 0'
}

# The map holds 128 stacks. In the guest a drain may come too late.
# bats test_tags=any-kernel
@test "a half-full map is drained early" {
	record --map-size 32K --drain-interval 1h -- "$WORKLOADS/paths" $((900000 / HZ))
	holds '.stacks > 400 and .lost.map_full < 0.15 * .taken'
	accounts_balance
}

# bats test_tags=any-kernel
@test "among 16,384 call paths the hot one has its share, and no caller is invented" {
	record -- "$WORKLOADS/paths" $((1500000 / HZ))
	fold
	between 44 "$(share ';main;walk(;left;right){7};leaf$' ';leaf$')" 56
	between 99 "$(share ';main;walk(;left|;right){14};leaf$' ';leaf$')" 100
}

# bats test_tags=any-kernel
@test "at the memory limit the coldest stacks keep leaf and caller, and the totals stay" {
	run -0 record --memory-limit 48K --drain-interval 200ms -- "$WORKLOADS/paths" $((900000 / HZ))
	says "memory limit"
	accounts_balance
	holds '.cut.memory_limit > 0'
	fold
	between 1 "$(count '^paths;\[cut:memory_limit\];(left|right);leaf$')" "$(info .cut.memory_limit)"
	between 99 "$(share ';(left|right);leaf$' ';leaf$')" 100
}

# bats test_tags=any-kernel
@test "the size of a capture follows its stacks, and not its samples" {
	"$TALLYPROF" record -F $((HZ * 2)) -- "$WORKLOADS/spin" 2000
	holds '.stacks * 10 < .samples'
	between 100 "$(wc -c <profile.tally)" 8000
}

@test "threads are counted as running even if the kernel does not report the switch to them" {
	"$BUILD/tests/tools/miss_switches" profile.tally "$WORKLOADS/threads" 2 500
	holds '([.load[] | select(.running > 1).samples] | add) > .samples / 2'
}

@test "a sample in the kernel has the kernel's frames below the program's" {
	record -d 1 -- dd if=/dev/zero of=/dev/null bs=1M
	fold
	between 50 "$(share '^dd;.*[^]];(entry_SYSCALL|el0t_64_sync)[^;]*_\[k\];.*vfs_read_\[k\]')" 100
}

# bats test_tags=any-kernel
@test "-e samples another event, and unlike events are not summed" {
	"$TALLYPROF" record -e page-faults -c 1 -o faults.tally -- "$WORKLOADS/spin" 1
	holds '.event == "page-faults" and .period == 1 and .samples > 20' faults.tally
	accounts_balance faults.tally
	record -- "$WORKLOADS/spin" 200
	run -1 "$TALLYPROF" export -f folded profile.tally faults.tally
	says ", which cannot be added to "
}

# bats test_tags=any-kernel
@test "-e cycles samples cycles, or says that there is no such counter" {
	if "$TALLYPROF" doctor | grep -q '^ok *PMU'; then
		record -e cycles -- "$WORKLOADS/spin" 1000
		fold
		between 65 "$(share ';hot_a$' ';hot_[ab]$')" 85
	else
		run -1 record -e cycles -- "$WORKLOADS/spin" 1
		says "no counter for cycles"
	fi
}

