#!/usr/bin/env bats
# Labels from cgroups and from the kubelet's folders, and --cgroup through a service's restarts.
# shellcheck disable=SC2016,SC2034,SC2154

load ../helpers
load ../exact
load ../agent
load ../labels

ROOT=/sys/fs/cgroup

# run_in_cgroup PATH ORDER...: makes the cgroup, runs `faults` in it, and removes it.
run_in_cgroup() {
	mkdir -p "$ROOT/$1"
	bash -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$ROOT/$1" "$FAULTS" "${@:2}"
	eventually rmdir "$ROOT/$1"
}

# start_host_agent OPTION...: each page fault is a sample. Sets $agent.
start_host_agent() {
	start "${wrapper[@]}" "${FAULTS_FOR_TIME[@]}" "$TALLYPROF" agent --dir spool --map-size 8M "$@" 2>log
	agent=$pid
	eventually grep -q 'tallyprof: sampling' log
}

# bats test_tags=gate-guest
@test "a cgroup that ends before the drain has its labels, in a private namespace and without CAP_DAC_READ_SEARCH" {
	mkdir -p $ROOT/inside/own.service
	local wrapper=(bash -c 'echo $$ >$0/inside/cgroup.procs; exec "$@"' "$ROOT" unshare --cgroup --mount
		bash -c 'umount $0 && exec "$@"' "$ROOT" setpriv --bounding-set -dac_read_search)
	start_host_agent
	run_in_cgroup system.slice/brief.service a=30
	run_in_cgroup inside/own.service b=10
	stop_agent
	fold spool --label service=brief --cgroup /system.slice/brief.service
	counts_only 30 '.*;hot_a'
	# From inside, the cgroup has another path than the capture has.
	wrapper+=(bash -c 'mount -t cgroup2 none $0 && exec "$@"' "$ROOT")
	run -1 "${wrapper[@]}" "$TALLYPROF" export -f folded -o folded --cgroup /own.service spool
	mkdir $ROOT/inside/own.service
	"${wrapper[@]}" "$TALLYPROF" export -f folded -o folded --cgroup /own.service spool
	counts_only 10 '.*;hot_b'
	run -1 fold spool --cgroup /own.service
}

# bats test_tags=gate-guest
@test "--cgroup follows its path through a restart, and through SIGHUP while it is absent" {
	mkdir -p $ROOT/restarts/db.service
	start_host_agent --cgroup /restarts/db.service --window 500ms
	run_in_cgroup restarts/db.service a=1
	run_in_cgroup restarts/db.service a=20
	restart_sampling
	eventually grep -q 'unhealthy: cgroup /restarts/db.service does not exist' log
	run_in_cgroup restarts/db.service/below a=300
	for other in restarts/db.service2 restarts/db.servic other/db.service x/restarts/db.service; do
		run_in_cgroup $other b=1
	done
	stop_agent
	fold spool
	counts_only 321 '.*;hot_a'
}

@test "--cgroup takes a path of a private namespace, and the root" {
	mkdir -p $ROOT/outer/app
	local wrapper=(bash -c 'echo $$ >$0/outer/cgroup.procs; exec "$@"' "$ROOT" unshare --cgroup --mount
		bash -c 'umount $0 && mount -t cgroup2 none $0 && exec "$@"' "$ROOT")
	start_host_agent --cgroup /app
	run_in_cgroup outer/app a=30
	run_in_cgroup app b=1
	stop_agent
	fold spool
	counts_only 30 '.*;hot_a'
	is_same /outer/app "$(rows_by cgroup spool)"
	start_counting profile.tally --cgroup /
	"$FAULTS" a=5
	stop_counting
	counts_only 5 '.*;hot_a'
}

