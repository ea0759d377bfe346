/*
 * SSE, AVX and AVX-512. Compilers copy structures through vector registers, and the C library's
 * string functions compare bytes in them, so those two uses are modelled. Everything else, floating
 * point included, only makes its result unknown.
 */
#pragma once

#include "lookahead/x86_operands.bpf.h"

#define EVEX_MASK(p2) ((p2) & 7)
#define EVEX_BROADCASTS 0x10
#define EVEX_ZEROES 0x80

static __always_inline bool is_evex(const struct x86_instruction *instruction)
{
	return instruction->encoding == ENCODING_EVEX;
}

static __always_inline bool is_masked(const struct x86_instruction *instruction)
{
	return EVEX_MASK(instruction->evex_p2);
}

/* EVEX has a fifth bit for each register, inverted and in a place of its own. */
static __always_inline __u64 vector_in_reg(const struct x86_instruction *instruction)
{
	return instruction->operands[AT_REG] |
	       (is_evex(instruction) ? ~instruction->evex_p0 & 16 : 0);
}

static __always_inline __u64 vector_in_rm(const struct x86_instruction *instruction)
{
	return instruction->operands[AT_RM] |
	       (is_evex(instruction) ? (instruction->rex & REX_X) << 3 : 0);
}

/* The first of two sources. Without VEX, that is the destination. */
static __always_inline __u64 first_vector(const struct x86_instruction *instruction)
{
	if (instruction->encoding == ENCODING_LEGACY)
		return instruction->operands[AT_REG];
	return instruction->vvvv | (is_evex(instruction) ? (~instruction->evex_p2 & 8) << 1 : 0);
}

static __always_inline void spoil_only(struct x86_instruction *instruction)
{
	instruction->form.operation = X86_SPOILS_VECTOR;
	instruction->form.traits |= IGNORES_RM;
}

/*
 * The bytes of the rm operand, or 0 if this form of the opcode is not understood. Opcodes that a
 * prefix turns into another instruction are renamed here.
 */
static __always_inline __u64 moved_size_of(struct x86_instruction *instruction)
{
	__u64 prefixes = instruction->prefixes, whole = instruction->vector_size;
	bool is_scalar = prefixes & (PREFIX_F2 | PREFIX_F3), is_wide = instruction->rex & REX_W;

	switch (instruction->form.operation) {
	case X86_MOVUPS:
		return !is_scalar ? whole : prefixes & PREFIX_F3 ? 4 : 8;
	case X86_MOVD:
		if (!is_scalar)
			return is_wide ? 8 : 4;
		instruction->form = (struct x86_opcode)REG_RM(X86_MOVQ, 0);
		return instruction->opcode == 0x17e ? 8 : 0;
	case X86_MOVQ:
		return is_scalar ? 0 : 8;
	case X86_MOVLPS:
	case X86_MOVHPS:
		if (is_scalar)
			spoil_only(instruction); /* movddup and its kin */
		return 8;
	case X86_EXTRACT:
		return instruction->opcode == 0x316 && is_wide
		               ? 8
		               : 0x4421 >> 4 * (instruction->opcode & 3) & 7;
	case X86_BROADCAST_BYTE:
		return 1;
	case X86_PCMPB:
	case X86_PTESTMB:
		if (is_wide)
			spoil_only(instruction); /* on 16-bit elements */
		return whole;
	case X86_KMOV:
	case X86_KLOGIC:
	case X86_KTEST:
		return instruction->has_memory || is_evex(instruction) ? 0 : whole;
	case X86_SPOILS_VECTOR:
		/* Among these are the stores that narrow their elements. */
		return is_evex(instruction) && (prefixes & PREFIX_F3) &&
		                       instruction->opcode >> 8 == 2 && instruction->opcode != 0x227
		               ? 0
		               : whole;
	default:
		return whole;
	}
}

/* Whether each bit of its mask stands for one byte. Other masks are not modelled. */
static __always_inline bool masks_bytes(const struct x86_instruction *instruction)
{
	__u64 operation = instruction->form.operation;

	if (operation == X86_MOVDQU)
		return (instruction->prefixes & PREFIX_F2) && !(instruction->rex & REX_W);
	return operation >= X86_PMINUB && operation <= X86_PTESTMB;
}

