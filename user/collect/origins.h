/*
 * The loader's side of bpf/labels.bpf.h. It remembers the cgroups' paths and the scripts' names
 * that the BPF programs announce, and says where a sampled context comes from. What it needs from
 * files is read in jobs.
 */
#pragma once

#include "base/notes.h"
#include "collect/programs.h"
#include "collect/service_labels.h"
#include "os/file_jobs.h"

struct origins;

/*
 * Call it before the programs are attached. `earlier` is that of the programs from which these take
 * over, or NULL.
 */
struct error *origins_open(struct tallyprof_bpf *bpf, struct origins *earlier, struct waiter waiter,
                           struct notes *notes, struct origins **out);
void origins_close(struct origins *origins);
DEFINE_AUTO(origins, origins_close)

/* Makes the epoll descriptor readable whenever origins_poll has work. */
struct error *origins_add_to_epoll(const struct origins *origins, int epoll_fd);
/* Takes in all that has been announced, and what the jobs have found. Does not wait. */
struct error *origins_poll(struct origins *origins);

/* Call it after the swap. It polls, and gives the jobs a moment. */
struct error *origins_begin_drain(struct origins *origins);
/* Given the origin's program, fills in the rest but for the host. The texts last for this drain. */
void origins_find(struct origins *origins, const struct context_key *key, struct origin *origin);
/* It may forget what has not been sampled lately. */
void origins_end_drain(struct origins *origins);
