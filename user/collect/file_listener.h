/*
 * A thread that opens each file as soon as the sampler announces it, and asks for its unwind table.
 * Neither has to wait for a drain, nor a drain for them.
 */
#pragma once

#include "collect/file_finder.h"
#include "collect/unwind_store.h"

struct file_listener;

typedef VEC(struct mapped_file) mapped_files;

struct error *file_listener_start(struct tallyprof_bpf *bpf, struct unwind_store *store,
                                  struct file_listener **out);
void file_listener_stop(struct file_listener *listener);
DEFINE_AUTO(file_listener, file_listener_stop)

/* Readable when there are files to take. */
int file_listener_fd(const struct file_listener *listener);
/* Every file announced up to now. The caller closes them, and frees the list. */
mapped_files file_listener_take(struct file_listener *listener);