/* Sets moved_size, and the load. */
VERIFIED_ONCE int decode_vector(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	struct x86_instruction *instruction = instruction_of(machine);

	instruction->moved_size = moved_size_of(instruction);

	__u64 size = READ_ONCE(instruction->moved_size);

	if (!size || (size > LINE_SIZE && instruction->form.operation > X86_EXTRACT))
		return END_UNSUPPORTED;
	if (instruction->form.operation >= X86_MOVUPS &&
	    ((instruction->evex_p2 & EVEX_BROADCASTS) ||
	     (is_masked(instruction) && !masks_bytes(instruction)))) {
		if (instruction->form.to == AT_RM)
			return END_UNSUPPORTED;
		spoil_only(instruction);
	}
	if (!instruction->has_memory)
		return GOES_ON;
	if (is_evex(instruction))
		instruction->address.value += instruction->short_displacement * (size - 1);
	/* A masked store keeps some of the bytes that are there. */
	if (!(instruction->form.traits & IGNORES_RM) ||
	    (instruction->form.to == AT_RM && is_masked(instruction)))
		machine->load = (struct access){ .address = instruction->address, .size = size };
	return GOES_ON;
}

static __always_inline struct word *mask_at(struct machine *machine, __u64 number)
{
	return register_at(machine, X86_K0 + (number & 7));
}

static __always_inline struct bytes *rm_bytes(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);

	return instruction->has_memory ? &machine->data
	                               : vector_at(machine, vector_in_rm(instruction));
}

static __always_inline struct bytes *bytes_at(struct machine *machine, __u64 operand)
{
	return operand == AT_RM ? rm_bytes(machine)
	                        : vector_at(machine, vector_in_reg(instruction_of(machine)));
}

/* Call once `size` bytes of the destination are set. VEX clears the rest of a register. */
static __always_inline int finish_vector(struct machine *machine, struct bytes *to, __u64 size)
{
	const struct x86_instruction *instruction = instruction_of(machine);

	if (instruction->form.to == AT_RM && instruction->has_memory) {
		machine->store = (struct access){ .address = instruction->address,
			                          .size = instruction->moved_size };
		return GOES_ON;
	}
	if (instruction->encoding == ENCODING_LEGACY)
		return GOES_ON;
	for (__u64 i = 2; i < LINE_WORDS; i++)
		if (8 * i >= size)
			to->value[i] = to->unknown[i] = 0;
	return GOES_ON;
}

static __always_inline int spoil(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);

	switch (instruction->form.operation) {
	case X86_SPOILS_VECTOR:
		forget_vector(machine, vector_in_reg(instruction));
		if (is_evex(instruction)) /* a comparison writes a mask instead */
			*mask_at(machine, instruction->operands[AT_REG]) = UNKNOWN_WORD;
		break;
	case X86_SPOILS_RM_VECTOR:
		forget_vector(machine, instruction->encoding == ENCODING_LEGACY
		                               ? instruction->operands[AT_RM]
		                               : first_vector(instruction));
		break;
	case X86_SPOILS_REGISTER:
		*register_at(machine, instruction->operands[AT_REG]) = UNKNOWN_WORD;
		break;
	case X86_EXTRACT:
		*register_at(machine, instruction->operands[AT_RM]) = UNKNOWN_WORD;
		if (instruction->has_memory)
			store_word(machine, instruction->address, UNKNOWN_WORD,
			           instruction->moved_size);
		break;
	case X86_VZEROUPPER: /* the upper halves are forgotten; with vzeroall, all */
		for (int i = 0; i < 16; i++)
			for (int word = 2; word < LINE_WORDS; word++)
				machine->vectors[i].unknown[word] = ~0ULL;
		machine->vectors_used &= instruction->vector_size == 16 ? ~0ULL : 0;
		break;
	case X86_SPOILS_CX:
		machine->registers[X86_CX] = UNKNOWN_WORD;
		machine->flags = UNKNOWN_WORD;
		break;
	default:
		machine->flags = UNKNOWN_WORD;
	}
	return GOES_ON;
}

VERIFIED_ONCE int execute_spoiler(struct machine *machine)
{
	return machine ? spoil(machine) : END_UNSUPPORTED;
}

