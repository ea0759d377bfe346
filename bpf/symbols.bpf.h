/*
 * Has the kernel name one of its own addresses. Reading /proc/kallsyms instead would take more time
 * and memory than all the rest of a short recording, and gives no sizes.
 */
#pragma once

#include "common.bpf.h"

/* "function+0x1a/0x80", with " [module]" if it is in one; or a bare address. */
char kernel_symbol[KERNEL_SYMBOL_SIZE];

SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args *ctx)
{
	static const char format[] = "%pS";
	__u64 address = ctx->args[0];

	return bpf_snprintf(kernel_symbol, sizeof(kernel_symbol), format, &address,
	                    sizeof(address)) > 0;
}
