/* Executes arm64's loads and stores: moves their bytes between machine.data and the registers. */
#pragma once

#include "lookahead/arm64_operands.bpf.h"

#define MAX_TRANSFERRED_VECTORS 4

static __always_inline void write_back(struct machine *machine)
{
	const struct arm64_instruction *instruction = instruction_of(machine);

	if (instruction->writes_back)
		*register_at(machine, rn_of(instruction->code)) = instruction->new_base;
}

static __always_inline void load_register(struct machine *machine, __u64 number, __u64 at)
{
	const struct arm64_instruction *instruction = instruction_of(machine);
	__u64 size = instruction->size, signed_bits = instruction->signed_bits;
	struct word word = element_in(&machine->data, at, size);

	if (signed_bits)
		word = word_masked(word_extended(word, 8 * size), low_bits(signed_bits));
	write_register(machine, number, word, 64);
}

VERIFIED_ONCE int transfer_general(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct arm64_instruction *instruction = instruction_of(machine);
	__u64 first = rd_of(instruction->code), size = instruction->size;

	if (instruction->is_load) {
		load_register(machine, first, 0);
		if (instruction->count == 2)
			load_register(machine, instruction->second, size);
	} else {
		set_word_in(&machine->data, 0, read_register(machine, first));
		if (instruction->count == 2)
			set_element_in(&machine->data, size, size,
			               read_register(machine, instruction->second));
	}
	write_back(machine);
	return GOES_ON;
}

/* `at` is where its bytes are in machine.data. */
static __always_inline void load_vector(struct machine *machine, __u64 number, __u64 at)
{
	const struct arm64_instruction *instruction = instruction_of(machine);
	__u64 size = instruction->size;
	struct word low = element_in(&machine->data, at, size);

	if (instruction->layout == LAYOUT_VECTORS) {
		write_vector(machine, number, low, word_in(&machine->data, at / 8 + 1), size / 16);
	} else if (instruction->layout == LAYOUT_ONE_LANE) {
		set_element_in(vector_at(machine, number), instruction->lane_at, size, low);
	} else if (instruction->layout == LAYOUT_ALL_LANES) {
		low = word_replicated(low, 8 * size);
		write_vector(machine, number, low, low, bit(instruction->code, 30));
	} else {
		forget_vector(machine, number);
	}
}

static __always_inline void store_vector(struct machine *machine, __u64 number, __u64 at)
{
	const struct arm64_instruction *instruction = instruction_of(machine);
	const struct bytes *vector = vector_at(machine, number);
	__u64 size = instruction->size;

	if (instruction->layout == LAYOUT_VECTORS) {
		set_element_in(&machine->data, at, size, word_in(vector, 0));
		if (size == 16)
			set_word_in(&machine->data, at / 8 + 1, word_in(vector, 1));
	} else if (instruction->layout == LAYOUT_ONE_LANE) {
		set_word_in(&machine->data, 0, element_in(vector, instruction->lane_at, size));
	} else {
		forget_bytes(&machine->data);
	}
}

VERIFIED_ONCE int transfer_vectors(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct arm64_instruction *instruction = instruction_of(machine);

	/*
	 * Without READ_ONCE, clang merges the two limits into one that the verifier cannot bound.
	 */
	for (__u64 i = 0; i < MAX_TRANSFERRED_VECTORS && i < READ_ONCE(instruction->count); i++) {
		__u64 number = i ? instruction->second + i - 1 : rd_of(instruction->code);

		if (instruction->is_load)
			load_vector(machine, number, i * instruction->size);
		else
			store_vector(machine, number, i * instruction->size);
	}
	write_back(machine);
	return GOES_ON;
}

static __always_inline int execute_transfer(struct machine *machine)
{
	__u64 layout = instruction_of(machine)->layout;

	if (layout == LAYOUT_NONE)
		return GOES_ON;
	return layout == LAYOUT_GENERAL ? transfer_general(machine) : transfer_vectors(machine);
}
