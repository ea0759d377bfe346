/*
 * A thread that has each file opened as soon as the sampler announces it, while its process lives,
 * and then has its unwind table built and its symbols read. All of that is done by jobs.
 */
#pragma once

#include "collect/unwind_store.h"

struct file_listener;

/* The files reach the native symbolizer as its jobs are collected. Cancel those before it stops. */
struct error *file_listener_start(struct tallyprof_bpf *bpf, struct unwind_store *store,
                                  struct symbolizers *symbolizers, struct file_listener **out);
void file_listener_stop(struct file_listener *listener);
DEFINE_AUTO(file_listener, file_listener_stop)

/*
 * Returns when the symbolizer knows of every file announced up to now. Of one whose job is late, it
 * gets just the path.
 */
void file_listener_await(struct file_listener *listener);
