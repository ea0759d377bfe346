/* A user frame's registers, and the memory that they point at. */
#pragma once

#include "common.bpf.h"
#include "unwind_abi.h"

struct registers {
	__u64 value[REGISTER_COUNT];
	__u64 ip;
};

/* Every read of the program's memory goes through here. It fails, and never faults a page in. */
static __always_inline bool read_user(void *to, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline bool read_word(__u64 address, __u64 *value)
{
	return read_user(value, sizeof(*value), address);
}

/* The 8 bytes of code at an address, or 0. */
static __always_inline __u64 code_at(__u64 address)
{
	__u64 bytes = 0;

	read_word(address, &bytes);
	return bytes;
}

/* For a struct assignment clang loads every word first, and spills them to the small BPF stack. */
static __always_inline void copy_words(volatile void *to, const volatile void *from, __u32 size)
{
#pragma unroll
	for (__u32 i = 0; i < size / sizeof(__u64); i++)
		((volatile __u64 *)to)[i] = ((const volatile __u64 *)from)[i];
}
