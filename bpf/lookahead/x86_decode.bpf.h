/* Takes an x86-64 instruction apart: prefixes, opcode, operands. */
#pragma once

#include "lookahead/arithmetic.bpf.h"
#include "lookahead/memory.bpf.h"
#include "lookahead/x86_opcodes.bpf.h"

#define MAX_PREFIXES 10

/* The general registers have their numbers in the encoding. The rest are our own. */
enum x86_register {
	X86_AX = 0,
	X86_CX = 1,
	X86_DX = 2,
	X86_SP = 4,
	X86_BP = 5,
	X86_SI = 6,
	X86_DI = 7,
	X86_ZERO = 16,
	X86_FS = 17,
	X86_MEMORY = 18,    /* the value of the memory operand */
	X86_IMMEDIATE = 19, /* sign-extended */
	X86_BACKWARD = 20,  /* the direction flag */
	X86_K0 = 24,        /* the masks of AVX-512 */
	/* Added to one of the first four, for ah, ch, dh or bh. */
	X86_SECOND_BYTE = MACHINE_REGISTERS,
};

enum x86_encoding {
	ENCODING_LEGACY,
	ENCODING_VEX,
	ENCODING_EVEX,
};

enum x86_rex {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	REX_PRESENT = 0x40,
};

struct x86_instruction {
	struct x86_opcode form;
	struct word address;         /* of the memory operand */
	__u8 operands[X86_OPERANDS]; /* the enum x86_register for each enum x86_operand */
	__u16 opcode;
	__u8 length; /* so far */
	__u8 prefixes, rex, encoding, modrm;
	__u8 bits; /* of a general operand */
	__u8 has_memory;
	__s8 short_displacement; /* or 0; EVEX counts it in units of the operand's size */
	__u8 vvvv;
	__u8 vector_size; /* in bytes */
	__u8 evex_p0, evex_p2;
	__u8 moved_size; /* bytes of memory, for a vector or string instruction */
};

_Static_assert(sizeof(struct x86_instruction) <= DECODED_WORDS * 8, "it fits machine.decoded");

static __always_inline struct x86_instruction *instruction_of(struct machine *machine)
{
	return (struct x86_instruction *)machine->decoded;
}

/*
 * The next 8 bytes of the instruction. Reading its length back from memory makes the verifier
 * forget the value, or it would check all that follows once for each length so far.
 */
static __always_inline __u64 upcoming(struct machine *machine)
{
	return *(const unaligned_u64 *)(code_at_ip(machine) +
	                                (READ_ONCE(instruction_of(machine)->length) & 31));
}

static __always_inline const struct x86_opcode *plain_form(__u64 opcode)
{
	barrier_var(opcode);
	return &x86_plain_opcodes[opcode & (X86_PLAIN_OPCODES - 1)];
}

VERIFIED_ONCE int decode_prefixes(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	struct x86_instruction *instruction = instruction_of(machine);

	for (int i = 0; i < MAX_PREFIXES; i++) {
		const struct x86_opcode *form = plain_form((__u8)upcoming(machine));

		if (form->operation != X86_PREFIX)
			break;
		instruction->prefixes |= form->traits;
		instruction->length++;
	}
	if (instruction->prefixes & PREFIX_LOCK)
		return END_ATOMIC;
	/* Which of these two counts depends on their order, and no compiler gives both. */
	return (instruction->prefixes & PREFIX_F2) && (instruction->prefixes & PREFIX_F3)
	               ? END_UNSUPPORTED
	               : GOES_ON;
}

/* The fields that VEX and EVEX share. `first` has R, X, B and the map; `second` W, vvvv and pp. */
static __always_inline void take_vex_fields(struct x86_instruction *instruction, __u64 first,
                                            __u64 second, __u64 opcode)
{
	instruction->rex = REX_PRESENT | (~first >> 5 & 7) | (second >> 4 & REX_W);
	instruction->vvvv = ~second >> 3 & 15;
	instruction->prefixes |= 1 << (second & 3) >> 1;
	instruction->opcode = (first & 3) << 8 | (__u8)opcode;
}

