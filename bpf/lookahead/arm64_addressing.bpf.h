/* Decodes arm64's loads and stores: which memory they access, and for which registers. */
#pragma once

#include "lookahead/arm64_operands.bpf.h"

/* How an offset is used, as the encodings with a 9-bit or a 7-bit one have it. */
enum arm64_indexing {
	NOT_INDEXED = 0,
	POST_INDEXED = 1,
	PRE_INDEXED = 3,
};

static __always_inline void set_address(struct machine *machine, __u64 code, struct word offset,
                                        __u64 indexing)
{
	struct arm64_instruction *instruction = instruction_of(machine);
	struct word base = *register_at(machine, rn_of(code));

	instruction->new_base = word_sum(base, offset);
	instruction->address = indexing == POST_INDEXED ? base : instruction->new_base;
	instruction->writes_back = indexing & 1;
}

/* The fields `size` and `opc` of one register's load or store. Returns log2 of its bytes. */
static __always_inline __u64 decode_size(struct arm64_instruction *instruction, __u64 code)
{
	__u64 scale = field(code, 31, 30), opc = field(code, 23, 22);

	instruction->is_load = opc & 1;
	if (opc >= 2 && bit(code, 26)) {
		scale += 4;
	} else if (opc >= 2) {
		instruction->is_load = true;
		instruction->signed_bits = opc == 2 ? 64 : 32;
		if (scale == 3)
			instruction->layout = LAYOUT_NONE;
	}
	instruction->size = 1 << scale;
	return scale;
}

/* ldar, stlr and ldapr. A trace is one thread's view, so their ordering changes nothing in it. */
static __always_inline int decode_ordered(struct machine *machine, __u64 code, bool is_load)
{
	instruction_of(machine)->is_load = is_load;
	instruction_of(machine)->size = 1 << field(code, 31, 30);
	set_address(machine, code, known(0), NOT_INDEXED);
	return GOES_ON;
}

static __always_inline int decode_one_register(struct machine *machine, __u64 code)
{
	if ((code & 0x3ffffc00) == 0x38bfc000) /* ldapr */
		return decode_ordered(machine, code, true);

	__u64 scale = decode_size(instruction_of(machine), code), form = field(code, 11, 10);

	if (bit(code, 24))
		set_address(machine, code, known(field(code, 21, 10) << scale), NOT_INDEXED);
	else if (!bit(code, 21))
		set_address(machine, code, known(signed_field(code, 20, 12)), form);
	else if (form == 2 && bit(code, 14))
		set_address(machine, code, extended_register(machine, code, scale * bit(code, 12)),
		            NOT_INDEXED);
	else
		return form == 0 ? END_ATOMIC : END_UNSUPPORTED;
	return scale <= 4 ? GOES_ON : END_UNSUPPORTED;
}

static __always_inline int decode_pair(struct machine *machine, __u64 code)
{
	struct arm64_instruction *instruction = instruction_of(machine);
	__u64 opc = field(code, 31, 30), scale = 2 + (bit(code, 26) ? opc : opc / 2);
	bool is_signed = opc == 1 && !bit(code, 26); /* ldpsw; as a store, it sets a memory tag */

	instruction->count = 2;
	instruction->second = field(code, 14, 10);
	instruction->size = 1 << scale;
	instruction->signed_bits = is_signed ? 64 : 0;
	set_address(machine, code, known(signed_field(code, 21, 15) << scale), field(code, 24, 23));
	if (opc == 3 || (bit(code, 22) ? rd_of(code) == field(code, 14, 10) : is_signed))
		return END_UNSUPPORTED;
	return GOES_ON;
}

/* A load from a place near the instruction. */
static __always_inline int decode_literal(struct machine *machine, __u64 code)
{
	struct arm64_instruction *instruction = instruction_of(machine);
	__u64 opc = field(code, 31, 30);

	instruction->is_load = true;
	instruction->address = known(machine->ip + 4 * signed_field(code, 23, 5));
	instruction->writes_back = false;
	instruction->size = 4 << opc;
	if (opc == 3) {
		instruction->layout = LAYOUT_NONE;
	} else if (opc == 2 && !bit(code, 26)) { /* ldrsw */
		instruction->size = 4;
		instruction->signed_bits = 64;
	}
	return GOES_ON;
}

