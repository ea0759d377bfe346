/*
 * What the kernel holds about each file: its id and its unwind table. Tables are built on other
 * threads, and the least recently used go when room is short. A file that has gone is announced
 * again, under a new id, if the sampler meets it again. Any thread may call these.
 */
#pragma once

#include "collect/programs.h"
#include "elf/debug_file.h"
#include "symbolize/symbolizer.h"

struct unwind_store;

/* With a budget of 0 bytes, it builds no tables. search must outlive the result. */
struct unwind_store *unwind_store_new(struct tallyprof_bpf *bpf, uint64_t budget,
                                      const struct debug_search *search);
void unwind_store_free(struct unwind_store *store);

/* For a file that the sampler has announced. fd is -1 if it could not be opened; it is not kept. */
void unwind_store_add(struct unwind_store *store, const struct file_event *event, int fd,
                      const struct file_place *place);
/* For a file that the sampler has not met yet. Its table never evicts another. */
void unwind_store_preload(struct unwind_store *store, int fd, const struct file_place *place);
/* Returns when every table asked for so far is in the kernel, or has been refused. */
void unwind_store_wait(struct unwind_store *store);

/* Has the sampler announce the file again, the next time that it meets it. */
void unwind_store_reannounce(struct unwind_store *store, uint32_t id);
/* Call after each drain, with the files that its stacks went through. */
void unwind_store_note_use(struct unwind_store *store, const file_id_list *ids);
/* Also moves the notes on tables that could not be loaded into `notes`. */
struct unwind_totals unwind_store_totals(struct unwind_store *store, struct notes *notes);
