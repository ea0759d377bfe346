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
	if (!machine)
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

/* Whether the window has room at ip for the longest instruction. */
static __always_inline bool has_whole_instruction(const struct machine *machine)
{
	__u64 at = machine->ip - machine->code_start;

	return at < machine->code_size && machine->code_size - at >= MAX_INSTRUCTION_SIZE;
}

static __always_inline int fetch(struct machine *machine)
{
	return has_whole_instruction(machine) ? GOES_ON : read_code(machine);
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

/* Sets machine->current_line, and copies the line in if it is new. */
VERIFIED_ONCE int find_line(struct machine *machine, __u64 address)
{
	if (!machine)
		return END_UNREADABLE;

	__u8 *entry = NULL;
	__u64 end;

	for (int probe = 0; probe < LINE_PROBES; probe++) {
		entry = index_entry(machine, address, probe);
		if (!*entry)
			break;
		machine->current_line = *entry - 1;
		if (line_at(machine, machine->current_line)->address == address)
			return GOES_ON;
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
	machine->current_line = machine->lines_used;
	*entry = ++machine->lines_used;
	return GOES_ON;
}

static __always_inline struct word word_from(const struct bytes *bytes, __u64 at)
{
	barrier_var(at);
	at &= LINE_SIZE - 1;
	return (struct word){ .value = *(const unaligned_u64 *)((const __u8 *)bytes->value + at),
		              .unknown =
		                      *(const unaligned_u64 *)((const __u8 *)bytes->unknown + at) };
}

/* Writes the low `count` bytes of the word, which are 1 to 8. */
static __always_inline void put_bytes(struct bytes *bytes, __u64 at, struct word word, __u64 count)
{
	if (count < 8)
		word = word_merged(word_from(bytes, at), word, low_bits(8 * count));
	barrier_var(at);
	at &= LINE_SIZE - 1;
	*(unaligned_u64 *)((__u8 *)bytes->value + at) = word.value;
	*(unaligned_u64 *)((__u8 *)bytes->unknown + at) = word.unknown;
}

static __always_inline void copy_bytes(struct bytes *to, __u64 to_at, const struct bytes *from,
                                       __u64 from_at, __u64 count)
{
	for (__u64 done = 0; done < LINE_SIZE && done < count; done += 8)
		put_bytes(to, to_at + done, word_from(from, from_at + done),
		          count - done < 8 ? count - done : 8);
}

static __always_inline struct line *current_line(struct machine *machine)
{
	return line_at(machine, machine->current_line);
}

/* Makes the line that holds an address the current one. Mostly the first probe finds it. */
static __always_inline int enter_line(struct machine *machine, __u64 address, bool is_store)
{
	address -= address % LINE_SIZE;

	__u64 entry = *index_entry(machine, address, 0);

	machine->current_line = entry - 1;
	if (!entry || current_line(machine)->address != address) {
		int end = find_line(machine, address);

		if (end != GOES_ON)
			return end;
	}
	/* Otherwise the thread is about to get a signal. */
	return !is_store || current_line(machine)->is_writable ? GOES_ON : END_UNREADABLE;
}

/* Moves `count` bytes, which lie in one line, between there and `data_at` in machine->data. */
VERIFIED_ONCE int access_line(struct machine *machine, __u64 address, __u64 data_at, __u64 count,
                              __u64 is_store)
{
	int end = machine ? enter_line(machine, address, is_store) : END_UNREADABLE;

	if (end != GOES_ON)
		return end;
	if (is_store)
		copy_bytes(&current_line(machine)->bytes, address, &machine->data, data_at, count);
	else
		copy_bytes(&machine->data, data_at, &current_line(machine)->bytes, address, count);
	return GOES_ON;
}

/* The common case, with no call: at most a word, in one line. */
static __always_inline int access_word(struct machine *machine, const struct access *access,
                                       bool is_store)
{
	int end = enter_line(machine, access->address.value, is_store);

	if (end != GOES_ON)
		return end;
	if (is_store)
		put_bytes(&current_line(machine)->bytes, access->address.value,
		          word_in(&machine->data, 0), access->size);
	else
		set_word_in(&machine->data, 0,
		            word_from(&current_line(machine)->bytes, access->address.value));
	return GOES_ON;
}

static __always_inline int access_memory(struct machine *machine, const struct access *access,
                                         bool is_store)
{
	__u64 first = LINE_SIZE - access->address.value % LINE_SIZE;

	if (access->size <= first)
		return access->size <= 8 ? access_word(machine, access, is_store)
		                         : access_line(machine, access->address.value, 0,
		                                       access->size, is_store);

	int end = access_line(machine, access->address.value, 0, first, is_store);

	first = LINE_SIZE - READ_ONCE(access->address.value) % LINE_SIZE;
	return end != GOES_ON ? end
	                      : access_line(machine, access->address.value + first, first,
	                                    access->size - first, is_store);
}

/* Does machine->load, into the first bytes of machine->data. The rest of that means nothing. */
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
