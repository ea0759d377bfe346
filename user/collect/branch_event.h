/* The event on which to sample a CPU's branch records. */
#pragma once

#include <stdbool.h>

enum cpu_vendor {
	VENDOR_OTHER,
	VENDOR_INTEL,
	VENDOR_AMD
};

struct cpu_model {
	enum cpu_vendor vendor;
	unsigned family, model; /* as /proc/cpuinfo shows them */
	bool is_hybrid;         /* it has two kinds of core */
};

/* Of x86 CPUs. Any other has VENDOR_OTHER. */
struct cpu_model cpu_model_of_host(void);
/* The name of the event for taken branches if it is known, and else of that for all branches. */
const char *branch_event_for(const struct cpu_model *cpu);
