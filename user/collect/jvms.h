/*
 * The JVMs that the sampler follows. Each is described to it once, and the code that it announces
 * is read from the JVM at once, since that may be freed or the process end. Any thread may call
 * these.
 */
#pragma once

#include "collect/programs.h"
#include "os/file_jobs.h"
#include "runtime/code_store.h"

struct jvms;

struct jvm_options {
	struct code_store *codes;
	uint64_t patience_ns;
	struct waiter waiter;
	/* Gives the object from programs_load_runtimes, or NULL. */
	struct tallyprof_bpf *(*load)(void *context);
	void (*report)(void *context, struct error *err); /* takes over err */
	void *context;
};

struct error *jvms_open(const struct jvm_options *options, struct jvms **out);
/* Accepts NULL. Once it returns, the options' functions are no longer called. */
void jvms_cancel(struct jvms *jvms);
/* Accepts NULL. */
void jvms_close(struct jvms *jvms);

/* For any process that may be one. */
void jvms_examine(struct jvms *jvms, pid_t pid);
void jvms_add_event(struct jvms *jvms, const struct java_event *event);
/* Starts to read the code of the events that have been added. */
void jvms_read_code(struct jvms *jvms);
/* For the main thread: waits for the jobs, forgets JVMs that have ended, and retries others. */
void jvms_await(struct jvms *jvms);
