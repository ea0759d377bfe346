/* What the unwinder needs to know about arm64. x86.bpf.h says what each function is for. */
#pragma once

#include "unwind/registers.bpf.h"

#define PSTATE_32_BIT 0x10
/* A signal handler returns with the stack pointer at a siginfo_t, which a ucontext_t follows. */
#define SIGNAL_REGISTERS_AT (128 + 184)
#define INSTRUCTION_SIZE 4
#define SYSTEM_CALL 0xd4000001ULL /* svc #0 */
#define CALL_DEPTH 0

static __always_inline void take_registers(struct registers *out, const struct user_regs *regs)
{
	copy_words(out, regs, sizeof(*out));
}

static __always_inline bool take_signal_registers(struct registers *out)
{
	return read_user(out, sizeof(*out), out->value[REGISTER_SP] + SIGNAL_REGISTERS_AT);
}

static __always_inline bool is_32_bit(const struct user_regs *regs)
{
	return regs->pstate & PSTATE_32_BIT;
}

static __always_inline __u32 instruction_before(__u64 address)
{
	__u32 word = 0;

	read_user(&word, sizeof(word), address - INSTRUCTION_SIZE);
	return word;
}

static __always_inline bool is_in_system_call(const struct user_regs *regs)
{
	return !is_32_bit(regs) && instruction_before(regs->ip) == SYSTEM_CALL;
}

/* The vDSO describes none of the three places where a thread can be in this code. */
static __always_inline bool is_signal_return(__u64 address, __u64 code)
{
	for (__u64 back = 0; back <= 2; back++)
		if ((back ? code_at(address - back * INSTRUCTION_SIZE) : code) ==
		    (SYSTEM_CALL << 32 | 0xd2801168 /* mov x8, #139 */))
			return true;
	return false;
}

/* Here no call comes before that place, so it is found as any fiber's entry is. */
static __always_inline bool is_context_start(__u64 address)
{
	return false;
}

static __always_inline bool is_thread_exit(__u64 address)
{
	return code_at(address) == (SYSTEM_CALL << 32 | 0xd2800ba8 /* mov x8, #93 */);
}

static __always_inline struct stack_effect stack_effect_of(__u64 code)
{
	struct stack_effect effect = NO_EFFECT;
	__u32 word = code;
	__s32 pair_offset = ((__s32)(word << 10) >> 25) * 8;

	if ((word & 0xffc003e0) == 0xa8c003e0 /* ldp a, b, [sp], #N */ ||
	    (word & 0xffc003e0) == 0xa94003e0 /* ldp a, b, [sp, #N] */) {
		if (word & 1 << 24)
			effect.load_offset = (__s16)pair_offset;
		else
			effect.sp_change = pair_offset;
		effect.loads[0] = word & 31;
		effect.loads[1] = word >> 10 & 31;
	} else if ((word & 0xffe00fe0) == 0xf84007e0) { /* ldr a, [sp], #N */
		effect.sp_change = (__s32)(word << 11) >> 23;
		effect.loads[0] = word & 31;
	} else if ((word & 0xffc003ff) == 0x910003ff) { /* add sp, sp, #N */
		effect.sp_change = (__s32)(word >> 10 & 0xfff);
	} else if ((word & 0xfffffc1f) == 0xd63f0000) { /* blr */
		effect.is_call = true;
	} else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) { /* ret, retaa */
		effect.is_return = true;
	} else if ((word & 0xfffff01f) != 0xd503201f) { /* nop, bti, autiasp */
		return effect;
	}
	effect.size = INSTRUCTION_SIZE;
	return effect;
}

/* Here the return address is in the link register, so the depth is never more than 0. */
static __always_inline int return_address_depth(__u64 code)
{
	__u32 word = code;

	return (word & 0xfffff000) == 0xd65f0000 /* ret, retaa */ ||
	                       (word & 0xffffff1f) == 0xd503231f /* paciasp, autiasp */ ||
	                       (word & 0xfe407fff) == 0xa8007bfd /* stp x29, x30, [sp... */ ||
	                       (word & 0xffc003ff) == 0x910003fd /* add x29, sp, #N */
	               ? 0
	               : -1;
}

static __always_inline __u64 direct_call_target(__u64 address)
{
	__u64 word = instruction_before(address);

	return word >> 26 == 0x25 /* bl */ ? address - INSTRUCTION_SIZE +
	                                             ((__s64)(word << 38) >> 36)
	                                   : 0;
}

static __always_inline bool follows_call(__u64 address)
{
	__u32 word = instruction_before(address);

	return word >> 26 == 0x25 /* bl */ || (word & 0xfeff0000) == 0xd63f0000 /* blr, blraa */;
}
