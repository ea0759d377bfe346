/*
 * arm64 for the interpreter. Its encoding is regular, so only loads and stores are decoded ahead.
 * Every other instruction goes straight to the function for its group, in one call.
 */
#pragma once

#include "lookahead/arm64_addressing.bpf.h"
#include "lookahead/arm64_control.bpf.h"
#include "lookahead/arm64_float.bpf.h"
#include "lookahead/arm64_integer.bpf.h"
#include "lookahead/arm64_transfer.bpf.h"
#include "lookahead/arm64_vector.bpf.h"
#include "lookahead/memory.bpf.h"

static __always_inline void start_registers(struct machine *machine, const struct user_regs *regs,
                                            const struct thread_facts *facts)
{
	for (int i = 0; i <= ARM64_LR; i++)
		machine->registers[i] = known(READ_ONCE(regs->x[i]));
	machine->registers[ARM64_SP] = known(regs->sp);
	machine->registers[ARM64_ZERO] = known(0);
	machine->registers[ARM64_THREAD_POINTER] =
		derived(facts->thread_pointer, !facts->thread_pointer);
	machine->registers[ARM64_ADDRESS_MASK] = known(facts->address_mask);
	machine->flags = known(field(regs->pstate, 31, 28));
}

static __always_inline bool is_load_or_store(__u64 code)
{
	return (code & 0x0a000000) == 0x08000000;
}

/* Its instructions are quick to decode, and need no short cut. */
static __always_inline int interpret_common(struct machine *machine)
{
	return NOT_COMMON;
}

static __always_inline int decode(struct machine *machine)
{
	__u64 code = (__u32)(*(const unaligned_u64 *)code_at_ip(machine));

	instruction_of(machine)->code = code;
	machine->next_ip = machine->ip + 4;
	return is_load_or_store(code) ? decode_access(machine) : GOES_ON;
}

static __always_inline int execute_on_registers(struct machine *machine, __u64 code)
{
	if (!bit(code, 28))
		return execute_with_register(machine);
	if (bit(code, 24))
		return execute_multiplication(machine);
	if (field(code, 23, 21) != 6)
		return execute_with_flags(machine);
	return bit(code, 30) ? execute_with_one_source(machine) : execute_with_two_sources(machine);
}

static __always_inline int execute(struct machine *machine)
{
	__u64 code = instruction_of(machine)->code;

	if (is_load_or_store(code))
		return execute_transfer(machine);
	if (!bit(code, 27)) {
		if (!bit(code, 28))
			return END_UNSUPPORTED; /* SVE and SME */
		return bit(code, 26) ? execute_control(machine) : execute_with_immediate(machine);
	}
	if (!bit(code, 26))
		return execute_on_registers(machine, code);
	return bit(code, 28) && !bit(code, 30) ? execute_float(machine)
	                                       : execute_vector(machine, code);
}
