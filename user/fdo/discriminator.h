/* What a DWARF discriminator means to a compiler's sample profile loader. */
#pragma once

#include <stdint.h>

struct discriminator {
	uint32_t base;   /* tells apart the basic blocks of one line */
	uint32_t factor; /* how many of the source's iterations one execution stands for */
	uint32_t copy;   /* if not 0, tells apart copies that share the source's executions */
};

/* For code from LLVM without flow-sensitive discriminators. */
struct discriminator discriminator_unpack(uint32_t packed);
/* For code from GCC 16 or later. All others have plain numbers. */
struct discriminator discriminator_unpack_gcc(uint32_t packed);
