/* The fields of arm64 instructions, and the addresses that they compute. */
#pragma once

#include <stdint.h>

static inline uint32_t arm64_bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t arm64_signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (arm64_bits(word, lowest, count) ^ sign) - sign;
}

/*
 * Follows "adr", "adrp" and "add r, r, #N" in the 32 registers, where 0 stands for no address.
 * Gives the address that this instruction completes, or 0.
 */
static inline uint64_t arm64_track_address(uint64_t *registers, uint32_t word, uint64_t address)
{
	uint64_t *result = &registers[arm64_bits(word, 0, 5)];
	uint64_t page = registers[arm64_bits(word, 5, 5)];
	int64_t distance = arm64_signed_bits(word, 5, 19) * 4 + arm64_bits(word, 29, 2);

	if ((word & 0x9f000000) == 0x10000000) /* adr */
		return *result = address + distance;
	if ((word & 0xffc00000) == 0x91000000 && page && !(page & 0xfff)) /* add */
		return *result = page + arm64_bits(word, 10, 12);
	if ((word & 0x9f000000) == 0x90000000) /* adrp */
		*result = (address & ~UINT64_C(0xfff)) + distance * 0x1000;
	return 0;
}

/* Where a direct jump or branch leads; 0 for any other instruction. */
uint64_t arm64_jump_target(uint32_t word, uint64_t address);