/* The moves of 4 or 8 bytes, whose result is at most 16. */
VERIFIED_ONCE int execute_partial_move(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 operation = instruction->form.operation, mask = low_bits(8 * instruction->moved_size);
	bool is_outward = instruction->form.to == AT_RM;

	if (operation == X86_MOVD && !instruction->has_memory && is_outward) {
		*register_at(machine, instruction->operands[AT_RM]) =
			word_masked(word_in(bytes_at(machine, AT_REG), 0), mask);
		return GOES_ON;
	}

	/* movhlps takes the upper half of a register, and movhps stores it. */
	bool takes_upper = operation == (is_outward ? X86_MOVHPS : X86_MOVLPS) &&
	                   is_outward == instruction->has_memory;
	struct word low = operation == X86_MOVD && !is_outward
	                          ? *register_at(machine, instruction->operands[AT_RM])
	                          : word_in(bytes_at(machine, instruction->form.from), takes_upper);
	struct word high = known(0);

	low = word_masked(low, mask);
	if (is_outward && instruction->has_memory) {
		store_word(machine, instruction->address, low, instruction->moved_size);
		return GOES_ON;
	}
	if (operation >= X86_MOVLPS || (operation == X86_MOVUPS && !instruction->has_memory)) {
		const struct bytes *kept = is_outward && instruction->encoding == ENCODING_LEGACY
		                                   ? rm_bytes(machine)
		                                   : vector_at(machine, first_vector(instruction));

		high = operation == X86_MOVHPS ? low : word_in(kept, 1);
		low = word_merged(word_in(kept, 0), low, operation == X86_MOVHPS ? 0 : mask);
	}

	struct bytes *to = bytes_at(machine, instruction->form.to);

	set_word_in(to, 0, low);
	set_word_in(to, 1, high);
	return finish_vector(machine, to, 16);
}

/* The top bit of each byte, side by side. */
static __always_inline struct word top_bits(struct word bytes)
{
	const __u64 gather = 0x0002040810204081ULL;

	return (struct word){ .value = (bytes.value & EACH_BYTE(0x80)) * gather >> 56,
		              .unknown = (bytes.unknown & EACH_BYTE(0x80)) * gather >> 56 };
}

/* The reverse: 0xff for each of the low 8 bits that is set. */
static __always_inline __u64 bytes_by_bit(__u64 bits)
{
	return nonzero_bytes(EACH_BYTE((__u8)bits) & 0x8040201008040201ULL);
}

/* vpcmpb. Its predicates are: equal, less, less or equal, never; then their opposites. */
static __always_inline struct word compare_bytes(struct machine *machine, struct word a,
                                                 struct word b)
{
	__u64 predicate = machine->registers[X86_IMMEDIATE].value;
	struct word bias = known(instruction_of(machine)->opcode == 0x33f ? EACH_BYTE(0x80) : 0);
	struct word equal = word_not(word_nonzero_bytes(word_xor(a, b)));
	struct word less = word_not(word_bytes_at_least(word_xor(a, bias), word_xor(b, bias)));
	struct word holds = word_or(word_masked(equal, (predicate & 1) - 1),
	                            word_masked(less, -(0x6 >> (predicate & 3) & 1)));

	return word_xor(holds, known(-(predicate >> 2 & 1)));
}

static __always_inline struct word combine(struct machine *machine, __u64 index)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 first = first_vector(instruction);
	struct word a = word_in(vector_at(machine, first), index);
	struct word b = word_in(bytes_at(machine, instruction->form.from), index);
	bool are_twins = !instruction->has_memory && first == vector_in_rm(instruction);

	switch (instruction->form.operation) {
	case X86_PAND:
		return word_and(a, b);
	case X86_PANDN:
		return word_and(word_not(a), b);
	case X86_POR:
		return word_or(a, b);
	case X86_PXOR:
		return are_twins ? known(0) : word_xor(a, b);
	case X86_PADDQ:
		return word_sum(a, b);
	case X86_PMINUB:
		return word_lesser_bytes(a, b);
	case X86_PSUBB:
		return word_bytes_subtracted(a, b);
	case X86_PCMPEQB:
		return are_twins ? known(~0ULL) : word_not(word_nonzero_bytes(word_xor(a, b)));
	case X86_PCMPB:
		return compare_bytes(machine, a, b);
	case X86_PTESTMB: /* with F3, vptestnmb */
		return word_xor(word_nonzero_bytes(word_and(a, b)),
		                known(instruction->prefixes & PREFIX_F3 ? ~0ULL : 0));
	case X86_UNPCKLQ:
		return index & 1 ? word_in(rm_bytes(machine), index - 1) : a;
	case X86_BROADCAST_BYTE:
		b = instruction->opcode == 0x27a
		            ? *register_at(machine, instruction->operands[AT_RM])
		            : word_in(rm_bytes(machine), 0);
		return (struct word){ .value = EACH_BYTE((__u8)b.value),
			              .unknown = EACH_BYTE((__u8)b.unknown) };
	default:
		return b;
	}
}

