#include "elf/relocation.h"

#include <string.h>

#include "base/alloc.h"

enum formula {
	ABSOLUTE,
	RELATIVE,
	/* arm64's adr and adrp, whose operand is in two pieces: */
	ADR,
	ADRP,
};

/* The value, shifted right by `shift`, goes into `bits` bits from bit `at` on. */
static const struct relocation_type {
	uint16_t machine, type;
	uint8_t formula, bits, at, shift;
} types[] = {
	{ EM_X86_64, R_X86_64_32, ABSOLUTE, .bits = 32 },
	{ EM_X86_64, R_X86_64_64, ABSOLUTE, .bits = 64 },
	{ EM_X86_64, R_X86_64_32S, ABSOLUTE, .bits = 32 },
	{ EM_X86_64, R_X86_64_PC32, RELATIVE, .bits = 32 },
	{ EM_X86_64, R_X86_64_PLT32, RELATIVE, .bits = 32 },
	{ EM_X86_64, R_X86_64_PC64, RELATIVE, .bits = 64 },
	{ EM_AARCH64, R_AARCH64_ABS32, ABSOLUTE, .bits = 32 },
	{ EM_AARCH64, R_AARCH64_ABS64, ABSOLUTE, .bits = 64 },
	{ EM_AARCH64, R_AARCH64_PREL32, RELATIVE, .bits = 32 },
	{ EM_AARCH64, R_AARCH64_PREL64, RELATIVE, .bits = 64 },
	{ EM_AARCH64, R_AARCH64_CALL26, RELATIVE, .bits = 26, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_JUMP26, RELATIVE, .bits = 26, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_CONDBR19, RELATIVE, .bits = 19, .at = 5, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_TSTBR14, RELATIVE, .bits = 14, .at = 5, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_ADD_ABS_LO12_NC, ABSOLUTE, .bits = 12, .at = 10 },
	{ EM_AARCH64, R_AARCH64_ADR_PREL_LO21, ADR, .bits = 19, .at = 5, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_ADR_PREL_PG_HI21, ADRP, .bits = 19, .at = 5, .shift = 2 },
	{ EM_AARCH64, R_AARCH64_ADR_PREL_PG_HI21_NC, ADRP, .bits = 19, .at = 5, .shift = 2 },
};

static uint64_t with_bits(uint64_t word, uint64_t value, int at, int bits)
{
	uint64_t mask = UINT64_MAX >> (64 - bits) << at;

	return (word & ~mask) | (value << at & mask);
}

void relocation_apply(uint32_t machine, const Elf64_Rela *relocation, uint64_t symbol,
                      struct cursor section, uint64_t address)
{
	const struct relocation_type *type = types;

	while (type->machine != machine || type->type != ELF64_R_TYPE(relocation->r_info))
		if (++type == types + ARRAY_LEN(types))
			return;

	size_t size = type->bits == 64 ? 8 : 4;
	struct cursor field = cursor_from(section, relocation->r_offset);
	uint64_t value = symbol + relocation->r_addend, place = address + relocation->r_offset;
	uint64_t word = cursor_uint_at(field, 0, size);

	if (field.left < size)
		return;
	if (type->formula == ADRP)
		value = (value >> 12) - (place >> 12);
	else if (type->formula != ABSOLUTE)
		value -= place;
	if (type->formula == ADR || type->formula == ADRP)
		word = with_bits(word, value, 29, 2);
	word = with_bits(word, value >> type->shift, type->at, type->bits);
	memcpy((void *)field.at, &word, size);
}
