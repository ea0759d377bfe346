/* Reads and writes the general operands of a decoded x86-64 instruction, and its flags. */
#pragma once

#include "lookahead/x86_decode.bpf.h"

/* An enum x86_register. Without a REX prefix, byte registers 4 to 7 are ah, ch, dh and bh. */
static __always_inline __u64 register_for(const struct x86_instruction *instruction, __u64 operand,
                                          __u64 bits)
{
	barrier_var(operand);

	__u64 number = instruction->operands[operand & (X86_OPERANDS - 1)];

	if (bits == 8 && !instruction->rex && number - X86_SP < 4)
		return number - X86_SP + X86_SECOND_BYTE;
	return number;
}

/* The bits above the operand's are whatever the register holds. */
static __always_inline struct word read_register(struct machine *machine, __u64 number)
{
	return word_shifted_right(*register_at(machine, number), number / X86_SECOND_BYTE * 8);
}

/* A 32-bit result clears the rest of its register, and a smaller one keeps that. */
static __always_inline void write_register(struct machine *machine, __u64 number, struct word word,
                                           __u64 bits)
{
	struct word *place = register_at(machine, number);
	__u64 shift = number / X86_SECOND_BYTE * 8;

	if (bits >= 32)
		*place = word_masked(word, low_bits(bits));
	else
		*place = word_merged(*place, word_shifted_left(word, shift),
		                     low_bits(bits) << (shift & 63));
}

static __always_inline __u64 from_bits(const struct x86_instruction *instruction)
{
	return instruction->form.from_size ? 8 * instruction->form.from_size : instruction->bits;
}

static __always_inline struct word read_from(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 bits = from_bits(instruction);

	return word_masked(
		read_register(machine, register_for(instruction, instruction->form.from, bits)),
		low_bits(bits));
}

static __always_inline struct word read_to(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 bits = instruction->bits;

	return word_masked(
		read_register(machine, register_for(instruction, instruction->form.to, bits)),
		low_bits(bits));
}

static __always_inline struct word read_vvvv(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);

	return word_masked(*register_at(machine, instruction->vvvv), low_bits(instruction->bits));
}

static __always_inline void store_word(struct machine *machine, struct word address,
                                       struct word word, __u64 size)
{
	set_word_in(&machine->data, 0, word);
	machine->store = (struct access){ .address = address, .size = size };
}

/* Gives the instruction's result to its `to` operand. */
static __always_inline int write_to(struct machine *machine, struct word result)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 bits = READ_ONCE(instruction->bits);
	__u64 number = register_for(instruction, instruction->form.to, bits);

	if (instruction->form.traits & ONLY_COMPARES)
		return GOES_ON;
	if (number == X86_MEMORY)
		store_word(machine, instruction->address, result, bits / 8);
	else
		write_register(machine, number, result, bits);
	return GOES_ON;
}

/* Whether both operands are one register, as in xor %eax, %eax, whose result needs no input. */
static __always_inline bool has_twin_operands(const struct x86_instruction *instruction)
{
	return register_for(instruction, instruction->form.to, 64) ==
	       register_for(instruction, instruction->form.from, 64);
}

/* `borrow` is 0 or 1. Unlike arm64, x86 sets C when a subtraction borrows. */
static __always_inline struct outcome subtract(struct word a, struct word b, struct word borrow,
                                               __u64 bits)
{
	struct outcome outcome = add_with_carry(a, word_not(b), word_xor(borrow, known(1)), bits);

	outcome.flags.value ^= FLAG_C;
	return outcome;
}

/* Each is followed by its opposite. Parity is not modelled. */
static const struct condition x86_conditions[8] SMALL_TABLE = {
	{ WHEN_V, FLAG_V },
	{ WHEN_C, FLAG_C },
	{ WHEN_Z, FLAG_Z },
	{ WHEN_C | WHEN_Z, FLAG_C | FLAG_Z },
	{ WHEN_N, FLAG_N },
	{ 0, ALL_FLAGS + 1 },
	{ WHEN_LESS, FLAG_N | FLAG_V },
	{ WHEN_LESS | WHEN_Z, FLAG_N | FLAG_V | FLAG_Z },
};

/* The one in the low bits of an opcode. */
static __always_inline struct word condition_in(struct machine *machine, __u64 opcode)
{
	return word_xor(evaluate(machine, x86_conditions[opcode >> 1 & 7]), known(opcode & 1));
}

static __always_inline struct word condition_holds(struct machine *machine)
{
	return condition_in(machine, instruction_of(machine)->opcode);
}
