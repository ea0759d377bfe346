/* The recorded machine at one moment: its threads, and the code that they have mapped. */
#pragma once

#include "import/perf/address_space.h"
#include "import/perf/header.h"

enum dso_kind {
	/* These have one row each, whose index is the kind: */
	DSO_UNMAPPED,
	DSO_UNKNOWN_KERNEL,
	DSO_GUEST,
	/* The others, with what an offset in them is: */
	DSO_FILE,            /* a file offset */
	DSO_ANONYMOUS,       /* an address in the process `pid` */
	DSO_KERNEL,          /* from the symbol `anchor` */
	DSO_MODULE,          /* from the start of its text */
	DSO_KERNEL_FUNCTION, /* from the start of the function `path`, such as a BPF program */
};

/* A piece of code that can be mapped. perf calls every such thing a DSO. */
struct dso {
	uint32_t kind;
	uint32_t path, build_id, anchor; /* strings of the header; build_id is the mapping's own */
	uint64_t device, inode, generation;
	uint64_t address; /* of offset 0 in the kernel or a module */
	uint32_t pid;
	uint32_t is_new_process; /* the process `pid` began during the recording */

	uint32_t flags;                    /* enum binary_flag */
	uint64_t first_offset, first_size; /* of the mapping that has its lowest offset */
};

struct perf_thread {
	uint32_t pid, tid;
	uint32_t comm; /* a string of the header */
	bool is_live;
};

struct perf_process {
	uint32_t pid;
	uint32_t program; /* the base name of its executable */
	uint32_t live_threads;
	bool has_program, is_new, is_target;
	struct address_space *space;
};

struct perf_cgroup {
	uint64_t id;
	uint64_t path;
};

/* A process's last samples can come after its exit, so its mappings outlast so many more exits. */
#define EXITS_KEPT 4096

struct machine {
	struct perf_header *header;
	TABLE(struct dso) dsos;
	TABLE(struct perf_thread) threads;
	TABLE(struct perf_process) processes;
	TABLE(struct perf_cgroup) cgroups;
	struct address_space *kernel;
	struct space_pool pool;
	uint32_t exited[EXITS_KEPT]; /* a ring of rows of `processes` */
	uint64_t exits;
	uint64_t changes; /* how many records have been applied */
};

void machine_init(struct machine *machine, struct perf_header *header);
void machine_free(struct machine *machine);

/* Whether machine_apply has a use for this type of the kernel's records. */
bool machine_is_changed_by(uint32_t type);
struct error *machine_apply(struct machine *machine, struct record record);
/* Takes in a RECORD_THREAD_MAP, which lists what perf was asked to record. */
void machine_add_targets(struct machine *machine, struct record record);

/* Each adds one that is not yet known, which may move the others. */
struct perf_thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid);
struct perf_process *machine_process(struct machine *machine, uint32_t pid);
/* A string of the header; 0 if the cgroup is not known. */
uint32_t machine_cgroup(const struct machine *machine, uint64_t id);
