/*
 * A thread that opens each file as soon as the sampler announces it, and asks for its unwind table.
 * Neither has to wait for a drain, nor a drain for them.
 */
#pragma once

#include "collect/file_finder.h"
#include "collect/table_store.h"

struct intake;

struct arrival {
	uint32_t id, roles;
	struct found_file file;
};
typedef VEC(struct arrival) arrival_list;

struct error *intake_start(struct tallyprof_bpf *bpf, struct table_store *store,
                           struct intake **out);
void intake_stop(struct intake *intake);
DEFINE_AUTO(intake, intake_stop)

/* Readable when files have arrived. */
int intake_fd(const struct intake *intake);
/* Every file announced up to now. The caller closes them, and frees the list. */
arrival_list intake_take(struct intake *intake);