static __always_inline bool decode_vex(struct x86_instruction *instruction, __u64 bytes)
{
	__u64 first = (__u8)(bytes >> 8), second = (__u8)(bytes >> 16);

	if (instruction->rex || (instruction->prefixes & MANDATORY_PREFIXES))
		return false;
	instruction->encoding = ENCODING_VEX;
	if ((__u8)bytes == 0xc5) {
		take_vex_fields(instruction, (first & 0x80) | 0x61, first & 0x7f, second);
		instruction->vector_size = 16 << (first >> 2 & 1);
		instruction->length += 3;
		return true;
	}
	if ((__u8)bytes == 0xc4) {
		take_vex_fields(instruction, first, second, bytes >> 24);
		instruction->vector_size = 16 << (second >> 2 & 1);
		instruction->length += 4;
		return !(first & 0x1c);
	}
	take_vex_fields(instruction, first, second, bytes >> 32);
	instruction->encoding = ENCODING_EVEX;
	instruction->evex_p0 = first;
	instruction->evex_p2 = bytes >> 24;
	instruction->vector_size = 16 << (bytes >> 29 & 3);
	instruction->length += 5;
	/* Otherwise it has a later map of opcodes, or the registers of APX. */
	return !(first & 0x0c) && (second & 4);
}

/* For an instruction that begins with an escape byte, and is not in x86_plain_opcodes. */
VERIFIED_ONCE int decode_extended_opcode(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	struct x86_instruction *instruction = instruction_of(machine);
	__u64 bytes = upcoming(machine), second = (__u8)(bytes >> 8);

	instruction->vvvv = instruction->evex_p2 = 0;
	instruction->vector_size = 16;
	if ((__u8)bytes != 0x0f) {
		if (!decode_vex(instruction, bytes))
			return END_UNSUPPORTED;
	} else if (second == 0x38 || second == 0x3a) {
		instruction->opcode = (second == 0x38 ? 0x200 : 0x300) | (__u8)(bytes >> 16);
		instruction->length += 3;
	} else {
		instruction->opcode = 0x100 | second;
		instruction->length += 2;
	}
	instruction->form =
		x86_extended_opcodes[READ_ONCE(instruction->opcode) & (X86_OPCODES - 1)];
	instruction->operands[AT_VVVV] = instruction->vvvv;

	__u64 traits = instruction->form.traits;
	bool is_legacy = instruction->encoding == ENCODING_LEGACY;

	if (((traits & NEEDS_VEX) && is_legacy) ||
	    ((traits & IS_MMX_UNPREFIXED) && !(instruction->prefixes & MANDATORY_PREFIXES)))
		return END_UNSUPPORTED;
	if (instruction->form.operation >= X86_FIRST_VECTOR)
		return GOES_ON;
	/* With F2, movbe's opcode is that of crc32. */
	if (is_legacy ? instruction->prefixes & (PREFIX_F2 | PREFIX_F3)
	              : !(traits & NEEDS_VEX) || instruction->encoding == ENCODING_EVEX)
		return END_UNSUPPORTED;
	return GOES_ON;
}

static __always_inline int decode_opcode(struct machine *machine)
{
	struct x86_instruction *instruction = instruction_of(machine);
	__u64 bytes = upcoming(machine);

	instruction->rex = 0;
	if ((bytes & 0xf0) == REX_PRESENT) {
		instruction->rex = bytes;
		instruction->length++;
		bytes >>= 8;
	}

	bool is_escaped = (__u8)bytes == 0x0f;
	__u64 opcode = is_escaped ? 0x100 | (__u8)(bytes >> 8) : (__u8)bytes;
	const struct x86_opcode *form = plain_form(opcode);

	if (form->operation == (is_escaped ? X86_UNSUPPORTED : X86_ESCAPE))
		return decode_extended_opcode(machine);
	instruction->opcode = opcode;
	instruction->form = *form;
	instruction->length += 1 + is_escaped;
	return GOES_ON;
}

struct x86_address {
	struct word word;
	__u64 extra_bytes; /* that it takes after ModRM */
	bool is_relative;  /* the next instruction's address is yet to be added */
};

/* `bytes` begin with a ModRM that names memory. */
static __always_inline struct x86_address address_in(struct machine *machine, __u64 bytes,
                                                     __u64 rex)
{
	__u64 mode = bytes >> 6 & 3;
	bool has_sib = (bytes & 7) == X86_SP;
	struct x86_address address = { .extra_bytes = has_sib };

	if (has_sib) {
		bytes >>= 8; /* which has its base in the same place */

		__u64 index = (bytes >> 3 & 7) | (rex & REX_X) << 2;

		if (index != X86_SP)
			address.word =
				word_shifted_left(*register_at(machine, index), bytes >> 6 & 3);
	}

	bool has_base = mode || (bytes & 7) != X86_BP;

	if (has_base) {
		struct word base = *register_at(machine, (bytes & 7) | (rex & REX_B) << 3);

		address.word.value += base.value;
		address.word.unknown |= base.unknown;
	}
	if (mode == 1) {
		address.word.value += (__s8)(bytes >> 8);
		address.extra_bytes++;
	} else if (mode || !has_base) {
		address.word.value += (__s32)(bytes >> 8);
		address.extra_bytes += 4;
	}
	address.word.unknown = spread(address.word.unknown);
	address.is_relative = !has_base && !has_sib;
	return address;
}

