#!/usr/bin/env bats
# Running and runnable counts, on a machine that has 8 CPUs and nothing else to do.
# shellcheck disable=SC2086,SC2154

load ../helpers
load ../exact
load ../agent

# load_is RUNNING RUNNABLE SHARE: for at least SHARE of the samples.
load_is() {
	holds ".samples as \$all | .load[] | select(.running == $1) |
		.samples >= $3 * \$all and (.mean_runnable - $2 | fabs) < 0.1 and
		.mean_busy_cpus >= $1 and .mean_busy_cpus < $1 + 1.5"
}

@test "1, 2, 4 and 8 threads on CPUs of their own give exactly those running counts" {
	for threads in 1 2 4 8; do
		rounds=$(record_faults -- "$FAULTS" helpers=$((threads - 1)) together=10)
		rounds_have_load $threads $rounds
	done
}

@test "so they do when attaching midway, from the first sample" {
	serve app
	# After this round the helpers take no more faults, by which the sampler would see them running.
	order app helpers=7 together=1
	start_counting profile.tally -p "$pid" --checkpoint 1h
	order app together=10
	stop_counting
	rounds_have_load 8 $answer
	holds '.load | all(.mean_runnable == 8)'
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
	reports 'function("serial").total | (.cpu_share | near(0.111; 0.04)) and (.real_share | near(0.5; 0.04)) and
		.running == 1' profile.tally
	reports 'function("parallel").total.running | near(8; 0.8)' profile.tally
	holds '.timeline | .tracks == 3 and .missed == 0'
}

# Up to 4 threads the agent goes through the process's threads, and beyond that through the run queues.
@test "the agent's survey gives exactly those running counts too" {
	for threads in 2 4 8; do
		rm -rf spool app.{in,out}
		start_counting_agent -F 19
		order app helpers=$((threads - 1)) together=10
		stop_into_capture
		rounds_have_load $threads $answer
		order app exit
	done
}

@test "it finds threads that wait on other CPUs or in real time, and other processes' busy CPUs" {
	start "$WORKLOADS/threads" 12 600000 >ready
	eventually test -s ready
	target=$pid
	start_agent -F 49
	eventually has_windows 4
	stop_into_capture
	# A survey misses a thread that another CPU moves in its list just then. That is 1 in 1,000 here.
	reports '(.runnable | near(12; 0.1)) and .running > 4' profile.tally
	kill $target
	rm -r spool ready

	start taskset -c 1,2 "$WORKLOADS/threads" 2 600000 >ready
	eventually test -s ready
	start taskset -c 3 /usr/bin/chrt -r 1 "$WORKLOADS/threads" 6 600000 >ready-too
	eventually test -s ready-too
	target=$pid
	start_agent -F 49
	eventually has_windows 4
	stop_into_capture
	holds '.load | length == 1 and (.[0] | .running == 1 and .mean_runnable == 6 and .mean_busy_cpus > 2.5 and .mean_busy_cpus < 4.5)'
}
