#!/usr/bin/env bats
# Whatever happens to tallyprof, its files are whole, its target is unharmed, and its losses are counted.
# FAULT_SEED chooses other moments to kill it, and FAULT_STOP_SECONDS how long it is stopped.
# shellcheck disable=SC2016,SC2154
# bats file_tags=any-kernel

load ../helpers
load ../exact
load ../agent

setup_file() {
	need_bpf
}

# Hidden files too.
all_are_whole() {
	local file
	while read -r file; do
		holds '.taken == .samples + ([.lost[]] | add)' "$file" || return
	done < <(find "$1" -type f)
}

is_running() {
	grep -q '^State:.R' "/proc/$1/status"
}

kill_soon() {
	sleep "0.$(printf %03d $((RANDOM % 400)))"
	kill -KILL "$@"
	wait "$@" || true
}

@test "killed at random moments, record and the agent leave only whole files, and earlier ones as they were" {
	RANDOM=${FAULT_SEED:-1}
	start "$WORKLOADS/spin" 600000
	target=$pid
	mkdir out spool
	made_up out/profile.tally <<<"1 1 1 1 main f"
	for round in 1 2 3 4 5 6; do
		rm -f ready
		start "$TALLYPROF" record -p "$target" --checkpoint 1ms --ready ready -o out/profile.tally
		recorder=$pid
		# A third of the rounds end during start-up.
		if ((round % 3)); then
			start_agent --window 100ms --compact 1000d
			eventually test -e ready
		else
			start "$TALLYPROF" agent --dir spool -p "$target" --compact 1000d
			agent=$pid
		fi
		kill_soon "$recorder" "$agent"
		all_are_whole out
		find spool -name 'window-*' -exec md5sum {} + >>sums
	done
	md5sum -c sums
	all_are_whole spool
	holds '.complete == false' out/profile.tally
	is_running "$target"
}

@test "a command outlives a recorder that is killed" {
	mkfifo go
	start_recording profile.tally -- bash -c 'echo $$ >pid; read -r <go; echo unharmed >result'
	eventually test -s pid
	started+=("$(cat pid)")
	kill_soon "$recorder"
	echo >go
	eventually grep -qs unharmed result
}

@test "a disk that is full or read-only is reported before recording; one that fills later costs no sample" {
	mkdir disk rescue
	export TALLYPROF WORKLOADS TMPDIR=$PWD/rescue
	unshare --mount bash -c '
		mount -t tmpfs -o size=64K tmpfs disk
		echo earlier >disk/profile.tally
		"$TALLYPROF" record -o disk/profile.tally -- bash -c "cat /dev/zero >disk/ballast; $WORKLOADS/spin 300"
		echo "status $?"
		"$TALLYPROF" record -o disk/new.tally -- touch ran
		mount -o remount,ro disk
		"$TALLYPROF" record -o disk/new.tally -- touch ran
		"$TALLYPROF" agent --dir disk -p $$
		echo "$(ls -A disk | xargs): $(cat disk/profile.tally)"' >log 2>&1
	run cat log
	says "cannot write disk/profile.tally: write: No space left on device"$'\nstatus 1'
	says "the samples are saved in $TMPDIR/"
	says "cannot write disk/new.tally: write: No space left on device; choose another place with -o"
	says "cannot write disk/new.tally: create a file in disk: Read-only file system"
	says "--dir disk: Read-only file system"
	says "ballast profile.tally: earlier"
	holds '.complete and .samples > 20 and .taken == .samples' rescue
	run -1 bash -c '"$TALLYPROF" record -o - -- touch ran 1</dev/null'
	says "cannot write standard output"
	[[ ! -e ran ]]
}

# A map of 4K has 8 slots. With the two of its rehearsal, the order takes 1,002 faults.
@test "while they are stopped the target runs on, and what finds no room is counted as lost" {
	start_counting_agent --map-size 4K
	start_counting profile.tally -p "$target" --map-size 4K
	freeze "$recorder" "$agent"
	sleep "${FAULT_STOP_SECONDS:-0}"
	order app paths=1000
	kill -CONT "$recorder" "$agent"
	stop_counting
	stop_agent
	for capture in profile.tally spool; do
		holds '.complete and .taken == 1002 and .samples == 8 and .lost.map_full == 994' $capture
	done
	order app
}

@test "binaries that are truncated while they are read cost only their own names" {
	RANDOM=${FAULT_SEED:-1}
	size=$(stat -c %s "$FAULTS")
	for copy in {1..40}; do
		"$WORKLOADS/vary" "$FAULTS" "copy$copy"
		echo "./copy$copy as=copy a=$((copy % 5 * 1000)); truncate -s $((RANDOM * size / 32768)) copy$copy"
	done >script
	echo "exec $FAULTS -" >>script
	serve_recorded app --map-size 16M -- bash -e script
	await_tables app
	finish_recorded app a=300 b=100
	accounts_balance
	counts_a_and_b 300 100
	counts_only 80000 '.*;(hot_a|copy[0-9]+\+0x[0-9a-f]+)' copy
}

@test "in a storm of forks and execs every process is followed, and every sample is accounted for" {
	record_faults --timeline --map-size 64M -- bash -c '
		for _ in 1 2 3 4; do "$0/repeat" 400 "$0/faults-static" a=1 & storms+=($!); done
		for storm in "${storms[@]}"; do wait "$storm" || exit; done; "$0/faults" b=100' "$WORKLOADS"
	accounts_balance
	holds '.unfollowed_tasks == 0 and .timeline.tracks > 1600'
	# The counts of load have not drifted.
	reports 'function("hot_a").self.samples == 1600 and
		(function("hot_b").self | .samples == 100 and .running == 1 and .runnable == 1)' --comm counted profile.tally
}

@test "root follows no link or FIFO that another user has planted, and its captures are private" {
	mkdir -m 1777 shared
	mkdir secret
	echo precious >secret/file
	mkfifo secret/fifo shared/pipe
	ln -s ../secret shared/folder
	ln -s ../secret/fifo shared/control
	for name in profile.tally ready; do ln -s ../secret/file shared/$name; done
	chown -h 4321 shared/*
	ln -s folder shared/ours
	for options in "-o shared/folder/file" "-o shared/ours/file" "-o shared/pipe" "--ready shared/folder/file" \
		"--control fifo:shared/control" "--control fifo:shared/pipe"; do
		# shellcheck disable=SC2086
		run -1 "$TALLYPROF" record $options -- true
		says "that user 4321 has put in a shared directory"
	done
	for folder in shared/folder shared/folder/new; do
		run -1 "$TALLYPROF" agent --dir $folder -p $$
		says "folder is a link that user 4321 has put in a shared directory"
	done

	umask 0
	record -o shared/profile.tally --ready shared/ready -- true
	# A link of our own is followed, as systemd's StateDirectory needs.
	mkdir -m 777 shared/real
	ln -s shared/real spool
	ln -s ../../secret/file spool/trial
	start_agent
	stop_agent
	[[ $(stat -c '%a %F' shared/profile.tally spool/*.tally | sort -u) == "600 regular file" ]]
	[[ $(ls -A secret) == $'fifo\nfile' && $(cat secret/file) == precious ]]
}
