#!/usr/bin/env bats
# `report` and the filters, on captures whose answers are known.

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	made_up profile.tally 1000 <<-EOF
		2000 1 1 10 main start parse
		6000 8 8 10 worker start solve solve
		2000 16 48 20 other start wait
	EOF
}

@test "functions have self and total shares and their load; recursion counts once" {
	reports 'function("solve") | .self.share == 0.6 and .total.share == 0.6 and .self.running == 8' profile.tally
	reports 'function("start") | .self.share == 0 and .total.share == 1 and .total.running == 8.2' profile.tally
	reports '.by.function[0] | .name == "parse" and (.self.share | near(2 / 2.875; 0.001))' --real-time profile.tally
}

@test "the histograms and their averages; a starved process is called that" {
	reports '.load | .mean_in_cpu_time == 8.2 and (.mean_in_real_time | near(10 / 2.875; 0.001)) and
		[.histogram[] | .load, .cpu_share, .runnable] == [1, 0.2, 1, 8, 0.6, 8, 16, 0.2, 48]' profile.tally
	run -0 "$TALLYPROF" report --pid 20 profile.tally
	says "Starved of CPUs: 48.00 threads could run and 16.00 did"
	says "9-16"
	reports '.load.starved == false' --pid 10 profile.tally
}

@test "breakdowns by process, thread, binary, cgroup, labels and line" {
	reports '[.by[][0] | .name, .self.share] == ["made (10)", 0.8, "worker", 0.6, "/bin/made", 1,
		"/group/10", 0.8, "host=h10 service=made", 0.8]' --by process,thread --by binary,cgroup,labels profile.tally
	two_units gcc app
	capture_everywhere app lines.tally '<mix_there'
	reports 'any(.by.line[]; .name == "mixer.h:6 mix_step" and .self.share > 0)' --by line lines.tally
}

@test "each filter selects, and the rest is counted" {
	while read -r samples filter; do
		# shellcheck disable=SC2086
		reports ".samples == $samples and .filtered == 10000 - $samples" $filter profile.tally
	done <<-EOF
		2000 --load 1
		6000 --load 2-8
		2000 --load 9-
		8000 --pid 10,30
		6000 --comm wor?er
		10000 --comm made
		2000 --cgroup /group/20/
		10000 --cgroup /group
		8000 --label host=h10 --label service=made
		10000 --label host=h10 --label host=h20
		10000 --since @1030 --until 1970-01-02
	EOF
	run -1 "$TALLYPROF" report --cgroup /group/2 profile.tally
	says "the filters leave none of the 10000 samples"
	run -1 "$TALLYPROF" report --since 1970-01-01T01:17:40+01:00 profile.tally
	says "no input was recorded between"
	run -2 "$TALLYPROF" report --load 10-12 profile.tally
	says "9-16"
}

@test "folded stacks in real time are microseconds, and load frames are the root" {
	fold profile.tally --real-time --load-frames
	diff - folded <<-EOF
		main;LOAD 1;start;parse 2000000
		other;LOAD 9-16;start;wait 125000
		worker;LOAD 8;start;solve;solve 750000
	EOF
}

@test "a capture without load counts refuses what needs them" {
	made_up bare.tally <<<"5 0 0 1 main f"
	"$TALLYPROF" report bare.tally
	for option in --real-time --load-frames --load=1 --skip-init; do
		run -1 "$TALLYPROF" report $option bare.tally
		says "record again"
	done
}

@test "--base shows what grew, what shrank and what has gone" {
	made_up later.tally <<<$'1000 1 1 11 main start parse\n1000 8 8 11 worker start solve'
	reports '[.by.function[] | .name, .growth] == ["parse", 0.3, "start", 0, "solve", -0.1, "wait", -0.2]' \
		--base profile.tally later.tally
	run -0 "$TALLYPROF" report --base profile.tally later.tally
	[[ $output =~ Grew.*\+30.0.*parse.*Shrank.*-20.0.*wait ]]
}

@test "it fits 80 columns, and has colour only on a terminal" {
	made_up long.tally <<<"5 1 9 1 $(printf 'é%.0s' {1..99}) $(printf 'x%.0s' {1..300})"$'\e[31m\xff|;'
	for base in "" --base=profile.tally; do
		"$TALLYPROF" report $base --by function,thread,process long.tally >text
		between 60 "$(LC_ALL=C.UTF-8 wc -L <text)" 80
		run ! grep $'\e' text
	done
	TERM=xterm script -qec "$TALLYPROF report profile.tally" /dev/null </dev/null | grep -q $'\e\\[1m'
	NO_COLOR=1 TERM=xterm script -qec "$TALLYPROF report profile.tally" /dev/null </dev/null >text
	run ! grep $'\e' text
}
