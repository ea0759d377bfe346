#include "import/perf/machine.h"

#include <sys/sysmacros.h>

#include "base/text.h"
#include "profile/profile.h"

#define DELETED " (deleted)"

void machine_init(struct machine *machine, struct perf_header *header)
{
	machine->header = header;
	table_init(&machine->dsos, flags);
	table_init(&machine->threads, comm);
	table_init(&machine->processes, program);
	table_init(&machine->cgroups, path);
	for (enum dso_kind kind = 0; kind < DSO_FILE; kind++)
		table_intern(&machine->dsos, { .kind = kind });
}

void machine_free(struct machine *machine)
{
	vec_each (process, &machine->processes)
		space_release(&machine->pool, &process->space);
	space_release(&machine->pool, &machine->kernel);
	table_free(&machine->dsos);
	table_free(&machine->threads);
	table_free(&machine->processes);
	table_free(&machine->cgroups);
}

struct perf_process *machine_process(struct machine *machine, uint32_t pid)
{
	return table_row(&machine->processes, { .pid = pid });
}

static void set_live(struct machine *machine, struct perf_thread *thread, bool is_live)
{
	machine_process(machine, thread->pid)->live_threads += is_live - thread->is_live;
	thread->is_live = is_live;
}

struct perf_thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
	uint32_t known = machine->threads.len;
	struct perf_thread *thread = table_row(&machine->threads, { .pid = pid, .tid = tid });

	if (machine->threads.len > known)
		set_live(machine, thread, true);
	return thread;
}

uint32_t machine_cgroup(const struct machine *machine, uint64_t id)
{
	uint32_t row = id ? table_find(&machine->cgroups, { .id = id }) : NOT_FOUND;

	return row == NOT_FOUND ? 0 : machine->cgroups.at[row].path;
}

void machine_add_targets(struct machine *machine, struct record record)
{
	const size_t entry_size = 24; /* a thread's id, and its name */
	struct cursor entries = take_array(&record.body, take_u64(&record.body), entry_size);

	for (; entries.left; cursor_bytes(&entries, entry_size))
		machine_process(machine, cursor_uint_at(entries, 0, 4))->is_target = true;
}

static void rename_thread(struct machine *machine, struct record record)
{
	uint32_t pid = take_u32(&record.body), tid = take_u32(&record.body);
	struct perf_thread *thread = machine_thread(machine, pid, tid);

	thread->comm = header_string(machine->header, record.body);
	if (!(record.misc & PERF_RECORD_MISC_COMM_EXEC))
		return;
	set_live(machine, thread, true);

	struct perf_process *process = machine_process(machine, pid);

	space_release(&machine->pool, &process->space);
	process->program = thread->comm; /* until the executable is mapped */
	process->has_program = false;
	process->is_new = true;
}

static void fork_thread(struct machine *machine, struct record record)
{
	uint32_t pid = take_u32(&record.body), parent_pid = take_u32(&record.body);
	uint32_t tid = take_u32(&record.body), parent_tid = take_u32(&record.body);
	/*
	 * perf makes up such a record for each task that was there first, and its mappings follow.
	 */
	bool is_made_up = record.misc & PERF_RECORD_MISC_FORK_EXEC;
	uint32_t parent_row =
		table_find(&machine->threads, { .pid = parent_pid, .tid = parent_tid });
	struct perf_thread *thread = machine_thread(machine, pid, tid);

	thread->comm = parent_row == NOT_FOUND ? 0 : machine->threads.at[parent_row].comm;
	set_live(machine, thread, true);
	if (pid == parent_pid || is_made_up)
		return;

	struct perf_process parent = *machine_process(machine, parent_pid);
	struct perf_process *child = machine_process(machine, pid);

	space_release(&machine->pool, &child->space);
	child->space = space_share(parent.space);
	child->program = parent.program;
	/* Before Linux 4.20, only the lack of a time tells that perf made the record up. */
	child->has_program = parent.has_program && take_u64(&record.body);
	child->is_new = true;
}

static void end_thread(struct machine *machine, struct record record)
{
	uint32_t pid = cursor_uint_at(record.body, 0, 4), tid = cursor_uint_at(record.body, 8, 4);

	set_live(machine, machine_thread(machine, pid, tid), false);

	const struct perf_process *process = machine_process(machine, pid);

	if (process->live_threads)
		return;

	uint32_t *slot = &machine->exited[machine->exits % EXITS_KEPT];
	struct perf_process *earlier = &machine->processes.at[*slot];

	if (machine->exits++ >= EXITS_KEPT && !earlier->live_threads)
		space_release(&machine->pool, &earlier->space);
	*slot = process - machine->processes.at;
}

static struct error *add_mapping(struct machine *machine, struct address_space **space,
                                 struct dso dso, struct mapping mapping)
{
	mapping.dso = table_intern(&machine->dsos, dso);

	struct dso *row = &machine->dsos.at[mapping.dso];

	row->flags |= dso.flags;
	if (!row->first_size || mapping.offset < row->first_offset) {
		row->first_offset = mapping.offset;
		row->first_size = mapping.end - mapping.start;
	}
	return space_map(&machine->pool, space, mapping);
}

