#!/usr/bin/env bats
# The shipped unit and config file, in a guest whose first process is systemd.
# shellcheck disable=SC2016

load ../helpers

SPOOL=/var/lib/tallyprof/
SECRETS=/etc/tallyprof/secrets

setup_file() {
	systemd-sysusers /deploy/tallyprof.sysusers
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || journalctl -o short-monotonic -n 20
	systemctl stop tallyprof calc
	rm -rf "${SPOOL:?}"/*
}

# configure LINE...: adds them to the shipped config file.
configure() {
	printf '%s\n' "$(</deploy/agent.conf)" "frequency = $HZ" "$@" >/etc/tallyprof/agent.conf
}

# property NAME: of the agent's unit.
property() {
	systemctl show --value -p "$1" tallyprof
}

# restart_calc a|b: from now on, that unit spins in hot_a or hot_b.
restart_calc() {
	echo "FUNCTION=$1" >/run/calc.env
	systemctl restart calc
}

# has_stack SERVICE PATTERN
has_stack() {
	fold "$SPOOL" --label "service=$1" 2>/dev/null && grep -qE "$2" folded
}

stops_cleanly() {
	systemctl stop tallyprof
	[[ $(property Result) == success && $(property ExecMainStatus) == 0 ]]
}

@test "it labels and names another unit's samples, through that unit's restart and its own reload" {
	configure 'window = 1s'
	restart_calc a
	systemctl start tallyprof
	agent=$(property MainPID)
	[[ $(stat -c %u "/proc/$agent") == "$(id -u tallyprof)" ]]
	eventually has_stack calc '^engine;_start;.*;spin_main;hot_a '
	restart_calc b
	eventually has_stack calc '^engine;_start;.*;spin_main;hot_b '
	systemctl stop calc

	maps() { grep -sh map_id "/proc/$agent"/fdinfo/* | sort -k 2n | head -n 1; }
	has_new_maps() { [[ $(maps) != "$old_maps" ]]; }
	old_maps=$(maps)
	systemctl reload tallyprof
	eventually has_new_maps
	systemd-run -u jit -p DynamicUser=yes -p Nice=10 -p StandardOutput=null \
		/bin/sh -c "/busybox/yes generated=2000 | $WORKLOADS/faults -"
	eventually has_stack jit ';run_code;generated loop;.*_\[k\]'
	systemctl stop jit
	[[ $(property MainPID) == "$agent" ]]
	stops_cleanly
	journalctl -o cat -t tallyprof >log
	grep 'sampling all processes' log
	run ! grep -iE 'not permitted|not implemented|denied|forbids|without CAP_|could not be read' log
}

@test "with --cgroup, it follows that unit through a restart" {
	configure 'window = 1s' 'cgroup = /system.slice/calc.service'
	restart_calc a
	systemctl start tallyprof
	agent=$(property MainPID)
	eventually has_stack calc ';hot_a '
	restart_calc b
	eventually has_stack calc ';hot_b '
	[[ $(property MainPID) == "$agent" ]]
	systemctl stop calc
	stops_cleanly
}

@test "it is sampling once it is ready, feeds the watchdog while idle, and writes its last window" {
	configure 'window = 1h'
	mkdir -p /run/systemd/system/tallyprof.service.d
	printf '%s\n' '[Service]' WatchdogSec=20 >/run/systemd/system/tallyprof.service.d/watchdog.conf
	systemctl daemon-reload
	systemctl start tallyprof
	ready_at=$(property WatchdogTimestampMonotonic)
	cp "$WORKLOADS/spin" /tmp/brief
	/tmp/brief 500 a
	has_pinged() { (($(property WatchdogTimestampMonotonic) > ready_at)); }
	eventually has_pinged
	run ! compgen -G "$SPOOL/window-*"
	stops_cleanly
	has_stack tests '^brief;.*hot_a '
}

@test "it takes over the windows of a unit that had DynamicUser" {
	configure 'window = 1h'
	rmdir "$SPOOL"
	systemd-run -p Type=oneshot -p DynamicUser=yes -p StateDirectory=tallyprof /busybox/touch "$SPOOL/kept"
	systemctl start tallyprof
	stops_cleanly
	[[ $(stat -c %U "$SPOOL/kept") == tallyprof ]]
}

@test "in a sandbox that forbids openat2, doctor names the setting" {
	systemd-run -p Type=oneshot -p RestrictSUIDSGID=yes -p "StandardOutput=file:$PWD/report" "$TALLYPROF" doctor
	grep 'forbids openat2.*RestrictSUIDSGID' report
}

@test "a wrong config file fails the start" {
	configure 'window = soon'
	run ! systemctl start tallyprof
	[[ $(property ExecMainStatus) == 2 ]]
}

# rotate LINE...: replaces the credentials file, which only root can read.
rotate() {
	(umask 077 && mkdir -p $SECRETS && printf '%s\n' '[default]' "$@" >$SECRETS/new)
	mv $SECRETS/new $SECRETS/aws
}

@test "a secret is rotated with no restart, and credential_process runs in the sandbox" {
	systemd-run -u store /busybox/nc -ll -p 9000 -e /tests/systemd/store.sh
	configure 'window = 1s' 'upload = s3://profiles' 's3-endpoint = http://127.0.0.1:9000' \
		"$(sed -n 's/^#s3-credentials-file/s3-credentials-file/p' /deploy/agent.conf)"
	rotate 'aws_access_key_id = first' 'aws_secret_access_key = secret'
	systemctl start tallyprof
	agent=$(property MainPID)
	eventually grep -sx first /run/key-ids
	rotate 'aws_access_key_id = second' 'aws_secret_access_key = secret'
	eventually grep -x second /run/key-ids
	# The key's ID is the program's capabilities, which should be CAP_DAC_READ_SEARCH alone.
	printf '%s\n' 's/^CapPrm:.\(.*\)/{"Version": 1, "AccessKeyId": "\1", "SecretAccessKey": "secret"}/p' >$SECRETS/script
	rotate "credential_process = /busybox/sed -n -f $SECRETS/script /proc/self/status"
	eventually grep -x 0000000000000004 /run/key-ids
	[[ $(property MainPID) == "$agent" ]]
	stops_cleanly
	compgen -G "$SPOOL/sent/*.upload-all"
}
