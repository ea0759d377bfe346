/*
 * The interpreter's view of the thread's memory. A line is copied in when it is first touched, and
 * stores change only that copy. Nothing is ever written to the thread.
 */
#pragma once

#include "lookahead/machine.bpf.h"

#define LINE_PROBES 8
#define SMALLEST_PAGE 4096

enum permission {
	MAY_READ = 1,
	MAY_WRITE = 2,
	IS_DEVICE = 4,
};

/*
 * The includer defines these two. The first describes the mapping that holds an address, and sets
 * *end to where that ends. The second is called only on what the first has allowed.
 */
static __always_inline __u64 permissions_at(struct machine *machine, __u64 address, __u64 *end);
static __always_inline bool read_thread(void *to, __u64 size, __u64 address);

static __always_inline int refusal_of(__u64 permissions)
{
	return permissions & IS_DEVICE  ? END_DEVICE_MEMORY
	       : permissions & MAY_READ ? GOES_ON
	                                : END_UNREADABLE;
}

static __always_inline void forget_memory(struct machine *machine)
{
	machine->code_size = machine->lines_used = 0;
	for (int i = 0; i < LINE_INDEX_SIZE / 8; i++)
		((volatile __u64 *)machine->line_index_words)[i] = 0; /* BPF has no memset */
}

/* Moves the window of code to machine->ip. */
VERIFIED_ONCE int read_code(struct machine *machine)
{
	if (!is_usable(machine))
		return END_UNREADABLE;

	__u64 end = 0, ip = machine->ip;
	int refusal = refusal_of(permissions_at(machine, ip, &end));
	__u64 size = end - ip < CODE_WINDOW ? end - ip : CODE_WINDOW;

	if (refusal != GOES_ON)
		return refusal;
	if (!AT_MOST(size, CODE_WINDOW) || !read_thread(machine->code, size, ip)) {
		size = SMALLEST_PAGE - ip % SMALLEST_PAGE; /* the next page may not be in memory */
		if (!AT_MOST(size, CODE_WINDOW) || !read_thread(machine->code, size, ip))
			return END_UNREADABLE;
	}
	machine->code_start = ip;
	machine->code_size = size;
	return GOES_ON;
}

static __always_inline int fetch(struct machine *machine)
{
	__u64 at = machine->ip - machine->code_start;

	return at < machine->code_size && machine->code_size - at >= MAX_INSTRUCTION_SIZE
	               ? GOES_ON
	               : read_code(machine);
}

/* Call after fetch. At least 64 bytes can be read there; code_size says how many are real. */
static __always_inline const __u8 *code_at_ip(const struct machine *machine)
{
	__u64 at = machine->ip - machine->code_start;

	barrier_var(at);
	return machine->code + (at & (CODE_WINDOW - 1));
}

static __always_inline struct line *line_at(struct machine *machine, __u64 number)
{
	barrier_var(number);
	return &machine->lines[number & (MAX_LINES - 1)];
}

static __always_inline __u8 *index_entry(struct machine *machine, __u64 address, __u64 probe)
{
	__u64 at = (address * 0x9e3779b97f4a7c15ULL >> 48) + probe;

	barrier_var(at);
	return &machine->line_index[at & (LINE_INDEX_SIZE - 1)];
}

/* For find_line, which returns a line's number plus this, or else an enum trace_end. */
#define FIRST_LINE TRACE_ENDS

