/* The loader's side of bpf/tasks.bpf.h and bpf/load.bpf.h. */
#pragma once

#include "base/notes.h"
#include "collect/programs.h"
#include "collect/target.h"

/* From its return, every selected task is followed. */
struct error *tasks_follow(struct tallyprof_bpf *bpf, const pid_list *roots);
/* Has the load take in every online CPU. Call it after that, and when one has come online. */
struct error *tasks_seed_cpus(struct tallyprof_bpf *bpf, struct notes *notes);
/*
 * After that, follows these processes and their descendants too, and adds the number of new tasks
 * to *adopted. The executables of launched ones are the profile's main programs, and stay open.
 */
struct error *tasks_adopt_trees(struct tallyprof_bpf *bpf, const pid_list *roots, bool are_launched,
                                uint64_t *adopted);
/* With settings.cgroup: selects whichever cgroup has this one's path, in place of any other. */
struct error *tasks_select_cgroup(struct tallyprof_bpf *bpf, const char *folder);
/* The same for a target that has no cgroup yet. Call it before tasks_follow. */
void tasks_select_no_cgroup(struct tallyprof_bpf *bpf);
/* Brings cpu_time_ns up to date, and says whether CPU time counts from now on. */
struct error *tasks_flush_cpu_time(struct tallyprof_bpf *bpf, bool count_from_now);