/*
 * The image's mapping is named after a symbol, as in [kernel.kallsyms]_text, and has that symbol's
 * address for its offset. Addresses that were hidden from perf are 0.
 */
static struct error *map_kernel_code(struct machine *machine, struct dso dso,
                                     struct mapping mapping)
{
	struct perf_header *header = machine->header;
	const char *path = header_text(header, dso.path), *bracket = strchr(path, ']');

	dso.path = header_kernel_path(header, path);
	dso.kind = strcmp(header_text(header, dso.path), KERNEL_PATH) ? DSO_MODULE : DSO_KERNEL;
	if (dso.kind == DSO_KERNEL) {
		dso.anchor = strings_intern(&header->strings, bracket ? bracket + 1 : "");
		mapping.start = mapping.offset;
	}
	dso.address = mapping.start;
	mapping.offset = 0;
	return dso.address ? add_mapping(machine, &machine->kernel, dso, mapping) : NULL;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//", "/dev/zero", "/anon_hugepage", "/SYSV",
		                                "/memfd:" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return *path != '/' && strcmp(path, "[vdso]") != 0;
}

static struct error *map_user_code(struct machine *machine, uint32_t pid, struct dso dso,
                                   struct mapping mapping)
{
	struct strings *strings = &machine->header->strings;
	struct perf_process *process = machine_process(machine, pid);
	const char *path = strings_get(strings, dso.path);
	size_t length = strlen(path);

	if (!dso.build_id && is_anonymous(path)) {
		dso = (struct dso){ .kind = DSO_ANONYMOUS,
			            .pid = pid,
			            .is_new_process = process->is_new };
		mapping.offset = mapping.start;
		return add_mapping(machine, &process->space, dso, mapping);
	}
	dso.kind = DSO_FILE;
	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		dso.path = strings_intern_bytes(strings, path, length - strlen(DELETED));
	if (!strcmp(path, "[vdso]") && mapping.start <= UINT32_MAX)
		dso.path = strings_intern(strings, "[vdso32]");
	/* The kernel maps the executable first, and in /proc/PID/maps it is the lowest. */
	if (!process->has_program && *path == '/') {
		process->has_program = true;
		process->program =
			strings_intern(strings, path_base(strings_get(strings, dso.path)));
		dso.flags = BINARY_EXECUTABLE | (process->is_target ? BINARY_LAUNCHED : 0);
	}
	return add_mapping(machine, &process->space, dso, mapping);
}

/* A PERF_RECORD_MMAP2 tells its file either by build ID or by inode. */
static void identify_file(struct perf_header *header, struct cursor fields, uint16_t misc,
                          struct dso *dso)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = take_u32(&fields) & 0xff;

		dso->build_id = header_build_id(header, cursor_slice(&fields, size));
		return;
	}

	uint32_t major = take_u32(&fields), minor = take_u32(&fields);

	dso->device = makedev(major, minor);
	dso->inode = take_u64(&fields);
	dso->generation = take_u64(&fields);
}

static struct error *map_code(struct machine *machine, struct record record)
{
	uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct cursor *body = &record.body;
	uint32_t pid = take_u64(body);
	struct mapping mapping = { .start = take_u64(body) };
	struct dso dso = { 0 };

	if (record.misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	if (__builtin_add_overflow(mapping.start, take_u64(body), &mapping.end))
		mapping.end = UINT64_MAX;
	mapping.offset = take_u64(body);
	if (record.type == PERF_RECORD_MMAP2) {
		identify_file(machine->header, cursor_slice(body, 24), record.misc, &dso);
		take_u64(body); /* protection and flags */
	}
	dso.path = header_string(machine->header, *body);
	if (mode == PERF_RECORD_MISC_KERNEL)
		return map_kernel_code(machine, dso, mapping);
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	return map_user_code(machine, pid, dso, mapping);
}

static struct error *map_kernel_function(struct machine *machine, struct cursor body)
{
	struct mapping mapping = { .start = take_u64(&body) };
	struct dso dso = { .kind = DSO_KERNEL_FUNCTION };

	mapping.end = mapping.start + take_u32(&body);
	if (take_u32(&body) >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return NULL;
	dso.path = header_string(machine->header, body);
	return add_mapping(machine, &machine->kernel, dso, mapping);
}

static void add_cgroup(struct machine *machine, struct cursor body)
{
	struct perf_cgroup *cgroup = table_row(&machine->cgroups, { .id = take_u64(&body) });

	cgroup->path = header_string(machine->header, body);
}

bool machine_is_changed_by(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
	       type == PERF_RECORD_KSYMBOL || type == PERF_RECORD_CGROUP;
}

struct error *machine_apply(struct machine *machine, struct record record)
{
	machine->changes++;
	if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
		return map_code(machine, record);
	if (record.type == PERF_RECORD_KSYMBOL)
		return map_kernel_function(machine, record.body);
	if (record.type == PERF_RECORD_COMM)
		rename_thread(machine, record);
	else if (record.type == PERF_RECORD_FORK)
		fork_thread(machine, record);
	else if (record.type == PERF_RECORD_EXIT)
		end_thread(machine, record);
	else if (record.type == PERF_RECORD_CGROUP)
		add_cgroup(machine, record.body);
	return NULL;
}
