# Made-up windows of a fleet, under the names that agents give them.
# shellcheck shell=bash

# window_path HOST NUMBER: window 0 begins at @6000, and each lasts a minute.
window_path() {
	TZ=UTC0 printf 'fleet/h%d/window-%(%Y%m%dT%H%M%SZ)T-%016x-%06d.tally' "$1" $((6000 + 60 * $2)) "$1" "$2"
}

# make_fleet HOSTS WINDOWS: each window has 11 samples, of which one names its host and number.
make_fleet() {
	local host number
	for ((host = 1; host <= $1; host++)); do
		mkdir -p "fleet/h$host"
		for ((number = 0; number < $2; number++)); do
			made_up "$(window_path $host $number)" $((6000 + 60 * number)) $host $number $number <<-EOF
				10 1 1 $host main start common
				1 2 2 $host thread$number start middle only_${host}_$number
			EOF
		done
	done
}

merge() {
	"$TALLYPROF" merge -o "$@"
}
