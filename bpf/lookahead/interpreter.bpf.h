/*
 * Interprets one instruction. An instruction set supplies:
 *
 *   start_registers   fills in the registers and flags from a sample's
 *   interpret_common  a short cut, which does all the rest for an instruction or gives NOT_COMMON
 *   decode            reads the code at ip; sets next_ip, and the load if there is one
 *   execute           finds what was loaded in `data`; may jump, and may set a store of `data`
 *
 * An instruction that is understood but not modelled makes its outputs unknown. Any other ends the
 * trace.
 */
#pragma once

#include "lookahead/memory.bpf.h"

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#include "lookahead/arm64.bpf.h"
#else
#include "lookahead/x86.bpf.h"
#endif

static __always_inline void start_machine(struct machine *machine, const struct user_regs *regs,
                                          const struct thread_facts *facts)
{
	machine->ip = regs->ip;
	machine->vectors_used = 0;
	forget_memory(machine);
	start_registers(machine, regs, facts);
}

/*
 * If it returns GOES_ON, next_ip and has_jumped say where to. The caller moves ip there. A
 * long instruction may take several turns, and has next_ip equal to ip until the last.
 *
 * Each stage is called from here, and not from the one before, to keep the calls shallow.
 */
static __always_inline int interpret(struct machine *machine)
{
	int end = fetch(machine);

	machine->has_jumped = false;
	if (end != GOES_ON)
		return end;
	/*
	 * At the end of what can be read, only the decoder knows whether the instruction is whole.
	 */
	if (has_whole_instruction(machine)) {
		end = interpret_common(machine);
		if (end != NOT_COMMON)
			return end;
	}
	machine->load.size = machine->store.size = 0;
	end = decode(machine);
	if (end != GOES_ON)
		return end;
	if (machine->next_ip - machine->code_start > machine->code_size)
		return END_UNREADABLE;
	end = load(machine);
	if (end == GOES_ON)
		end = execute(machine);
	return end == GOES_ON ? store(machine) : end;
}