/* ld1 to ld4 and st1 to st4, of whole registers. */
static __always_inline int decode_whole_vectors(struct arm64_instruction *instruction, __u64 code)
{
	__u64 opcode = field(code, 15, 12);

	if (bit(code, 21) || opcode > 10 || (opcode % 2 && opcode != 7))
		return END_UNSUPPORTED;
	instruction->count = opcode == 7 ? 1 : 4 - opcode / 4;
	instruction->size = 8 << bit(code, 30);
	if (!(opcode & 2))
		instruction->layout = LAYOUT_INTERLEAVED;
	return GOES_ON;
}

/* The same of one lane, and ld1r to ld4r. */
static __always_inline int decode_lanes(struct arm64_instruction *instruction, __u64 code)
{
	__u64 scale = field(code, 15, 14), count = (bit(code, 13) << 1 | bit(code, 21)) + 1;

	instruction->layout = count > 1    ? LAYOUT_INTERLEAVED
	                      : scale == 3 ? LAYOUT_ALL_LANES
	                                   : LAYOUT_ONE_LANE;
	if (scale == 3)
		scale = field(code, 11, 10);
	else if (scale == 2)
		scale += bit(code, 10);
	instruction->count = count;
	instruction->size = 1 << scale;
	instruction->lane_at = (bit(code, 30) << 3 | field(code, 12, 10)) >> scale << scale;
	return GOES_ON;
}

static __always_inline int decode_structure(struct machine *machine, __u64 code)
{
	struct arm64_instruction *instruction = instruction_of(machine);
	int end = bit(code, 24) ? decode_lanes(instruction, code)
	                        : decode_whole_vectors(instruction, code);

	instruction->second = (rd_of(code) + 1) % 32;
	set_address(machine, code,
	            rm_of(code) == 31 ? known((__u64)instruction->count * instruction->size)
	                              : read_register(machine, rm_of(code)),
	            POST_INDEXED);
	instruction->writes_back = bit(code, 23);
	return bit(code, 31) || (!bit(code, 23) && rm_of(code)) ? END_UNSUPPORTED : end;
}

static __always_inline int decode_form(struct machine *machine, __u64 code)
{
	if (bit(code, 29))
		return bit(code, 28) ? decode_one_register(machine, code)
		                     : decode_pair(machine, code);
	if (bit(code, 28) && !bit(code, 24))
		return decode_literal(machine, code);
	if ((code & 0x3f200c00) == 0x19000000) { /* ldapur and stlur */
		decode_size(instruction_of(machine), code);
		set_address(machine, code, known(signed_field(code, 20, 12)), NOT_INDEXED);
		return GOES_ON;
	}
	if ((code & 0x3fbffc00) == 0x089ffc00) /* ldar and stlr */
		return decode_ordered(machine, code, bit(code, 22));
	if (field(code, 28, 24) == 8) /* the exclusives, and cas */
		return END_ATOMIC;
	return field(code, 28, 26) == 3 ? decode_structure(machine, code) : END_UNSUPPORTED;
}

/* The architecture leaves open what happens to a register that is both transferred and updated. */
static __always_inline bool transfers_its_base(const struct arm64_instruction *instruction,
                                               __u64 code)
{
	return instruction->layout == LAYOUT_GENERAL && rn_of(code) != ARM64_SP &&
	       (rn_of(code) == rd_of(code) || rn_of(code) == instruction->second);
}

VERIFIED_ONCE int decode_access(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	struct arm64_instruction *instruction = instruction_of(machine);
	__u64 code = instruction->code;

	instruction->layout = bit(code, 26) ? LAYOUT_VECTORS : LAYOUT_GENERAL;
	instruction->is_load = bit(code, 22);
	instruction->count = 1;
	instruction->second = rd_of(code);
	instruction->signed_bits = 0;

	int end = decode_form(machine, code);

	if (end != GOES_ON || instruction->layout == LAYOUT_NONE)
		return end;
	if (instruction->writes_back && transfers_its_base(instruction, code))
		return END_UNSUPPORTED;

	struct access access = { .address = untagged(instruction->address),
		                 .size = (__u64)instruction->count * instruction->size };

	if (instruction->is_load)
		machine->load = access;
	else
		machine->store = access;
	return GOES_ON;
}
