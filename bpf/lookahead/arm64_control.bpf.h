/* arm64's branches, hints, barriers and system registers. */
#pragma once

#include "lookahead/arm64_signatures.bpf.h"

/* As bits 20 to 5 of mrs and msr have them. */
enum arm64_system_register {
	SYSTEM_RNDR = 0xd920,
	SYSTEM_RNDRRS = 0xd921,
	SYSTEM_NZCV = 0xda10,
	SYSTEM_FPCR = 0xda20,
	SYSTEM_FPSR = 0xda21,
	SYSTEM_TPIDR_EL0 = 0xde82,
};

/* A CPU without pointer authentication takes its hints for nop, and has no signatures to strip. */
static __always_inline int execute_hint(struct machine *machine, __u64 hint)
{
	if (hint == 7) /* xpaclri */
		return change_signature(machine, ARM64_LR, false);
	if (hint / 8 == 3) /* paciasp, autiasp and their kin */
		return change_signature(machine, ARM64_LR, hint % 8 < 4);
	if (hint / 8 == 1 && hint % 2 == 0) /* the same for x17 */
		return change_signature(machine, 17, hint % 8 < 4);
	/* The last bti is 38. Some later hints change a register. */
	return hint <= 38 ? GOES_ON : END_UNSUPPORTED;
}

static __always_inline int read_system_register(struct machine *machine, __u64 code)
{
	__u64 name = field(code, 20, 5);
	struct word word = UNKNOWN_WORD;

	if (name == SYSTEM_TPIDR_EL0)
		word = machine->registers[ARM64_THREAD_POINTER];
	else if (name == SYSTEM_NZCV)
		word = word_shifted_left(word_masked(machine->flags, ALL_FLAGS), 28);
	else if (name == SYSTEM_RNDR || name == SYSTEM_RNDRRS)
		machine->flags = UNKNOWN_WORD;
	return write_register(machine, rd_of(code), word, 64);
}

static __always_inline int write_system_register(struct machine *machine, __u64 code)
{
	__u64 name = field(code, 20, 5);
	struct word word = read_register(machine, rd_of(code));

	if (name == SYSTEM_TPIDR_EL0)
		machine->registers[ARM64_THREAD_POINTER] = word;
	else if (name == SYSTEM_NZCV)
		machine->flags = word_masked(word_shifted_right(word, 28), ALL_FLAGS);
	else if (name != SYSTEM_FPCR && name != SYSTEM_FPSR)
		return END_UNSUPPORTED;
	return GOES_ON;
}

static __always_inline int execute_system(struct machine *machine, __u64 code)
{
	if ((code & 0xfffff01f) == 0xd503201f)
		return execute_hint(machine, field(code, 11, 5));
	if ((code & 0xfffff09f) == 0xd503309f) /* dsb, dmb, isb and sb */
		return GOES_ON;
	if (field(code, 31, 20) == 0xd53)
		return read_system_register(machine, code);
	if (field(code, 31, 20) == 0xd51)
		return write_system_register(machine, code);
	return (code & 0xffe0001f) == 0xd4000001 ? END_SYSTEM_CALL : END_UNSUPPORTED;
}

/* br, blr and ret, and their forms that authenticate the target. */
static __always_inline int branch_to_register(struct machine *machine, __u64 code)
{
	struct word target = read_register(machine, rn_of(code));

	if ((code & 0xfffffbff) == 0xd65f0bff) /* retaa and retab */
		target = stripped(machine, machine->registers[ARM64_LR]);
	else if ((code & 0xfedff800) == 0xd61f0800) /* braa, blraa and their kin */
		target = stripped(machine, target);
	else if ((code & 0xff9ffc1f) != 0xd61f0000 || field(code, 22, 21) == 3)
		return END_UNSUPPORTED;
	/*
	 * For a target that is misaligned, or in the kernel, the thread is about to get a signal.
	 */
	if (target.value & ~target.unknown & (KERNEL_ADDRESS_BIT | 3))
		return END_UNREADABLE;
	if (bit(code, 21))
		machine->registers[ARM64_LR] = known(machine->next_ip);
	return jump_to(machine, untagged(target));
}

/* cbz and cbnz test a whole register, and tbz and tbnz one bit of it. */
static __always_inline int branch_on_bits(struct machine *machine, __u64 code)
{
	__u64 mask = low_bits(operand_bits(code)), offset = signed_field(code, 23, 5);

	if (bit(code, 25)) {
		mask = 1ULL << (bit(code, 31) << 5 | field(code, 23, 19));
		offset = signed_field(code, 18, 5);
	}

	struct word tested = word_masked(read_register(machine, rd_of(code)), mask);
	__u64 is_nonzero = (tested.value & ~tested.unknown) != 0;

	return jump_if(machine,
	               derived(is_nonzero == bit(code, 24), is_nonzero ? 0 : tested.unknown),
	               machine->ip + 4 * offset);
}

VERIFIED_ONCE int execute_control(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;

	if (field(code, 31, 24) == 0x54) /* b.cond */
		return jump_if(machine, condition_holds(machine, field(code, 3, 0)),
		               machine->ip + 4 * signed_field(code, 23, 5));
	if (field(code, 30, 29) == 1)
		return branch_on_bits(machine, code);
	if (field(code, 30, 29) == 0) { /* b and bl */
		if (bit(code, 31))
			machine->registers[ARM64_LR] = known(machine->next_ip);
		return jump_to(machine, known(machine->ip + 4 * signed_field(code, 25, 0)));
	}
	return bit(code, 25) ? branch_to_register(machine, code) : execute_system(machine, code);
}
