#!/usr/bin/env bats
# The wall clock is stepped under a recording.
# shellcheck disable=SC2154

load ../helpers
load ../agent

YEAR=$((365 * 86400))

setup_file() {
	echo $((EPOCHSECONDS - $(cut -d. -f1 /proc/uptime))) >"$BATS_FILE_TMPDIR/booted"
}

teardown_file() {
	date -s "@$(($(cat "$BATS_FILE_TMPDIR/booted") + $(cut -d. -f1 /proc/uptime)))"
}

has_windows_of_year() {
	(($(find spool -name "window-$1*" | wc -l) >= 2))
}

# bats test_tags=one-guest
@test "steps of the clock re-date the agent's windows, expire none, and bend no duration or timeline" {
	date -s '2030-06-01 12:00:00'
	start sleep 600
	target=$pid
	start "$TALLYPROF" record -p "$target" --timeline=100ms --frame-pointers --ready ready
	recorder=$pid
	start_agent --window 1 --compact 1000d --frame-pointers --no-load
	eventually test -e ready
	eventually has_windows_of_year 2030
	for year in 2040 2020; do
		date -s "$year-06-01 12:00:00"
		eventually has_windows_of_year $year
	done
	kill "$recorder"
	wait "$recorder"
	stop_agent
	holds ".end_ns - .start_ns < 600e9 and .duration_ns <= .end_ns - .start_ns and
		(.start_ns / 1e9 / $YEAR | floor) == 60 and .timeline.tracks >= 2 and .timeline.period_ns == 1e8"
	holds '([.windows[] | .last - .first + 1] | add) == ([.windows[].last] | max) + 1 and
		.duration_ns < 600e9' spool
	holds '.end_ns - .start_ns < 60e9' "$(find spool -name 'window-2020*' | sort | head -n 1)"
}
