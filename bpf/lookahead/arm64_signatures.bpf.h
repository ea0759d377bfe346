/*
 * arm64's pointer authentication. A signature takes the bits between a pointer's address and
 * bit 55. The interpreter has no keys, so a signature that it makes is unknown. It checks none: a
 * thread with a bad one is about to get a signal.
 *
 * Like the unwinder, it takes an address to be as wide as that of the process's first stack. A
 * kernel with 52-bit addresses maps nothing above 48 bits unless a program asks for such a place.
 */
#pragma once

#include "lookahead/arm64_operands.bpf.h"

#define KERNEL_ADDRESS_BIT (1ULL << 55)

static __always_inline __u64 signature_bits(const struct machine *machine)
{
	return (KERNEL_ADDRESS_BIT - 1) & ~machine->registers[ARM64_ADDRESS_MASK].value;
}

/* An address in the kernel has a signature of another shape, and becomes unknown. */
static __always_inline struct word with_signature(const struct machine *machine,
                                                  struct word pointer, struct word signature)
{
	pointer = word_merged(pointer, signature, signature_bits(machine));
	pointer.unknown |= spread((pointer.value | pointer.unknown) & KERNEL_ADDRESS_BIT);
	return pointer;
}

static __always_inline struct word stripped(const struct machine *machine, struct word pointer)
{
	return with_signature(machine, pointer, known(0));
}

/* Signs the pointer in a register, or else strips it. */
static __always_inline int change_signature(struct machine *machine, __u64 number, bool signs)
{
	struct word pointer = with_signature(machine, read_register(machine, number),
	                                     signs ? UNKNOWN_WORD : known(0));

	return write_register(machine, number, pointer, 64);
}
