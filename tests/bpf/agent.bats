#!/usr/bin/env bats
# The agent and its directory.
# shellcheck disable=SC2016,SC2034,SC2154

load ../helpers
load ../exact
load ../agent

setup_file() {
	need_bpf
}

@test "each sample is in exactly one window, also across SIGHUP, and SIGTERM writes the last" {
	start_counting_agent --label env=test --window 100ms
	for _ in 1 2 3; do order app a=10000; done
	kill -HUP "$agent"
	await_whole_window
	order app b=100
	stop_agent
	for window in spool/*.tally; do "$TALLYPROF" info --json "$window"; done |
		"$JQ" -es 'sort_by(.windows[0].first) | .[0].end_ns == .[1].start_ns and
			[.[].windows[0].first] == [range(length)] and all(.complete)'
	holds '.taken == 30108 and .samples == 30108 and .duration_ns <= .end_ns - .start_ns + 1e6' spool
	fold spool --label env=test --label "host=$(uname -n)"
	counts_a_and_b 30000 100
}

# bats test_tags=any-kernel
@test "with --dir alone it samples its whole namespace at 19 Hz" {
	unshare --pid --fork --mount-proc bash -c '
		"$@" agent --dir new/spool 2>log &
		until grep -qs ": sampling" log; do sleep 0.1; done
		"$0" a=300; kill $!; wait $!' "$FAULTS" "${FAULTS_FOR_TIME[@]}" "$TALLYPROF"
	holds '.frequency == 19 and .target == "all processes"' new/spool
	fold new/spool
	counts_only 300 '.*;hot_a'
}

# bats test_tags=any-kernel
@test "a config file has the flags' names; flags override it, and an unknown key gets its line" {
	printf '\xef\xbb\xbf# ours\r\nfrequency = 7\r\nlabel = "team=a # b"\r\n\r\nno-load = yes # cheap\r\n' >agent.conf
	start_agent --config agent.conf
	eventually has_windows 1
	stop_agent
	holds ".frequency == $HZ and .load == []" spool
	fold spool --label 'team=a # b'
	echo 'windw = 5' >>agent.conf
	run -2 "$TALLYPROF" agent --dir other --config agent.conf
	says "agent.conf: line 6: 'windw' is not a key"
}

# bats test_tags=any-kernel
@test "retention by size and by age spares other files, and one directory takes one agent" {
	mkdir spool
	made_up spool/mine.tally <<<"1 1 1 1 main f"
	cp spool/mine.tally spool/hour-20010101T000000Z.tally
	start_counting_agent --max-size 2K --window 100ms
	run -1 "$TALLYPROF" agent --dir spool -p "$target"
	says "another agent is using spool"
	has_reached_20() { find spool -name 'window-*' | grep -qv -e '-0000[01].\.tally'; }
	eventually has_reached_20
	stop_agent
	between 1 "$(cat spool/[wh]*.tally | wc -c)" 2048
	[[ -e spool/mine.tally && ! -e spool/hour-20010101T000000Z.tally ]]
}

# bats test_tags=any-kernel
@test "compaction keeps every sample, and so does a crash between writing the hour and removing its windows" {
	start_agent --compact 1000d
	eventually has_windows 8
	stop_agent
	cp -r spool before
	run=$(info '.windows[0].run' before)
	for _ in compact "again, as if the windows had not been removed"; do
		cp before/*.tally spool
		start_agent --compact 2s --window 100ms
		eventually bash -c '! compgen -G "spool/window-*-$0-*" >/dev/null' "$run"
		stop_agent
		holds ".windows[] | select(.run == \"$run\") | .first == 0 and .last == $(info '[.windows[].last] | max' before)" \
			<("$TALLYPROF" merge -o - spool)
		accounts_balance spool
		holds '.duration_ns <= .end_ns - .start_ns + 1e6' spool
	done
}

# bats test_tags=any-kernel
@test "a full disk drops windows and counts their samples, and sampling goes on" {
	has_dropped() { (($(grep -c 'dropped a window: .*No space' log) >= $1)); }
	mkdir spool
	wrapper=(unshare --mount bash -c 'mount -t tmpfs -o size=1M tmpfs spool; cat /dev/zero >spool/ballast 2>/dev/null; exec "$@"' -)
	start_counting_agent --window 100ms
	order app a=300
	eventually has_dropped $(($(grep -c dropped log) + 2))
	# This keeps the agent's mount alive after it has ended.
	start nsenter -t "$agent" -m -w sleep 600
	eventually grep -q sleep "/proc/$pid/comm"
	rm "/proc/$pid/cwd/spool/ballast"
	order app b=100
	stop_agent
	cp -r "/proc/$pid/cwd/spool" saved
	holds '.lost.not_written == 302 and .samples == 102 and .taken == 404' saved
}

# bats test_tags=any-kernel
@test "no file stays open: a file system can be unmounted after one window" {
	mkdir private
	open_orders app
	start unshare --pid --fork --mount-proc --kill-child bash -ec '
		mount -t tmpfs tmpfs private
		cp "$0" private/app
		"$@" agent --dir spool --window 200ms 2>log &
		until grep -qs ": sampling" log; do sleep 0.1; done
		private/app - <>app.in 1<>app.out
		until umount private 2>/dev/null; do sleep 0.1; done
		kill $!; wait $!; touch unmounted' "$FAULTS" "${FAULTS_FOR_TIME[@]}" "$TALLYPROF"
	order app a=300
	await_whole_window
	order app exit
	eventually test -e unmounted
	fold spool
	counts_only 300 '.*;hot_a'
}

# bats test_tags=any-kernel,statistical
@test "over 800 distinct binaries, some malformed, memory levels off and names do not decay" {
	[[ ! ${IN_GUEST:-} ]] || skip "too slow under emulation"
	unshare --pid --fork --mount-proc bash -ec '
		"$1" 600000 &
		"$0" agent --dir spool -F 2000 --window 200ms --unwind-memory 2M 2>log &
		until grep -qs ": sampling" log; do sleep 0.1; done
		for i in {1..800}; do
			"$2" "$1" "copy$i" $((i % 10 == 0)); "./copy$i" 2; rm "copy$i"
			((i % 200)) || awk -v fds="$(ls /proc/$!/fd | wc -l)" "/^RssAnon/ { print \$2, fds }" /proc/$!/status >>sizes
		done
		sleep 0.5; kill $!; wait $!' "$TALLYPROF" "$WORKLOADS/spin" "$WORKLOADS/vary"
	cat sizes
	awk 'NR == 2 { memory = $1; fds = $2 } END { exit $1 > 1.25 * memory + 2000 || $2 > fds + 30 }' sizes
	holds '.unwind_tables.peak_bytes <= 2097152 and (.binaries | length) > 400' spool
	fold "$(find spool -name 'window-*' | sort | tail -n 2 | head -n 1)"
	between 90 "$(share ';_start;.*;spin_main;hot_[ab](;|$)' '^spin;')" 100
}

# bats test_tags=any-kernel
@test "under nohup the agent still takes SIGHUP" {
	sampler() { cat "/proc/$pid"/fdinfo/* 2>/dev/null | awk '/^prog_id/ { print $2 }' | sort -n | tail -n 1; }
	is_replaced() { (($(sampler) > first)); }
	start nohup "$TALLYPROF" agent --dir spool -p $$ 2>log
	eventually grep -q ': sampling' log
	first=$(sampler)
	kill -HUP "$pid"
	eventually is_replaced
}
