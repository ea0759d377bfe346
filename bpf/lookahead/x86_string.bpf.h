/* movs and stos, with or without rep. Each turn of the interpreter moves up to one line's worth. */
#pragma once

#include "lookahead/x86_operands.bpf.h"

static __always_inline bool is_movs(const struct x86_instruction *instruction)
{
	return instruction->opcode <= 0xa5;
}

/* Sets moved_size, and the load. */
VERIFIED_ONCE int decode_string(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	struct x86_instruction *instruction = instruction_of(machine);
	const struct word *registers = machine->registers;
	struct word count = instruction->prefixes & PREFIX_F3 ? registers[X86_CX] : known(1);
	__u64 size = count.value < LINE_SIZE ? count.value * instruction->bits / 8 : LINE_SIZE;

	if ((instruction->prefixes & ~(PREFIX_66 | PREFIX_F3)) || registers[X86_BACKWARD].value)
		return END_UNSUPPORTED;
	if (count.unknown)
		return END_UNKNOWN_ADDRESS;
	size = size < LINE_SIZE ? size : LINE_SIZE;
	instruction->moved_size = size;
	if (!is_movs(instruction))
		return GOES_ON;
	machine->load = (struct access){ .address = registers[X86_SI], .size = size };
	/* It would read what it has just written. */
	return registers[X86_DI].value - registers[X86_SI].value < size ? END_UNSUPPORTED : GOES_ON;
}

VERIFIED_ONCE int execute_string(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct x86_instruction *instruction = instruction_of(machine);
	struct word *registers = machine->registers;
	__u64 size = instruction->moved_size, bits = instruction->bits;

	if (is_movs(instruction)) {
		registers[X86_SI] = word_sum(registers[X86_SI], known(size));
	} else {
		struct word element = word_masked(registers[X86_AX], low_bits(bits));
		__u64 in_each_element = ~0ULL / low_bits(bits);

		for (int i = 0; i < LINE_WORDS; i++) {
			machine->data.value[i] = element.value * in_each_element;
			machine->data.unknown[i] = element.unknown * in_each_element;
		}
	}
	machine->store = (struct access){ .address = registers[X86_DI], .size = size };
	registers[X86_DI] = word_sum(registers[X86_DI], known(size));
	if (!(instruction->prefixes & PREFIX_F3))
		return GOES_ON;
	registers[X86_CX].value -= 8 * size / bits;
	if (registers[X86_CX].value)
		machine->next_ip = machine->ip;
	return GOES_ON;
}
