/*
 * A thread that takes the sampler's announcements of Python and Java code. Python's come whole, and
 * wake it only when many have gathered. Java's are still to be read from the JVM, so they wake it
 * at once.
 */
#pragma once

#include "collect/jvms.h"

struct code_listener;

struct code_listener_options {
	struct code_store *codes;
	struct jvms *jvms;
	void (*report)(void *context, struct error *err); /* takes over err */
	void *context;
};

/* bpf is from programs_load_runtimes. *out is set even on failure. */
struct error *code_listener_start(struct tallyprof_bpf *bpf,
                                  const struct code_listener_options *options,
                                  struct code_listener **out);
/* Accepts NULL. */
void code_listener_stop(struct code_listener *listener);
/* Hands on all that has been announced up to now. */
void code_listener_catch_up(struct code_listener *listener);