/* Works out one word of the result, into the register X86_MEMORY. */
VERIFIED_ONCE int combine_words(struct machine *machine, __u64 index)
{
	if (machine)
		machine->registers[X86_MEMORY] = combine(machine, index);
	return 0;
}

static __always_inline bool writes_bits(const struct x86_instruction *instruction)
{
	return instruction->form.operation == X86_PMOVMSKB ||
	       (is_evex(instruction) && instruction->form.operation >= X86_PCMPEQB);
}

/* Moves the word that combine_words has made to the destination. */
VERIFIED_ONCE int put_word(struct machine *machine, __u64 index)
{
	if (!machine)
		return 0;

	const struct x86_instruction *instruction = instruction_of(machine);
	struct bytes *to = bytes_at(machine, instruction->form.to);
	struct word word = machine->registers[X86_MEMORY];

	if (is_masked(instruction)) {
		struct word mask =
			word_shifted_right(*mask_at(machine, instruction->evex_p2), 8 * index);

		word = word_merged(instruction->evex_p2 & EVEX_ZEROES ? known(0)
		                                                      : word_in(to, index),
		                   word, bytes_by_bit(mask.value));
		word.unknown |= bytes_by_bit(mask.unknown);
	}
	set_word_in(to, index, word);
	return 0;
}

/*
 * It works downward, since a word may be made from a lower one of the register that it overwrites.
 */
VERIFIED_ONCE int execute_by_words(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct x86_instruction *instruction = instruction_of(machine);
	struct word bits = known(0);

	for (__u64 i = LINE_WORDS; i-- > 0;) {
		if (8 * i >= READ_ONCE(instruction->vector_size))
			continue;
		combine_words(machine, i);
		if (writes_bits(instruction))
			bits = word_merged(word_shifted_left(bits, 8),
			                   top_bits(machine->registers[X86_MEMORY]), 0xff);
		else
			put_word(machine, i);
	}
	if (!writes_bits(instruction))
		return finish_vector(machine, bytes_at(machine, instruction->form.to),
		                     instruction->vector_size);
	if (is_masked(instruction))
		bits = word_and(bits, *mask_at(machine, instruction->evex_p2));
	*(is_evex(instruction) ? mask_at(machine, instruction->operands[AT_REG])
	                       : register_at(machine, instruction->operands[AT_REG])) = bits;
	return GOES_ON;
}

static __always_inline __u64 mask_bits_of(const struct x86_instruction *instruction)
{
	bool is_wide = instruction->rex & REX_W;

	if (instruction->prefixes & PREFIX_F2)
		return is_wide ? 64 : 32;
	return (instruction->prefixes & PREFIX_66 ? 8 : 16) << 2 * is_wide;
}

/* The instructions on the masks of AVX-512. */
VERIFIED_ONCE int execute_on_masks(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 opcode = instruction->opcode, bits = mask_bits_of(instruction);
	struct word *to = mask_at(machine, instruction->operands[AT_REG]);
	struct word from = *mask_at(machine, instruction->operands[AT_RM]);
	struct word other = *mask_at(machine, instruction->vvvv);

	if (instruction->form.operation == X86_KTEST) {
		struct word both = opcode == 0x198 ? word_or(*to, from) : word_and(*to, from);
		struct word rest = opcode == 0x198 ? word_not(both) : word_and(word_not(*to), from);

		machine->flags = word_masked(flags_of(both, bits), FLAG_Z);
		set_flags(machine, word_shifted_right(flags_of(rest, bits), 1), FLAG_C);
		return GOES_ON;
	}
	if (opcode == 0x192)
		from = *register_at(machine, instruction->operands[AT_RM]);
	else if (opcode == 0x193)
		to = register_at(machine, instruction->operands[AT_REG]);
	else if (opcode == 0x141)
		from = word_and(other, from);
	else if (opcode == 0x145)
		from = word_or(other, from);
	else if (opcode != 0x190)
		from = UNKNOWN_WORD, bits = 64;
	*to = word_masked(from, low_bits(bits));
	return GOES_ON;
}

static __always_inline int execute_vector(struct machine *machine)
{
	const struct x86_instruction *instruction = instruction_of(machine);
	__u64 operation = instruction->form.operation;

	if (operation < X86_MOVUPS)
		return execute_spoiler(machine);
	if (operation >= X86_KMOV)
		return execute_on_masks(machine);
	return operation <= X86_MOVHPS && instruction->moved_size <= 8
	               ? execute_partial_move(machine)
	               : execute_by_words(machine);
}