@test "a cgroup too deep for its path to fit keeps the labels from its outer names" {
	long=$(printf '%0250d' 0)
	start_host_agent
	run_in_cgroup "deep.service/$long/$long/$long/$long/$long" a=30
	stop_agent
	fold spool --label service=deep --cgroup "/deep.service/$long/$long/$long/$long"
	counts_only 30 '.*;hot_a'
	mkdir "$ROOT/deep.service/$long/$long/$long/$long/$long"
	run -1 record --cgroup "/deep.service/$long/$long/$long/$long/$long" -d 1
	says 'name one above it'
}

# kubelet_starts NUMBER NAMESPACE POD CONTAINER: makes its log folder. Sets $cgroup and $link.
kubelet_starts() {
	local uid id
	uid=$(printf %s "$3" | md5sum | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
	id=$(printf %s "$1" | sha256sum | cut -c 1-64)
	mkdir -p "/var/log/pods/${2}_${3}_$uid/$4" /var/log/containers
	cgroup=kubepods.slice/kubepods-pod${uid//-/_}.slice/cri-containerd-$id.scope
	link=${3}_${2}_$4-$id
	link=/var/log/containers/${link:0:251}.log
}

@test "pods are named from the kubelet's folders, also if a link comes late, is cut or is missing" {
	# The shell's own samples could fill the map, and bring on a drain before the late link.
	mkdir -p $ROOT/kubepods.slice
	start_host_agent --cgroup /kubepods.slice --service 'shop/cart/*=basket'
	for container in '1 shop web-7d4b9c8f6d-x2k9p app' '2 shop web-5c689d88b-zzzzz app' \
		'3 shop web-5c689d88b-zzzzz proxy' '4 shop cart-0 app' "5 shop $(printf '%0200d' 0) late"; do
		# shellcheck disable=SC2086
		kubelet_starts $container
		[[ $container == *late ]] || ln -s nowhere "$link"
		run_in_cgroup "$cgroup" a=1
	done
	mkdir "$(echo /var/log/pods/shop_0*)/other"
	ln -s nowhere "$link"
	kubelet_starts 6 lab unlinked only
	run_in_cgroup "$cgroup" a=1
	stop_agent
	labels_are "container_name=app namespace=shop pod_name=cart-0 service=basket
container_name=app namespace=shop pod_name=web-5c689d88b-zzzzz service=shop/web/app
container_name=app namespace=shop pod_name=web-7d4b9c8f6d-x2k9p service=shop/web/app
container_name=late namespace=shop pod_name=$(printf '%0200d' 0) service=shop/$(printf '%0200d' 0)/late
container_name=only namespace=lab pod_name=unlinked service=lab/unlinked/only
container_name=proxy namespace=shop pod_name=web-5c689d88b-zzzzz service=shop/web/proxy" \
		--label 'namespace=*' --drop container,pod spool
	labels_are 'service=shop/web/app' --label 'service=*/web/app' \
		--drop container,pod,namespace,pod_name,container_name spool
}

@test "a pod keeps its names once its folders have gone, also across SIGHUP, and missing folders are reported" {
	kubelet_starts 7 shop db-0 app
	ln -s nowhere "$link"
	serve app
	mkdir -p "$ROOT/$cgroup"
	echo "$pid" >"$ROOT/$cgroup/cgroup.procs"
	start_host_agent --cgroup /kubepods.slice --window 500ms
	order app a=1
	await_whole_window
	rm -r /var/log
	order app a=20
	restart_sampling
	order app a=300
	run -1 grep 'lack their names' log
	run_in_cgroup kubepods.slice/kubepods-pod00000000_0000_0000_0000_000000000000.slice b=1
	stop_agent
	fold spool --label service=shop/db/app
	counts_only 321 '.*;hot_a'
	grep 'lack their names: list /var/log/pods: No such file' log
	KUBERNETES_SERVICE_HOST=nowhere run "$TALLYPROF" doctor
	says 'list /var/log/pods: No such file'
	mkdir -p /var/log/{pods,containers}
	run "$TALLYPROF" doctor
	says '/var/log/pods is empty'
}
