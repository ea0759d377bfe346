#include "fdo/discriminator.h"

/* Takes the lowest field: 1 bit for zero, 7 bits for up to 31, else 14 bits. */
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed, low = bits >> 1 & 31;

	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	if (!(bits & 64)) {
		*packed >>= 7;
		return low;
	}
	*packed >>= 14;
	return low | (bits >> 7 & 127) << 5;
}

struct discriminator discriminator_unpack(uint32_t packed)
{
	uint32_t base = take_field(&packed), factor = take_field(&packed);

	return (struct discriminator){ .base = base, .factor = factor ? factor : 1 };
}

struct discriminator discriminator_unpack_gcc(uint32_t packed)
{
	uint32_t factor = packed >> 8 & 127;

	return (struct discriminator){ .base = packed & 255,
		                       .factor = factor ? factor : 1,
		                       .copy = packed >> 15 & 2047 };
}
