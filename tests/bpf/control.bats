#!/usr/bin/env bats
# Keeping log-in and warm-up out of a profile, and recording through a pipe.
# bats file_tags=any-kernel
# shellcheck disable=SC2016

load ../helpers

setup_file() {
	need_bpf
}

@test "-D leaves out the start, and -d counts from there" {
	record -D 1 -d 500ms --ready began -- \
		bash -c '"$0" 50 a; until [[ -e began ]]; do sleep 0.01; done; exec "$0" 600000 b' "$WORKLOADS/spin"
	fold
	between 0 "$(count hot_a)" 0
	between 10 "$(count hot_b)" 1000
	holds '.duration_ns >= 5e8 and .duration_ns < 9e8'
}

@test "--control obeys perf's words, and answers as perf does" {
	mkfifo ctl ack
	record -D -1 --control fifo:ctl,ack -- bash -c '
		exec 7>ctl 8<ack
		ask() { printf "$1" >&7; head -c 5 <&8 >>answers; }
		"$0" 300 a; ask "enable\n\0"
		"$0" 300 b; ask disable
		"$0" 300 a; sleep 1; ask "nonsense\nping\r\n"; ask "stop\n"
		exec sleep 600' "$WORKLOADS/spin"
	fold
	between 0 "$(count hot_a)" 0
	between $((HZ / 5)) "$(count hot_b)" $((HZ / 2))
	holds '.duration_ns < .end_ns - .start_ns - 1.5e9 and .expected < 1.3 * .taken'
	printf 'ack\n\0%.0s' 1 2 3 | cmp -n 15 - answers
}

@test "signals start and pause it, and --ready tells whom to send them" {
	record --paused --ready who -- bash -c '
		"$0" 200 a; kill -USR1 "$(<who)"; sleep 0.3
		"$0" 300 b; kill -USR2 "$(<who)"; sleep 0.3
		"$0" 200 a' "$WORKLOADS/spin"
	fold
	between 0 "$(count hot_a)" 0
	between $((HZ / 5)) "$(count hot_b)" $((HZ / 2))
}

@test "two recordings go through pipes at once, and leave no file" {
	start "$WORKLOADS/spin" 600000
	mkdir device
	through_pipe() { (cd device && TMPDIR=. record -p "$pid" -d 1 -o - </dev/null 2>"../$1.log") | cat >"$1.tally"; }
	through_pipe one &
	through_pipe two
	wait $!
	for name in one two; do
		accounts_balance $name.tally
		grep -x 'tallyprof: sampling' $name.log
	done
	[[ ! $(ls -A device) ]]
}

@test "when the reader goes away, the recording ends, and leaves the target running and no file" {
	start "$WORKLOADS/spin" 600000
	mkdir device
	TMPDIR=device run -1 bash -o pipefail -c '"$0" record -p $1 -d 1h -o - | sleep 1' "$TALLYPROF" "$pid"
	says "reader has gone"
	kill -0 "$pid"
	[[ ! $(ls -A device) ]]
}
