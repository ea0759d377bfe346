#!/usr/bin/env bats
# Keeping log-in and warm-up out of a profile, and recording through a pipe.
# bats file_tags=any-kernel
# shellcheck disable=SC2016,SC2034,SC2154

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

@test "-D leaves out the start" {
	mkfifo ctl ack
	open_orders app
	start "${RECORD_FAULTS[@]}" -D 1h --control fifo:ctl,ack -- \
		"$FAULTS" - <>app.in 1<>app.out
	recorder=$pid
	order app a=300
	tell_recorder enable
	finish_recorded app b=100
	counts_a_and_b 0 100
}

@test "sampling begins when -D is over, and -d counts from there" {
	serve app
	start_counting profile.tally -D 300ms -p "$pid"
	finish_recorded app b=100
	counts_a_and_b 0 100
	record -D 300ms -d 200ms -p $$
	holds '.duration_ns >= 2e8 and .end_ns - .start_ns >= .duration_ns + 3e8'
}

@test "--control obeys perf's words, and answers as perf does" {
	mkfifo ctl ack
	record_faults -D -1 --control fifo:ctl,ack --map-size 8M -- bash -c '
		exec 7>ctl 8<ack
		ask() { printf "$1" >&7; head -c 5 <&8 >>answers; }
		"$0" a=300; ask "enable\n\0"
		"$0" b=100; ask disable
		"$0" a=300; sleep 0.3; ask "nonsense\nping\r\n"; ask "stop\n"
		exec sleep 600' "$FAULTS"
	fold
	counts_only 100 '.*;hot_b'
	holds '.duration_ns < .end_ns - .start_ns - 3e8'
	printf 'ack\n\0%.0s' 1 2 3 | cmp -n 15 - answers
}

@test "signals start and pause it, and --ready tells whom to send them" {
	mkfifo ctl ack
	serve app
	start "${RECORD_FAULTS[@]}" --paused --ready ready --control fifo:ctl,ack -p "$pid"
	recorder=$pid
	eventually test -e ready
	order app a=300
	kill -USR1 "$(<ready)"
	sync_recorder
	order app b=100
	kill -USR2 "$(<ready)"
	sync_recorder
	finish_recorded app a=300
	counts_a_and_b 0 100
}

@test "two recordings go through pipes at once, and leave no file" {
	serve app
	target=$pid
	mkdir device
	through_pipe() { (cd device && TMPDIR=. record_faults -p "$target" -o - </dev/null 2>"../$1.log") | cat >"$1.tally"; }
	for name in one two; do
		start through_pipe $name
		eventually grep -sx 'tallyprof: sampling' $name.log
	done
	order app a=300 exit
	wait "${started[@]}"
	for name in one two; do
		fold $name.tally
		counts_a_and_b 300 0
	done
	[[ ! $(ls -A device) ]]
}

@test "when the reader goes away, the recording ends, and leaves the target running and no file" {
	start "$WORKLOADS/spin" 600000
	mkdir device
	TMPDIR=device run -1 bash -o pipefail -c '"$0" record -p $1 -d 1h --ready ready -o - | until [[ -e ready ]]; do sleep 0.1; done' "$TALLYPROF" "$pid"
	says "reader has gone"
	kill -0 "$pid"
	[[ ! $(ls -A device) ]]
}
