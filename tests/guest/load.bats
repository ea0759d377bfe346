#!/usr/bin/env bats
# Running and runnable counts, on a machine that has 8 CPUs and nothing else to do.

load ../helpers

# load_is RUNNING RUNNABLE SHARE: for at least SHARE of the samples.
load_is() {
	holds ".samples as \$all | .load[] | select(.running == $1) |
		.samples >= $3 * \$all and (.mean_runnable - $2 | fabs) < 0.1 and
		.mean_busy_cpus >= $1 and .mean_busy_cpus < $1 + 1.5"
}

@test "1, 2, 4 and 8 spinning threads give those running counts" {
	for threads in 1 2 4 8; do
		"$TALLYPROF" record -F 49 -- "$WORKLOADS/threads" $threads 3000 s
		load_is $threads $threads 0.85
		holds "[.load[].running] | max <= $threads + 1"
	done
}

# With 8 threads, one waits whenever the recorder itself runs, which it does most at first.
@test "so they do when attaching midway, from the first sample" {
	for threads in 1 8; do
		start "$WORKLOADS/threads" $threads 600000 s >"ready$threads"
		eventually test -s "ready$threads"
		"$TALLYPROF" record -F 49 -p "$pid" -d $((threads + 1))
		kill "$pid"
		load_is $threads $threads 0.5
		holds ".load | all(.mean_runnable == $threads and .running <= $threads)"
	done
}

@test "4 threads pinned to one CPU give running 1 and runnable 4" {
	"$TALLYPROF" record -F 99 -- "$WORKLOADS/threads" 4 3000 p
	holds '.samples as $all | .load[0] |
		.running == 1 and .samples > 0.9 * $all and .mean_runnable > 3.7 and .mean_runnable <= 4'
}

@test "so they do when attaching midway" {
	start "$WORKLOADS/threads" 4 600000 p >ready
	eventually test -s ready
	"$TALLYPROF" record -F 99 -p "$pid" -d 1
	load_is 1 4 1
}

@test "the counts start afresh when a thread calls exec" {
	"$TALLYPROF" record -F 49 -- "$WORKLOADS/threads" 4 3000 se
	load_is 2 2 0.8
}

@test "the host's busy CPUs include those of other processes" {
	start "$WORKLOADS/threads" 3 600000 s >ready
	eventually test -s ready
	"$TALLYPROF" record -F 49 -- taskset -c 7 "$WORKLOADS/spin" 1500
	holds '.load[0] | .running == 1 and .mean_busy_cpus > 3.8 and .mean_busy_cpus < 5'
}

@test "4 spinners pinned to one CPU in two cpu cgroups are 4 runnable" {
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup/split/{a,b}
	echo threaded | tee /sys/fs/cgroup/split/{a,b}/cgroup.type
	echo +cpu >/sys/fs/cgroup/split/cgroup.subtree_control
	start "$WORKLOADS/threads" 4 600000 p >ready
	eventually test -s ready
	echo "$pid" >/sys/fs/cgroup/split/cgroup.procs
	groups=(a b)
	for task in "/proc/$pid/task"/*; do
		echo "${task##*/}" >"/sys/fs/cgroup/split/${groups[${task##*/} % 2]}/cgroup.threads"
	done
	"$TALLYPROF" record -F 99 -p "$pid" -d 1
	load_is 1 4 1
}

@test "before a phase on 8 CPUs, a serial one is 11% of CPU time and 50% of real time" {
	"$TALLYPROF" record -F 29 --timeline=10ms -- "$WORKLOADS/phases" 8 4000
	phases_are_found 8 0.111
	holds '.timeline | .tracks == 3 and .missed == 0'
}
