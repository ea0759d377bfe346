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
