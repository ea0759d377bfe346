#!/usr/bin/env bats
# Real interpreters, whose samples are labelled with what they run.
# shellcheck disable=SC2016,SC2034,SC2154

load ../helpers
load ../exact
load ../agent
load ../labels

setup_file() {
	need_bpf
}

@test "Python, Node.js and Perl are named after their script or module, and never after code" {
	need_no_unit
	mkdir shop
	echo 'pass' | tee job.py >shop/__main__.py
	echo 'process.title = "sesame"' >server.js
	printf '#!/usr/bin/perl -w\n$0 = "sesame"; fork or exit; wait' >report
	chmod +x report
	record_faults --map-size 16M -- bash -c '/usr/bin/python3 -W ignore job.py sesame; /usr/bin/python3 -Bm shop sesame
		node -r fs server.js sesame; ./report sesame; perl -le 1 sesame; :'
	services_are 'bash job.py perl report server.js shop' --label 'service=[!t]*' # not tallyprof, before its exec
	between 2 "$(processes_with --label service=report)" 2
}

@test "a server that has overwritten its arguments keeps its name, for its workers and across SIGHUP" {
	need_no_unit
	echo '$0 = "worker sesame"; $| = 1; while (<STDIN>) { fork or exit; wait; print $/ }' >pool.pl
	{ echo '#!/usr/bin/perl' && cat pool.pl; } >older
	chmod +x older
	open_orders pool older
	serve parent bash -c 'run() { "${@:2}" <>"$1.in" 1<>"$1.out" & echo $! >>pids; }
		run older ./older
		while read -r line; do [[ ! $line ]] || run pool perl pool.pl; echo; done'
	target=$pid
	order older
	local wrapper=("${FAULTS_FOR_TIME[@]}")
	start_agent
	order parent spawn
	mapfile -t -O "${#started[@]}" started <pids
	order pool
	restart_sampling
	order pool
	order older
	stop_agent
	"$TALLYPROF" merge -o profile.tally spool
	services_are 'older pool.pl' --comm 'worker*'
}
