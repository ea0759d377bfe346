/* Asks for the unwind tables that a target will need, before the first sample. */
#pragma once

#include "collect/target.h"
#include "collect/unwind_store.h"

/*
 * Starts jobs that ask for the tables of the files that the target is known to use. Any other file
 * gets its table when the sampler meets it. They also have the JVMs among it examined. The jobs'
 * owner must keep bpf, store and runtimes.
 */
void preload_target(struct file_jobs *jobs, uint64_t deadline, struct tallyprof_bpf *bpf,
                    struct unwind_store *store, struct runtimes *runtimes,
                    const struct target *target);
/*
 * The same for the small files of one process. A walk ends at the first file that has no table, so
 * a process that runs in hundreds would have them found one at a time. No drain waits for this.
 */
void preload_small_files(uint64_t deadline, struct tallyprof_bpf *bpf, struct unwind_store *store,
                         pid_t pid);