VERIFIED_ONCE int find_line(struct machine *machine, __u64 address)
{
	if (!is_usable(machine))
		return END_UNREADABLE;

	__u8 *entry = NULL;
	__u64 end;

	for (int probe = 0; probe < LINE_PROBES; probe++) {
		entry = index_entry(machine, address, probe);
		if (!*entry)
			break;
		if (line_at(machine, *entry - 1)->address == address)
			return FIRST_LINE + *entry - 1;
	}
	if (*entry || machine->lines_used >= MAX_LINES)
		return END_TOO_MUCH_MEMORY;

	__u64 permissions = permissions_at(machine, address, &end);
	struct line *line = line_at(machine, machine->lines_used);

	if (refusal_of(permissions) != GOES_ON)
		return refusal_of(permissions);
	if (!read_thread(line->bytes.value, LINE_SIZE, address))
		return END_UNREADABLE;
	for (int i = 0; i < LINE_WORDS; i++)
		line->bytes.unknown[i] = 0;
	line->address = address;
	line->is_writable = permissions & MAY_WRITE;
	*entry = ++machine->lines_used;
	return FIRST_LINE + *entry - 1;
}

static __always_inline void copy_masked(__u64 *to, __u64 to_at, const __u64 *from, __u64 from_at,
                                        __u64 mask)
{
	unaligned_u64 *place = (void *)((__u8 *)to + to_at);

	*place = (*place & ~mask) | (*(const unaligned_u64 *)((const __u8 *)from + from_at) & mask);
}

static __always_inline void copy_bytes(struct bytes *to, __u64 to_at, const struct bytes *from,
                                       __u64 from_at, __u64 count)
{
	for (__u64 done = 0; done < LINE_SIZE && done < count; done += 8) {
		__u64 mask = count - done < 8 ? low_bits(8 * (count - done)) : ~0ULL;
		__u64 there = to_at + done, here = from_at + done;

		barrier_var(there);
		barrier_var(here);
		there &= LINE_SIZE - 1;
		here &= LINE_SIZE - 1;
		copy_masked(to->value, there, from->value, here, mask);
		copy_masked(to->unknown, there, from->unknown, here, mask);
	}
}

/* Moves `count` bytes, which lie in one line, between there and `data_at` in machine->data. */
VERIFIED_ONCE int access_line(struct machine *machine, __u64 address, __u64 data_at, __u64 count,
                              __u64 is_store)
{
	if (!is_usable(machine))
		return END_UNREADABLE;

	__u64 offset = address % LINE_SIZE;
	struct line *line = line_at(machine, *index_entry(machine, address - offset, 0) - 1);

	/* A line beyond those in use is left over from an earlier trace. */
	if (!*index_entry(machine, address - offset, 0) || line->address != address - offset) {
		int found = find_line(machine, address - offset);

		if (found < FIRST_LINE)
			return found;
		line = line_at(machine, found - FIRST_LINE);
	}
	if (!is_store)
		copy_bytes(&machine->data, data_at, &line->bytes, offset, count);
	else if (line->is_writable)
		copy_bytes(&line->bytes, offset, &machine->data, data_at, count);
	else
		return END_UNREADABLE; /* the thread is about to get a signal */
	return GOES_ON;
}

static __always_inline int access_memory(struct machine *machine, const struct access *access,
                                         bool is_store)
{
	__u64 first = LINE_SIZE - access->address.value % LINE_SIZE;

	if (access->size <= first)
		return access_line(machine, access->address.value, 0, access->size, is_store);

	int end = access_line(machine, access->address.value, 0, first, is_store);

	first = LINE_SIZE - READ_ONCE(access->address.value) % LINE_SIZE;
	return end != GOES_ON ? end
	                      : access_line(machine, access->address.value + first, first,
	                                    access->size - first, is_store);
}

/* Does machine->load, into the first bytes of machine->data. The rest of that is left as it is. */
static __always_inline int load(struct machine *machine)
{
	if (!machine->load.size)
		return GOES_ON;
	if (!machine->load.address.unknown)
		return access_memory(machine, &machine->load, false);
	forget_bytes(&machine->data);
	return GOES_ON;
}

/* A store to an unknown place could change anything, so it ends the trace. */
static __always_inline int store(struct machine *machine)
{
	if (!machine->store.size)
		return GOES_ON;
	return machine->store.address.unknown ? END_UNKNOWN_ADDRESS
	                                      : access_memory(machine, &machine->store, true);
}
