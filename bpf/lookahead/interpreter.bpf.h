/*
 * Interprets one instruction. An instruction set supplies:
 *
 *   start_registers   fills in the registers and flags from a sample's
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

	machine->load.size = machine->store.size = machine->has_jumped = 0;
	if (end != GOES_ON || (end = decode(machine)) != GOES_ON)
		return end;
	if (machine->next_ip - machine->code_start > machine->code_size)
		return END_UNREADABLE;
	if ((end = load(machine)) != GOES_ON || (end = execute(machine)) != GOES_ON)
		return end;
	return store(machine);
}
