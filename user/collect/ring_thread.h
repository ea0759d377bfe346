/* A thread that sleeps until a BPF ring buffer has events. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct ring_thread;

struct ring_thread_options {
	const struct ring_buffer *ring;
	void (*consume)(void *context); /* called on the thread, and must empty the ring */
	void *context;
	int pause_ms; /* after each call, so that events gather */
};

struct error *ring_thread_start(const struct ring_thread_options *options,
                                struct ring_thread **out);
/* Accepts NULL. Waits for a call that is under way. */
void ring_thread_stop(struct ring_thread *thread);
