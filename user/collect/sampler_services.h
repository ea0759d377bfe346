/* Gives the symbolizers what they need from BPF, which they may not use themselves. */
#pragma once

#include "collect/unwind_store.h"

struct service_provider {
	struct tallyprof_bpf *bpf;
	struct unwind_store *unwind;
};

/* provider must outlive the result. */
struct sampler_services sampler_services_of(struct service_provider *provider);