/* Returns whether the address counts from the next instruction. */
static __always_inline bool decode_modrm(struct machine *machine)
{
	struct x86_instruction *instruction = instruction_of(machine);
	__u64 bytes = upcoming(machine), reg = bytes >> 3 & 7;

	instruction->modrm = bytes;
	instruction->length++;
	instruction->operands[AT_REG] = reg | (instruction->rex & REX_R) << 1;
	if (instruction->form.operation == X86_GROUP) {
		struct x86_opcode *form = &instruction->form;
		const struct x86_opcode *member = &x86_groups[form->from & (X86_GROUPS - 1)][reg];

		form->operation = member->operation;
		form->to = member->to;
		form->from = member->from;
		form->immediate |= member->immediate;
		form->traits |= member->traits;
	}
	if ((bytes & 0xc0) == 0xc0) {
		instruction->operands[AT_RM] = (bytes & 7) | (instruction->rex & REX_B) << 3;
		return false;
	}
	instruction->operands[AT_RM] = X86_MEMORY;
	instruction->has_memory = true;

	struct x86_address address = address_in(machine, bytes, instruction->rex);

	instruction->address = address.word;
	instruction->length += address.extra_bytes;
	instruction->short_displacement =
		(bytes & 0xc0) == 0x40 ? (__s8)(bytes >> 8 * address.extra_bytes) : 0;
	return address.is_relative;
}

static __always_inline __u64 operand_bits(const struct x86_instruction *instruction)
{
	if (instruction->form.traits & IS_BYTE)
		return 8;
	if (instruction->rex & REX_W)
		return 64;
	if ((instruction->prefixes & PREFIX_66) && instruction->encoding == ENCODING_LEGACY)
		return 16;
	return instruction->form.traits & IS_STACK_SIZED ? 64 : 32;
}

static __always_inline void decode_immediate(struct machine *machine)
{
	struct x86_instruction *instruction = instruction_of(machine);
	__u64 kind = instruction->form.immediate, bits = READ_ONCE(instruction->bits);

	if (kind == IMM_NONE)
		return;
	bits = kind == IMM_8 ? 8 : kind == IMM_32 && bits == 64 ? 32 : bits;
	machine->registers[X86_IMMEDIATE].value = sign_extend(upcoming(machine), bits);
	instruction->length += bits / 8;
}

static __always_inline void apply_address_prefixes(struct machine *machine)
{
	struct x86_instruction *instruction = instruction_of(machine);

	if (instruction->prefixes & PREFIX_ADDRESS)
		instruction->address = word_masked(instruction->address, low_bits(32));
	if (instruction->form.operation == X86_LEA)
		return;
	if (instruction->prefixes & PREFIX_FS)
		instruction->address = word_sum(instruction->address, machine->registers[X86_FS]);
	/* Any other segment prefix may override fs. */
	if ((instruction->prefixes & PREFIX_GS) ||
	    ((instruction->prefixes & PREFIX_FS) && (instruction->prefixes & PREFIX_IGNORED)))
		instruction->address = UNKNOWN_WORD;
}

/* Fills in the instruction and next_ip. */
static __always_inline int decode_instruction(struct machine *machine)
{
	struct x86_instruction *instruction = instruction_of(machine);
	int end = GOES_ON;

	instruction->length = instruction->prefixes = instruction->has_memory = 0;
	instruction->encoding = ENCODING_LEGACY;
	if (plain_form(*code_at_ip(machine))->operation == X86_PREFIX)
		end = decode_prefixes(machine);
	if (end == GOES_ON)
		end = decode_opcode(machine);
	if (end != GOES_ON)
		return end;
	instruction->operands[AT_OPCODE] = (instruction->opcode & 7) | (instruction->rex & REX_B)
	                                                                       << 3;

	bool is_relative = (instruction->form.traits & HAS_MODRM) && decode_modrm(machine);

	instruction->bits = operand_bits(instruction);
	decode_immediate(machine);
	machine->next_ip = machine->ip + instruction->length;
	if (is_relative)
		instruction->address.value += machine->next_ip;
	if (instruction->prefixes & (PREFIX_ADDRESS | PREFIX_FS | PREFIX_GS))
		apply_address_prefixes(machine);
	return instruction->length <= MAX_INSTRUCTION_SIZE ? GOES_ON : END_UNSUPPORTED;
}
