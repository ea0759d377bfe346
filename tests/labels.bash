# What the tests of labels share.
# shellcheck shell=bash disable=SC2154

need_no_unit() {
	! grep -qE '^0::.*(\.service(/|$)|pod)' <(sed 's/user@[0-9]*\.service//' /proc/self/cgroup) ||
		skip "the tests run in a systemd service or a pod, which names all of their processes"
}

# rows_by DIMENSION ARGUMENT...: the names in that table of a report, sorted.
rows_by() {
	"$TALLYPROF" report --json -n 100000 --by "$@" | "$JQ" -r ".by.$1[].name" | LC_ALL=C sort
}

is_same() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\ngot: %s\n' "$1" "$2"
	return 1
}

# labels_are LINES ARGUMENT...: the sets of labels, without `host`.
labels_are() {
	is_same "$1" "$(rows_by labels --drop host "${@:2}")"
}

# services_are WORDS [FILTER...]: those of profile.tally.
services_are() {
	is_same "$1" "$(rows_by labels "${@:2}" profile.tally | sed 's/.*service=//' | uniq | paste -sd' ')"
}

processes_with() {
	rows_by process "$@" profile.tally | wc -l
}

newest_program() {
	cat "/proc/$agent"/fdinfo/* 2>/dev/null | awk '/^prog_id/ { print $2 }' | sort -n | tail -n 1
}

has_newer_program() {
	(($(newest_program) > $1))
}

# Sends the agent SIGHUP, and returns once the new programs have sampled a whole window.
restart_sampling() {
	local before
	before=$(newest_program)
	kill -HUP "$agent"
	eventually has_newer_program "$before"
	await_whole_window
}
