/* x86-64 for the interpreter, with the basic instructions in all their forms. */
#pragma once

#include "lookahead/x86_common.bpf.h"
#include "lookahead/x86_integer.bpf.h"
#include "lookahead/x86_string.bpf.h"
#include "lookahead/x86_vector.bpf.h"

static __always_inline void start_registers(struct machine *machine, const struct user_regs *regs,
                                            const struct thread_facts *facts)
{
	const volatile __u64 *const in_encoding_order[] = {
		&regs->ax,  &regs->cx,  &regs->dx,  &regs->bx, &regs->sp,  &regs->bp,
		&regs->si,  &regs->di,  &regs->r8,  &regs->r9, &regs->r10, &regs->r11,
		&regs->r12, &regs->r13, &regs->r14, &regs->r15
	};
	__u8 *operands = instruction_of(machine)->operands;

	for (int i = 0; i < 16; i++)
		machine->registers[i] = known(*in_encoding_order[i]);
	for (int i = 0; i < 8; i++)
		machine->registers[X86_K0 + i] = UNKNOWN_WORD;
	machine->registers[X86_ZERO] = machine->registers[X86_IMMEDIATE] = known(0);
	machine->registers[X86_FS] = derived(facts->thread_pointer, !facts->thread_pointer);
	/* C is bit 0 of rflags, Z and N are bits 6 and 7, and V is bit 11. */
	machine->flags =
		known((regs->flags << 1 & FLAG_C) | (regs->flags >> 4 & (FLAG_Z | FLAG_N)) |
	              (regs->flags >> 11 & FLAG_V));
	machine->registers[X86_BACKWARD] = known(regs->flags >> 10 & 1);
	operands[AT_NONE] = X86_ZERO;
	operands[AT_AX] = X86_AX;
	operands[AT_CX] = X86_CX;
	operands[AT_IMMEDIATE] = X86_IMMEDIATE;
}

static __always_inline int decode(struct machine *machine)
{
	int end = decode_instruction(machine);

	if (end != GOES_ON)
		return end;

	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 operation = READ_ONCE(instruction->form.operation);

	if (operation < X86_NOP)
		return operation == X86_SYSTEM_CALL ? END_SYSTEM_CALL
		       : operation == X86_ATOMIC    ? END_ATOMIC
		                                    : END_UNSUPPORTED;
	if (operation >= X86_FIRST_VECTOR)
		return decode_vector(machine);
	if (operation == X86_STRING)
		return decode_string(machine);
	if (instruction->has_memory && !(instruction->form.traits & IGNORES_RM))
		machine->load = (struct access){ .address = instruction->address,
			                         .size = from_bits(instruction) / 8 };
	if (!(instruction->form.traits & IS_STACK_SIZED))
		return GOES_ON;
	if (operation == X86_POP || operation == X86_RET || operation == X86_LEAVE)
		machine->load = (struct access){
			.address = *register_at(machine, operation == X86_LEAVE ? X86_BP : X86_SP),
			.size = 8
		};
	/* Intel and AMD disagree on what a 16-bit jump does. */
	return instruction->bits == 64 ? GOES_ON : END_UNSUPPORTED;
}

static __always_inline void push(struct machine *machine, struct word word)
{
	machine->registers[X86_SP].value -= 8;
	machine->registers[X86_SP].unknown = spread(machine->registers[X86_SP].unknown);
	store_word(machine, machine->registers[X86_SP], word, 8);
}

static __always_inline struct word pop(struct machine *machine)
{
	machine->registers[X86_SP] = word_sum(machine->registers[X86_SP], known(8));
	return machine->registers[X86_MEMORY];
}

/* Jumps, and whatever else uses the stack. */
static __always_inline int execute_transfer(struct machine *machine, __u64 operation)
{
	const struct x86_instruction *instruction = instruction_of(machine);

	if (operation == X86_JCC)
		return jump_if(machine, condition_holds(machine),
		               machine->next_ip + machine->registers[X86_IMMEDIATE].value);
	if (operation == X86_RET)
		return jump_to(machine, pop(machine));
	if (operation == X86_POP) {
		struct word popped = pop(machine);

		*register_at(machine, instruction->operands[AT_OPCODE]) = popped;
		return GOES_ON;
	}

	struct word from =
		*register_at(machine, register_for(instruction, instruction->form.from, 64));

	if (operation == X86_PUSH) {
		push(machine, from);
		return GOES_ON;
	}
	if (instruction->form.immediate)
		from.value += machine->next_ip;
	if (operation == X86_CALL)
		push(machine, known(machine->next_ip));
	return jump_to(machine, from);
}

static __always_inline struct word calculate(struct machine *machine, __u64 operation,
                                             struct word from)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	struct word to = read_to(machine);
	__u64 bits = instruction->bits;
	struct outcome outcome;

	if (from.unknown && (operation == X86_XOR || operation == X86_SUB) &&
	    has_twin_operands(instruction))
		to = from = known(0);
	if (operation == X86_SUB) {
		outcome = subtract(to, from, known(0), bits);
	} else if (operation == X86_ADD) {
		outcome = add_with_carry(to, from, known(0), bits);
	} else {
		outcome.result = operation == X86_AND  ? word_and(to, from)
		                 : operation == X86_OR ? word_or(to, from)
		                                       : word_xor(to, from);
		outcome.flags = flags_of(outcome.result, bits);
	}
	machine->flags = outcome.flags;
	return outcome.result;
}

static __always_inline int execute_basic(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 operation = instruction->form.operation;

	if (operation >= X86_JCC)
		return execute_transfer(machine, operation);
	/* Of the forms of this nop, rdssp writes a register when the shadow stack is on. */
	if (operation == X86_NOP)
		return instruction->opcode == 0x11e && (instruction->modrm & 0xf8) == 0xc8
		               ? END_UNSUPPORTED
		               : GOES_ON;

	struct word result = read_from(machine);

	if (operation >= X86_ADD)
		result = calculate(machine, operation, result);
	else if (operation == X86_LEA)
		result = instruction->address;
	else if (operation == X86_MOVSX)
		result = word_extended(result, from_bits(instruction));
	return write_to(machine, result);
}

static __always_inline int execute(struct machine *machine)
{
	__u64 operation = instruction_of(machine)->form.operation;

	machine->registers[X86_MEMORY] = word_in(&machine->data, 0);
	if (operation < X86_FIRST_INTEGER)
		return execute_basic(machine);
	if (operation >= X86_FIRST_VECTOR)
		return execute_vector(machine);
	if (operation == X86_STRING)
		return execute_string(machine);
	if (operation < X86_FIRST_PRODUCT)
		return operation < X86_FIRST_SHIFT ? execute_simple(machine)
		                                   : execute_shift(machine);
	if (operation >= X86_FIRST_BITS)
		return execute_bits(machine);
	return operation < X86_DIV ? execute_multiplication(machine) : execute_division(machine);
}
