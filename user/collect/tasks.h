/* The loader's side of bpf/tasks.bpf.h and bpf/load.bpf.h. */
#pragma once

#include "collect/programs.h"
#include "collect/target.h"

/* From its return, every selected task is followed and the load counts are right. */
struct error *tasks_follow(struct tallyprof_bpf *bpf, const pid_list *roots);
/* Brings cpu_time_ns up to date, and says whether CPU time counts from now on. */
struct error *tasks_flush_cpu_time(struct tallyprof_bpf *bpf, bool count_from_now);
