#!/usr/bin/env bats
# The agent and its directory.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../agent

setup_file() {
	need_bpf
}

@test "windows follow each other without a gap, even across SIGHUP, and SIGTERM writes the last" {
	start_agent --label env=test
	eventually has_windows 2
	kill -HUP "$agent"
	eventually has_windows 5
	stop_agent
	for window in spool/*.tally; do "$TALLYPROF" info --json "$window"; done |
		jq -es 'sort_by(.windows[0].first) | .[0].end_ns == .[1].start_ns and
			[.[].windows[0].first] == [range(length)] and all(.complete)'
	accounts_balance spool
	holds '.samples > 20 and .samples < 1.2 * .expected and .duration_ns > 0.8 * (.end_ns - .start_ns)' spool
	# An emulated CPU that is kept waiting misses most of its periods.
	[[ ${IN_GUEST:-} ]] || holds '.samples > 0.5 * .expected' spool
	fold spool --label env=test --label "host=$(uname -n)"
	between 80 "$(share ';_start;.*;main;spin_main;hot_[ab]$')" 100
}

# bats test_tags=any-kernel
@test "with --dir alone it samples its whole namespace at 19 Hz" {
	unshare --pid --fork --mount-proc bash -c '
		"$0" agent --dir new/spool 2>log &
		until grep -qs ": sampling" log; do sleep 0.1; done
		"$1" 1000; kill $!; wait $!' "$TALLYPROF" "$WORKLOADS/spin"
	holds '.frequency == 19 and .samples > 12 and .target == "all processes"' new/spool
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
	start_agent --max-size 4K --window 100ms
	run -1 "$TALLYPROF" agent --dir spool -p "$target"
	says "another agent is using spool"
	eventually compgen -G 'spool/window-*-000015.tally'
	stop_agent
	between 1 "$(cat spool/[wh]*.tally | wc -c)" 4096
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
	mkdir spool
	unshare --pid --fork --mount-proc bash -ec '
		mount -t tmpfs -o size=256K tmpfs spool
		cat /dev/zero >spool/ballast 2>/dev/null || true
		"$0" agent --dir spool -F 199 --window 200ms 2>log &
		until grep -q "dropped a window: .*No space" log; do sleep 0.1; done
		"$1" 600; rm spool/ballast; "$1" 600; kill $!; wait $!
		"$0" merge -o profile.tally spool' "$TALLYPROF" "$WORKLOADS/spin"
	holds '.lost.not_written > 20 and .samples > 20'
	accounts_balance
}

# bats test_tags=any-kernel
@test "no file stays open: a file system can be unmounted after one window" {
	mkdir private
	unshare --pid --fork --mount-proc bash -ec '
		mount -t tmpfs tmpfs private
		cp "$1" private/spin
		"$0" agent --dir spool -F 199 --window 500ms 2>log &
		until grep -qs ": sampling" log; do sleep 0.1; done
		private/spin 500; rm private/spin; sleep 1
		ls -l /proc/$!/fd | cat - /proc/$!/maps >held
		umount private; kill $!; wait $!' "$TALLYPROF" "$WORKLOADS/spin"
	run ! grep private/spin held
	fold spool
	between 5 "$(count ';hot_[ab]$')" 1000
}

# bats test_tags=any-kernel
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
